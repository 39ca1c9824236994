// Keeps the bridge's tokens from sandboxed sessions, which could otherwise use them to leave the sandbox.
// Their commands get a credential with their session's limits instead.

import { existsSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, isAbsolute, relative, resolve, sep } from 'node:path';
import { call, ifPossible } from './calling.mjs';
import { FULL_ACCESS, sandboxModeOf } from './context.mjs';
import { isWrapped, wrap } from './wrapping.mjs';

/** @import { Context } from './calling.mjs' */
/** @typedef {{ directory: string, visible: string[], files: string[] }} Secrets As `src/home/secrets.rs` gives them. */

const CREDENTIAL = 'DSH_RPC_SESSION';
/** DSH's file tools run inside the host, so through these they would read its environment and its output. */
const OF_THE_HOST_PROCESS = process.platform === 'win32' ? [] : ['/proc', '/dev'];

/** @type {(path: string, folder: string) => boolean} */
function isWithin(path, folder) {
  const rest = relative(folder, path);
  return !isAbsolute(rest) && rest.split(sep)[0] !== '..';
}

/** @param {string[]} argv */
function sandboxOf(argv) {
  const known = /** @type {Record<string, string>} */ ({ bwrap: 'bubblewrap', 'sandbox-exec': 'seatbelt' });
  return known[basename(argv[0])] ?? 'file-tools';
}

/**
 * Adds to the command line of a sandbox that can hide files.
 * @param {string[]} argv
 * @param {Secrets} secrets
 */
export function hiding(argv, { directory, visible, files }) {
  const end = argv.indexOf('--');
  const [own, command] = [argv.slice(0, end), argv.slice(end)];
  if (sandboxOf(argv) === 'bubblewrap') {
    // A writable root in a private copy has just been covered, and is bound again.
    const roots = own.filter((path, at) => own[at - 1] === '--bind' && visible.some((it) => isWithin(path, it)));
    return [
      ...own,
      ...['--cap-drop', 'ALL', '--tmpfs', directory],
      ...visible.flatMap((path) => ['--ro-bind-try', path, path]),
      ...roots.flatMap((root) => ['--bind', root, root]),
      ...['--remount-ro', directory],
      ...files.filter((file) => existsSync(file)).flatMap((file) => ['--ro-bind', '/dev/null', file]),
      ...command,
    ];
  }
  if (sandboxOf(argv) === 'seatbelt') {
    const places = (/** @type {string[]} */ paths) => paths.map((it) => `(subpath ${JSON.stringify(it)})`).join(' ');
    const rules = ` (deny file-read-data ${places([directory, ...files])}) (allow file-read-data ${places(visible)})`;
    return [...own.map((word, at) => (own[at - 1] === '-p' ? word + rules : word)), ...command];
  }
  return argv;
}

/**
 * Whether a call of one of DSH's file tools would read a secret.
 * @param {{ name: string, arguments?: any }} execution
 * @param {string} workingDirectory
 * @param {Secrets} secrets
 */
function readsASecret({ name, arguments: args }, workingDirectory, { directory, visible, files }) {
  const searches = name === 'grep';
  const given = args?.file_path ?? (searches ? (args?.path ?? '.') : undefined);
  if (typeof given !== 'string') return false;
  // The system follows a link before it takes a `..`, and `resolve` does not, so both readings are tried.
  const spellings = [resolve(workingDirectory, given), isAbsolute(given) ? given : workingDirectory + sep + given];
  if (given.startsWith('~')) spellings.push(homedir() + given.slice(1));
  const paths = [spellings[0], ...spellings.flatMap((path) => ifPossible(() => realpathSync.native(path)) ?? [])];
  const hidden = [directory, ...files, ...OF_THE_HOST_PROCESS];
  return paths.some((path) => {
    const isVisible = [...visible, '/dev/shm'].some((place) => isWithin(path, place));
    return !isVisible && hidden.some((place) => isWithin(path, place) || (searches && isWithin(place, path)));
  });
}

/**
 * @param {Context} ctx
 * @param {Secrets} secrets
 * @returns {import('./tool-guard.mjs').Rule}
 */
export function keepFileToolsFrom(ctx, secrets) {
  return (execution) => {
    const { session } = execution.agent;
    if (sandboxModeOf(ctx, session) === FULL_ACCESS) return undefined;
    const workingDirectory = ifPossible(() => call(ctx, 'workingDirectory.get', session)) ?? session.header.cwd ?? '.';
    if (!readsASecret(execution, workingDirectory, secrets)) return undefined;
    return "it would reach dsh-rpc's credentials, which are not for tasks. Use a narrower path.";
  };
}

/**
 * Hides them from commands, and lasts as long as `ctx` does.
 * @param {Context} ctx
 * @param {Secrets} secrets
 * @param {(sessionId: string) => string | null} credentialOf
 */
export function hideSecrets(ctx, secrets, credentialOf) {
  wrap(ctx, 'sandbox.confine', async (confine, ...args) => {
    const confined = await confine(...args);
    return { ...confined, argv: hiding(confined.argv, secrets) };
  });

  ctx.inject(['shellEnv'], (/** @type {Context} */ inner) => {
    /** @param {any} execution */
    function variablesFor({ agent }) {
      const credential = agent && credentialOf(agent.id);
      return credential ? { [CREDENTIAL]: credential } : {};
    }
    const variables = { [CREDENTIAL]: { description: "Lets `dsh-rpc` delegate, within this session's limits." } };
    call(inner, 'shellEnv.register', { name: 'dsh-rpc-agent', variables, resolve: variablesFor });
  });
}

/**
 * Which guard is in force. It throws if commands cannot be confined, and runs none.
 * @param {Context} ctx
 * @param {AbortSignal} signal
 */
export async function guardInForce(ctx, signal) {
  const policy = { mode: 'read-only', workspaceRoot: tmpdir() };
  const { argv } = await call(ctx, 'sandbox.confine', [process.execPath], policy, signal);
  return isWrapped(ctx, 'sandbox.confine') ? sandboxOf(argv) : 'file-tools';
}
