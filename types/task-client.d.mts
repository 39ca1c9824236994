// Generated from the JSDoc in lib/ by `npm run generate`. Do not edit.

export type TaskClientOptions = {
    /**
     * Where `dsh-client.enc` is kept. Open one client at a time on it.
     */
    dataDir: string;
    /**
     * Electron's `safeStorage`, or something of its shape.
     */
    cipher: {
        isEncryptionAvailable(): boolean;
        encryptString(text: string): Uint8Array;
        decryptString(bytes: Buffer): string;
    };
    /**
     * Whether the app works with this version of DSH.
     */
    acceptsHost: (version: string) => boolean;
    /**
     * Where `bridge.json` is. By default `dsh-rpc` in `DSH_HOME`, or in `~/.dsh`.
     */
    discoveryDir?: string;
    /**
     * For each whole request. 5000 by default.
     */
    timeoutMs?: number;
};
export type Problem = {
    code: 'disconnected' | 'incompatible' | 'no-reply' | 'ledger' | 'busy' | 'directory' | 'artifact' | 'refused' | 'closed';
    /**
     * Safe to show in a page.
     */
    message: string;
};
export type Task = {
    id: string;
    text: string;
    purpose: 'chat' | 'task';
    characterId: string;
    directoryName: string;
    createdAt: string;
    status: 'starting' | 'running' | 'approval' | 'cancelling' | 'completed' | 'cancelled' | 'failed' | 'unknown';
    progress: string;
    /**
     * The model's own words. Show them as plain text.
     */
    answer: string;
    answerTruncated: boolean;
    error: string | null;
    /**
     * Where to look in DSH.
     */
    sessionId: string | null;
    artifacts: {
        artifactId: string;
        name: string;
        description: string;
    }[];
    /**
     * The bridge has no record of it, so it takes `dismiss` and not `resolve`.
     */
    dismissible: boolean;
};
export type View = {
    connected: boolean;
    /**
     * Why nothing can be submitted now.
     */
    problem: Problem | null;
    /**
     * Null while the ledger cannot be read.
     */
    clientId: string | null;
    directories: {
        directoryId: string;
        name: string;
    }[];
    /**
     * This client's own, newest first.
     */
    tasks: Task[];
};
export type Submission = {
    /**
     * From `authorize`.
     */
    directoryId: string;
    text: string;
    /**
     * A chat keeps one session for each character and directory. By default `task`.
     */
    purpose?: 'chat' | 'task';
    characterId?: string;
    persona?: string;
};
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
     * Removes a settled task from the view for good. Its files and session remain.
     */
    hide: (taskId: string) => Promise<void>;
    /**
     * Rechecks a delivered file, and resolves to its real path. Keep that from the page.
     */
    artifactPath: (taskId: string, artifactId: string) => Promise<string>;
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
