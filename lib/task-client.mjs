// A protocol 2 client for a desktop app's main process. It needs no addon and no dependency.
// See docs/protocol2.md.

import { TaskClientError } from './task-client/error.mjs';
import { Operations } from './task-client/operations.mjs';

/** @typedef {import('./task-client/types.mjs').TaskClientOptions} TaskClientOptions */
/** @typedef {import('./task-client/types.mjs').Problem} Problem */
/** @typedef {import('./task-client/types.mjs').Task} Task */
/** @typedef {import('./task-client/types.mjs').View} View */
/** @typedef {import('./task-client/types.mjs').Submission} Submission */

/**
 * @typedef {object} TaskClient
 * @property {() => View} view The state as last seen.
 * @property {(listener: (view: View) => void) => () => void} subscribe Reports each change, until the returned function is called.
 * @property {() => Promise<View>} refresh Polls now. A failure shows as the view's `problem`.
 * @property {(path: string) => Promise<string>} authorize Allows tasks in a directory that the user chose. Resolves to its id.
 * @property {(directoryId: string) => Promise<void>} revoke
 * @property {(submission: Submission) => Promise<Task>} submit Posts once. If it throws, nothing was started. After a lost reply the task is `unknown`.
 * @property {(taskId: string) => Promise<Task>} cancel Asks for a stop. The task's status tells whether it came.
 * @property {(taskId: string, status: 'completed' | 'cancelled' | 'failed') => Promise<Task>} resolve Records a person's verdict on an `unknown` task.
 * @property {(taskId: string) => Promise<void>} dismiss Forgets an attempt that the bridge has no record of.
 * @property {(taskId: string) => Promise<void>} hide Removes a settled task from the view. Its files and session remain.
 * @property {(taskId: string) => Promise<void>} unhide Undoes a `hide` made since this client was opened.
 * @property {(taskId: string, artifactId: string) => Promise<string>} artifactPath Rechecks a delivered file, and resolves to its real path. Keep that from the page.
 * @property {(taskId: string, artifactId: string) => Promise<string>} artifactLocation The real path of a delivered file, changed or not, or of the nearest directory if it is gone. Show it in a file manager; never open it.
 * @property {() => Promise<void>} close Stops polling and drops the listeners. It cancels no task.
 */

const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;

/**
 * Reads the ledger, polls once, and goes on polling until `close`. A DSH that is not running or a
 * ledger that cannot be read is no failure here: the view's `problem` reports it.
 * @param {TaskClientOptions} options
 * @returns {Promise<TaskClient>}
 */
export async function openTaskClient(options) {
  checkOptions(options);
  const operations = new Operations(options);
  /** @type {Set<(view: View) => void>} */
  const listeners = new Set();
  let view = operations.view();
  let queue = Promise.resolve();
  let isClosed = false;
  /** @type {NodeJS.Timeout | undefined} */
  let timer;

  /**
   * One step at a time, so that polls never overlap and an old reply never replaces a newer one.
   * @template T
   * @param {() => Promise<T>} step
   */
  function inTurn(step) {
    if (isClosed) return Promise.reject(new TaskClientError('closed', 'this task client is closed; open another'));
    const result = queue.then(step);
    queue = result.then(publish, publish);
    return queue.then(() => result);
  }

  function publish() {
    const previous = JSON.stringify(view);
    view = operations.view();
    clearTimeout(timer);
    if (isClosed) return;
    timer = setTimeout(refresh, operations.blocker() ? BUSY_POLL_MS : IDLE_POLL_MS);
    if (JSON.stringify(view) === previous) return;
    // In microtasks of their own, so that a listener that throws cannot stop the queue.
    for (const listener of listeners) queueMicrotask(() => listeners.has(listener) && listener(structuredClone(view)));
  }

  async function refresh() {
    clearTimeout(timer);
    await inTurn(() => operations.poll());
    return structuredClone(view);
  }

  await refresh();
  return {
    view: () => structuredClone(view),
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    refresh,
    authorize: (path) => inTurn(() => operations.authorize(path)),
    revoke: (directoryId) => inTurn(() => operations.revoke(directoryId)),
    submit: (submission) => inTurn(() => operations.submit(submission)),
    cancel: (taskId) => inTurn(() => operations.command(taskId, 'cancel')),
    resolve: (taskId, status) => inTurn(() => operations.command(taskId, 'resolve', { status })),
    dismiss: (taskId) => inTurn(() => operations.dismiss(taskId)),
    hide: (taskId) => inTurn(() => operations.hide(taskId)),
    unhide: (taskId) => inTurn(() => operations.unhide(taskId)),
    artifactPath: (taskId, artifactId) => inTurn(() => operations.artifactPath(taskId, artifactId)),
    artifactLocation: (taskId, artifactId) => inTurn(() => operations.artifactLocation(taskId, artifactId)),
    async close() {
      isClosed = true;
      clearTimeout(timer);
      listeners.clear();
      await queue;
    },
  };
}

/** @param {TaskClientOptions} options */
function checkOptions(options) {
  const { dataDir, cipher, acceptsHost, timeoutMs = 1 } = options ?? {};
  if (typeof dataDir !== 'string' || !dataDir) throw new TypeError("`dataDir` must name the app's data directory");
  const calls = [cipher?.isEncryptionAvailable, cipher?.encryptString, cipher?.decryptString];
  if (calls.some((call) => typeof call !== 'function')) {
    throw new TypeError('`cipher` needs isEncryptionAvailable, encryptString and decryptString; pass `safeStorage`');
  }
  if (typeof acceptsHost !== 'function') throw new TypeError('`acceptsHost` must be a function of the DSH version');
  if (!Number.isInteger(timeoutMs) || timeoutMs < 1) throw new TypeError('`timeoutMs` must be a positive integer');
}
