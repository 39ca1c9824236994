// All that the page may do. It names directories and files by id, and never learns their paths.

/** @import { Problem, TaskClient, View } from '@punchact/dsh-rpc-agent/task-client' */

/**
 * @typedef {object} Shell
 * @property {() => Promise<string | undefined>} chooseDirectory Asks the user.
 * @property {(path: string) => Promise<string | undefined>} openFile Resolves to a message if it fails.
 * @property {(path: string) => void} showInFolder
 * @property {(view: View) => void} showView
 */

/** @typedef {ReturnType<typeof operationsOf>} Operations */
/** @typedef {{ reason?: Problem['reason'] | 'no-program', message: string, command?: string | null }} Failure */

/**
 * @param {TaskClient} client
 * @param {Shell} shell
 */
function operationsOf(client, shell) {
  return {
    view: async () => client.view(),
    async chooseDirectory() {
      const path = await shell.chooseDirectory();
      return path === undefined ? undefined : client.authorize(path);
    },
    removeDirectory: client.revoke,
    submit: client.submit,
    cancel: client.cancel,
    resolve: client.resolve,
    dismiss: client.dismiss,
    hide: client.hide,
    unhide: client.unhide,
    /** @type {(taskId: string, artifactId: string) => Promise<void>} */
    async openArtifact(taskId, artifactId) {
      const failure = await shell.openFile(await client.artifactPath(taskId, artifactId));
      // The system's own message may hold the path.
      if (failure) throw Object.assign(new Error('no program opened the file'), { reason: 'no-program' });
    },
    /** @type {(taskId: string, artifactId: string) => Promise<void>} */
    showArtifact: async (taskId, artifactId) => shell.showInFolder(await client.artifactLocation(taskId, artifactId)),
  };
}

/**
 * Serves one page, until `detach`. That cancels no task.
 * @param {TaskClient} client
 * @param {Shell} shell
 */
export function attachPage(client, shell) {
  /** @type {Map<string, Function>} */
  const operations = new Map(Object.entries(operationsOf(client, shell)));
  return {
    detach: client.subscribe(shell.showView),
    /**
     * A failure is returned, because Electron rewords what a handler throws.
     * @param {string} name
     * @param {unknown[]} args
     * @returns {Promise<{ value?: unknown, error?: string } & Omit<Failure, 'message'>>}
     */
    async invoke(name, args) {
      const operation = operations.get(name);
      if (!operation) return { error: `there is no operation "${name}"` };
      try {
        return { value: await operation(...args) };
      } catch (error) {
        const { message, reason, command } = /** @type {Failure} */ (error);
        return { error: message, reason, command };
      }
    },
  };
}
