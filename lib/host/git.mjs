// DSH runs git in a session's directory for its change summary, outside the sandbox. In a private
// checkout that would obey the hooks and filters that the task left, so it is given our git directory.
//
// This cannot be left to the addon: the host starts git synchronously.

import { basename, delimiter, join } from 'node:path';

/** @import { Context } from './context.mjs' */

/** As `src/checkouts/folder.rs` lays it out. */
const IN_A_COPY = /^(.*?[\\/]checkouts[\\/][0-9a-f]{8}-[0-9a-f]{4})[\\/]copy(?:$|[\\/])/;

/** @param {{ argv?: string[], cwd?: string, env?: Record<string, string> }} command */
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
 * It lasts as long as `ctx` does.
 * @param {Context} ctx
 */
export function sealHostGit(ctx) {
  ctx.inject(['subprocess'], (/** @type {Context} */ inner) => {
    const { subprocess } = inner;
    inner.effect(() => {
      /**
       * @this {unknown}
       * @param {any} command
       * @param {unknown[]} rest
       */
      subprocess.spawn = function (command, ...rest) {
        return Object.getPrototypeOf(subprocess).spawn.call(this, sealed(command), ...rest);
      };
      return () => delete subprocess.spawn;
    });
  });
}
