// Keeps DSH's own git from obeying what a task wrote, and a copy's sandbox from moving.

import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { ifPossible } from './calling.mjs';
import { wrap } from './wrapping.mjs';

/** @import { Context } from './calling.mjs' */

/** As `src/checkouts/copies/folder.rs` lays it out. */
const IN_A_COPY = /^(.*?[\\/]checkouts[\\/][0-9a-f]{8}-[0-9a-f]{4})[\\/]copy(?:$|[\\/])/;

/**
 * The folder of the private copy in which `path` lies, if any.
 * @param {string | undefined} path
 */
export const folderOfCopy = (path) => path?.match(IN_A_COPY)?.[1];

/**
 * DSH runs git in a session's directory for its change summary, outside the sandbox. In a copy that
 * would obey the hooks and filters that the task left, so it is given our git directory.
 * @param {{ argv?: string[], cwd?: string, env?: Record<string, string> }} command
 */
function sealed(command) {
  if (!/^git(\.exe)?$/i.test(basename(command.argv?.[0] ?? ''))) return command;
  const folder = folderOfCopy(command.cwd);
  if (!folder) return disarmed(command);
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
 * In the user's own repository git keeps its directory, and the settings that name a program are overridden.
 * @param {{ argv?: string[], cwd?: string, env?: Record<string, string> }} command
 */
function disarmed(command) {
  const [git = '', ...args] = command.argv ?? [];
  const settings = ['core.fsmonitor='];
  // The change summary is the one user of an index of its own. Other commands are the person's.
  if (command.env?.GIT_INDEX_FILE) {
    settings.push('core.hooksPath=/dev/null');
    for (const [key, value] of filterOverrides(listSettings(git, command.cwd), isOnThePath)) {
      // `-c` would take such a name apart at the wrong place, and leave the filter armed.
      if (key.includes('=')) throw new Error('a git filter has an equals sign in its name');
      settings.push(`${key}=${value}`);
    }
  }
  return { ...command, argv: [git, ...settings.flatMap((setting) => ['-c', setting]), ...args] };
}

/**
 * Reading settings runs no program.
 * @param {string} git
 * @param {string | undefined} cwd
 */
function listSettings(git, cwd) {
  const args = ['config', '--list', '--show-scope', '-z'];
  return execFileSync(git, args, { cwd, encoding: 'utf8', timeout: 2000, windowsHide: true });
}

/**
 * The settings that give each filter which the repository touches the user's own definition, or none.
 * `__test__/twins/filters.json` holds this and `src/checkouts/repository/filters.rs` to the same answers.
 * @param {string} listing What `git config --list --show-scope -z` prints.
 * @param {(command: string) => boolean} canBeStarted
 * @returns {Map<string, string>}
 */
export function filterOverrides(listing, canBeStarted) {
  const fields = listing.split('\0');
  const [users, theirs, touched, missing] = [new Map(), new Set(), new Set(), new Set()];
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const scope = fields[at];
    const [key, ...lines] = fields[at + 1].split('\n');
    if (!key.startsWith('filter.')) continue;
    const filter = key.slice(0, key.lastIndexOf('.'));
    if (scope === 'global' || scope === 'system') {
      const value = lines.length > 0 ? lines.join('\n') : 'true';
      users.set(key, value);
      // A desktop app's `PATH` often lacks `git-lfs`, without which git would fail.
      if (/\.(clean|process)$/.test(key) && !canBeStarted(value)) missing.add(filter);
    } else if (key.includes('\uFFFD')) {
      // An override would name another filter, and leave this one armed.
      throw new Error('a git filter has a name that is not UTF-8');
    } else {
      theirs.add(key);
      touched.add(filter);
    }
  }
  const overrides = new Map();
  for (const filter of new Set([...touched, ...missing])) {
    const own = (/** @type {string} */ name) => (missing.has(filter) ? undefined : users.get(`${filter}.${name}`));
    // Any `process`, even an empty one, keeps `clean` from running.
    const runsClean = own('process') === undefined && own('clean') !== undefined && !theirs.has(`${filter}.process`);
    const isOff = own('process') === undefined && !runsClean;
    for (const name of ['clean', 'smudge', 'process', 'required']) {
      overrides.set(`${filter}.${name}`, isOff ? '' : (own(name) ?? ''));
    }
    if (runsClean) overrides.delete(`${filter}.process`);
  }
  return overrides;
}

/**
 * Whether the program that a filter's `command` starts is there. One that only a shell could name is taken to be.
 * @param {string} command
 */
function isOnThePath(command) {
  const [program] = command.trim().split(/\s/);
  if (!/^[\w.-]+$/.test(program)) return true;
  const isIn = (/** @type {string} */ dir) => [program, `${program}.exe`].some((name) => existsSync(join(dir, name)));
  return (process.env.PATH ?? '').split(delimiter).some(isIn);
}

/**
 * A later DSH lets a command write only below the session's working directory. In a copy the whole
 * copy stays writable, so that git can reach `.git`, and nothing outside it becomes so by a move.
 * @param {any} policy
 * @param {string | undefined} sessionRoot
 */
function rootedAtTheCopy(policy, sessionRoot) {
  const folder = folderOfCopy(sessionRoot);
  return folder ? { ...policy, workspaceRoot: join(folder, 'copy') } : policy;
}

/** @param {Context} ctx */
export function protectFromTasks(ctx) {
  // A person's turn in a copy is no task's, and what it wrote would otherwise await nobody's review.
  ctx.on('session/event', (/** @type {any} */ session, /** @type {any} */ event) => {
    const folder = event?.type === 'turn/end' && folderOfCopy(session?.header?.cwd);
    if (folder) ifPossible(() => writeFileSync(join(folder, 'unread'), ''));
  });
  wrap(ctx, 'subprocess.spawn', (spawn, command, ...rest) => spawn(sealed(command), ...rest));
  wrap(ctx, 'sandboxPolicy.resolve', (resolve, request, ...rest) =>
    rootedAtTheCopy(resolve(request, ...rest), request?.session?.header?.cwd),
  );
}
