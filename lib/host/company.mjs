// Knows where agents' commands are running, since one can spoil a check that runs at the same time.

import { wrap } from './wrapping.mjs';

/** @import { Context } from './calling.mjs' */

/**
 * Returns a function that begins a watch. Its `directories` gain that of each command which runs before its `stop`.
 * @param {Context} ctx
 */
export function watchAgentsCommands(ctx) {
  /** @type {Set<{ workdir: string }>} */
  const running = new Set();
  /** @type {Set<Set<string>>} */
  const watches = new Set();

  wrap(ctx, 'shell.execute', (execute, command, ...rest) => {
    const starting = execute(command, ...rest);
    // The bridge's own commands are counted by the addon.
    if (typeof command?.workdir !== 'string' || command.env?.DSH_RPC_COMMAND) return starting;
    const entry = { workdir: command.workdir };
    running.add(entry);
    for (const directories of watches) directories.add(entry.workdir);
    const forget = () => running.delete(entry);
    Promise.resolve(starting)
      .then((handle) => handle?.done)
      .then(forget, forget);
    return starting;
  });

  return () => {
    const directories = new Set([...running].map(({ workdir }) => workdir));
    watches.add(directories);
    return { directories, stop: () => watches.delete(directories) };
  };
}
