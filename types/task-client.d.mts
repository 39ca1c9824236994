// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

export type TaskClientOptions = import('./task-client/types.mjs').TaskClientOptions;
export type Problem = import('./task-client/types.mjs').Problem;
export type Task = import('./task-client/types.mjs').Task;
export type View = import('./task-client/types.mjs').View;
export type Submission = import('./task-client/types.mjs').Submission;
export type TaskClient = {
    /**
     * The state as last seen.
     */
    view: () => View;
    /**
     * Reports each change, until the returned function is called.
     */
    subscribe: (listener: (view: View) => void) => () => void;
    /**
     * Polls now. A failure shows as the view's `problem`.
     */
    refresh: () => Promise<View>;
    /**
     * Allows tasks in a directory that the user chose. Resolves to its id.
     */
    authorize: (path: string) => Promise<string>;
    revoke: (directoryId: string) => Promise<void>;
    /**
     * Posts once. If it throws, nothing was started. After a lost reply the task is `unknown`.
     */
    submit: (submission: Submission) => Promise<Task>;
    /**
     * Asks for a stop. The task's status tells whether it came.
     */
    cancel: (taskId: string) => Promise<Task>;
    /**
     * Records a person's verdict on an `unknown` task.
     */
    resolve: (taskId: string, status: 'completed' | 'cancelled' | 'failed') => Promise<Task>;
    /**
     * Forgets an attempt that the bridge has no record of.
     */
    dismiss: (taskId: string) => Promise<void>;
    /**
     * Removes a settled task from the view. Its files and session remain.
     */
    hide: (taskId: string) => Promise<void>;
    /**
     * Undoes a `hide` made since this client was opened.
     */
    unhide: (taskId: string) => Promise<void>;
    /**
     * Rechecks a delivered file, and resolves to its real path. Keep that from the page.
     */
    artifactPath: (taskId: string, artifactId: string) => Promise<string>;
    /**
     * The real path of a delivered file, changed or not, or of the nearest directory if it is gone. Show it in a file manager; never open it.
     */
    artifactLocation: (taskId: string, artifactId: string) => Promise<string>;
    /**
     * Stops polling and drops the listeners. It cancels no task.
     */
    close: () => Promise<void>;
};
/**
 * Reads the ledger, polls once, and goes on polling until `close`. A DSH that is not running or a
 * ledger that cannot be read is no failure here: the view's `problem` reports it.
 * @param {TaskClientOptions} options
 * @returns {Promise<TaskClient>}
 */
export declare function openTaskClient(options: TaskClientOptions): Promise<TaskClient>;
