// All that the page may do. It names directories and files by id, and never learns their paths.

/**
 * @typedef {object} Shell
 * @property {() => Promise<string | undefined>} chooseDirectory Asks the user.
 * @property {(path: string) => Promise<void>} openFile
 * @property {(view: import('@punchact/dsh-rpc-agent/task-client').View) => void} showView
 */

/** @typedef {ReturnType<typeof operationsOf>} Operations */

/**
 * @param {import('@punchact/dsh-rpc-agent/task-client').TaskClient} client
 * @param {Shell} shell
 */
function operationsOf(client, shell) {
  return {
    view: async () => client.view(),
    async chooseDirectory() {
      const path = await shell.chooseDirectory();
      return path === undefined ? undefined : client.authorize(path);
    },
    /** @type {(directoryId: string, text: string) => Promise<unknown>} */
    submit: (directoryId, text) => client.submit({ directoryId, text }),
    cancel: client.cancel,
    resolve: client.resolve,
    dismiss: client.dismiss,
    hide: client.hide,
    /** @type {(taskId: string, artifactId: string) => Promise<void>} */
    openArtifact: async (taskId, artifactId) => shell.openFile(await client.artifactPath(taskId, artifactId)),
  };
}

/**
 * Serves one page, until `detach`. That cancels no task.
 * @param {import('@punchact/dsh-rpc-agent/task-client').TaskClient} client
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
     * @returns {Promise<{ value?: unknown, error?: string }>}
     */
    async invoke(name, args) {
      const operation = operations.get(name);
      if (!operation) return { error: `there is no operation "${name}"` };
      try {
        return { value: await operation(...args) };
      } catch (error) {
        return { error: /** @type {Error} */ (error).message };
      }
    },
  };
}
