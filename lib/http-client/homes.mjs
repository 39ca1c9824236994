// Which home a client looks in, and which of its hosts may be live. `src/home/search.rs` follows the same rule.

import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve, sep } from 'node:path';

/**
 * @typedef {object} Endpoint
 * @property {string} [url]
 * @property {string} [origin]
 * @property {string} [path]
 * @property {number} [pid]
 * @property {string} [startedAt]
 * @property {string} [updatedAt]
 * @property {string} [tokenFile]
 * @property {string} [profile]
 * @property {string} [pidNamespace]
 * @property {boolean} [background]
 * @property {boolean} [leaving]
 */

/** @param {string} name */
export function env(name) {
  return process.env[name]?.trim() || undefined;
}

/**
 * The state directory in `DSH_HOME`, if that is set. Otherwise that of the default home or of DSH
 * Desktop's: the first with a live bridge, or else the one that had one last.
 * @param {number[]} [dead] The pids of hosts that have turned out to be gone.
 */
export function stateDir(dead = []) {
  const custom = env('DSH_HOME');
  if (custom) return join(absolute(custom), 'dsh-rpc');
  const usual = join(homedir(), '.dsh', 'dsh-rpc');
  const desktop = join(absolute(appData()), 'dsh-desktop', 'harness', 'dsh-rpc');
  const lastUsed = (/** @type {string} */ dir) => readEndpoint(join(dir, 'endpoint.json'))?.updatedAt ?? '';
  const live = [usual, desktop].find((dir) => liveInstances(dir, dead).length > 0);
  return live ?? (lastUsed(desktop) > lastUsed(usual) ? desktop : usual);
}

/**
 * Expands a leading `~`, which not every shell does, and resolves against the current directory.
 * @param {string} path
 */
function absolute(path) {
  const isFromHome = path === '~' || path.startsWith('~/') || path.startsWith(`~${sep}`);
  return resolve(isFromHome ? homedir() + path.slice(1) : path);
}

function appData() {
  if (process.platform === 'win32') return env('APPDATA') ?? join(homedir(), 'AppData', 'Roaming');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  return env('XDG_CONFIG_HOME') ?? join(homedir(), '.config');
}

/**
 * A host is live while the process that published its record still serves it. Node cannot test the
 * record's lock, so this gives those whose pid exists, and each is asked before it is sent anything.
 * @param {string} state
 * @param {number[]} [dead]
 */
export function liveInstances(state, dead = []) {
  const dir = join(state, 'instances');
  /** @param {string} name */
  const ifLive = (name) => {
    try {
      const instance = name.endsWith('.json') ? readEndpoint(join(dir, name)) : null;
      if (!instance?.pid || dead.includes(instance.pid)) return [];
      const isOutOfSight = instance.pidNamespace && instance.pidNamespace !== readlinkSync('/proc/self/ns/pid');
      return isOutOfSight || process.kill(instance.pid, 0) ? [instance] : [];
    } catch {
      return [];
    }
  };
  try {
    const instances = readdirSync(dir).flatMap(ifLive);
    return instances.sort((one, other) => Number(one.pid) - Number(other.pid));
  } catch {
    return [];
  }
}

/** @param {string} path */
export function readText(path) {
  let bytes;
  try {
    bytes = readFileSync(path);
  } catch {
    return undefined;
  }
  // Node has no decoder that reads the byte-order mark itself.
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  if (/[\0\ufffd]/.test(text)) throw new Error(`${path} is not valid ${encoding.toUpperCase()} text; save it as UTF-8`);
  return text;
}

/**
 * @param {string} path
 * @returns {Endpoint | null}
 */
export function readEndpoint(path) {
  try {
    return JSON.parse(readText(path) ?? 'null');
  } catch {
    return null;
  }
}
