// The two calls of DSH's own that the bridge wraps, both for the sake of private copies. Neither can be
// left to the addon, because the host makes them synchronously.

import { basename, delimiter, join } from 'node:path';

/** @import { Context } from './calling.mjs' */

/** As `src/checkouts/folder.rs` lays it out. */
const IN_A_COPY = /^(.*?[\\/]checkouts[\\/][0-9a-f]{8}-[0-9a-f]{4})[\\/]copy(?:$|[\\/])/;

/**
 * DSH runs git in a session's directory for its change summary, outside the sandbox. In a copy that
 * would obey the hooks and filters that the task left, so it is given our git directory.
 * @param {{ argv?: string[], cwd?: string, env?: Record<string, string> }} command
 */
function sealed(command) {
  const folder = /^git(\.exe)?$/i.test(basename(command.argv?.[0] ?? '')) && command.cwd?.match(IN_A_COPY)?.[1];
  if (!folder) return command;
  // With these at hand, a snapshot stores only the files that have changed.
  const objects = [command.env?.GIT_ALTERNATE_OBJECT_DIRECTORIES, join(folder, 'copy', '.git', 'objects')];
  const env = {
    ...command.env,
    GIT_DIR: join(folder, 'git'),
    GIT_WORK_TREE: join(folder, 'copy'),
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_ALTERNATE_OBJECT_DIRECTORIES: objects.filter(Boolean).join(delimiter),
  };
  return { ...command, env };
}

/**
 * A later DSH lets a command write only below the session's working directory. In a copy the whole
 * copy stays writable, so that git can reach `.git`, and nothing outside it becomes so by a move.
 * @param {any} policy
 * @param {string | undefined} sessionRoot
 */
function rootedAtTheCopy(policy, sessionRoot) {
  const folder = sessionRoot?.match(IN_A_COPY)?.[1];
  return folder ? { ...policy, workspaceRoot: join(folder, 'copy') } : policy;
}

/**
 * It lasts as long as `ctx` does.
 * @param {Context} ctx
 * @param {string} name
 * @param {(original: (...args: any[]) => any, ...args: any[]) => unknown} wrapper
 */
function wrap(ctx, name, wrapper) {
  const [serviceName, method] = name.split('.');
  ctx.inject([serviceName], (/** @type {Context} */ inner) => {
    const service = inner[serviceName];
    if (typeof service[method] !== 'function') return;
    inner.effect(() => {
      /**
       * @this {unknown}
       * @param {unknown[]} args
       */
      service[method] = function (...args) {
        return wrapper(Object.getPrototypeOf(service)[method].bind(this), ...args);
      };
      return () => delete service[method];
    });
  });
}

/** @param {Context} ctx */
export function protectCopies(ctx) {
  wrap(ctx, 'subprocess.spawn', (spawn, command, ...rest) => spawn(sealed(command), ...rest));
  wrap(ctx, 'sandboxPolicy.resolve', (resolve, request, ...rest) =>
    rootedAtTheCopy(resolve(request, ...rest), request?.session?.header?.cwd),
  );
}
