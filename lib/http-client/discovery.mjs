// Works out which bridge to call.

import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/**
 * @typedef {object} Options
 * @property {string} [url] The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
 * @property {string} [token] By default `DSH_RPC_TOKEN`, then the token file.
 * @property {string | number | null} [id] The JSON-RPC id, 1 by default.
 * @property {number} [timeoutMs] For the whole call. By default it gives up only after 90 s of silence.
 * @property {AbortSignal} [signal] Replaces the timeout.
 */

/**
 * @typedef {object} Endpoint
 * @property {string} [url]
 * @property {string} [origin]
 * @property {string} [path]
 * @property {number} [pid]
 * @property {string} [startedAt]
 * @property {string} [tokenFile]
 * @property {string} [profile]
 * @property {string} [pidNamespace]
 */

/** @typedef {{ url: string, token: string, endpoint: Endpoint | null }} Connection */

/**
 * Works out which bridge to call, afresh each time.
 * @param {Options} [options]
 * @returns {Connection}
 */
export function resolveConnection(options = {}) {
  const state = stateDir();
  const given = options.url || env('DSH_RPC_URL');
  const latest = readEndpoint(join(state, 'endpoint.json'));
  return connectionTo(given ? latest : chooseInstance(state, latest), options);
}

/**
 * The other hosts of this home, unless the caller has chosen one.
 * @param {Connection} tried
 * @param {Options} options
 */
export function otherConnections(tried, options) {
  if (options.url || env('DSH_RPC_URL') || env('DSH_RPC_PROFILE')) return [];
  const others = liveInstances(join(stateDir(), 'instances')).filter(({ url }) => url !== tried.url);
  return others.map((endpoint) => connectionTo(endpoint, options));
}

/**
 * Whether the host that published this may still be running. Only its own answer can say that it is.
 * @param {Endpoint} endpoint
 */
export function mayBeLive({ pid }) {
  return liveInstances(join(stateDir(), 'instances')).some((instance) => instance.pid === pid);
}

function stateDir() {
  return join(resolve(env('DSH_HOME')?.replace(/^~(?=$|[\\/])/, homedir()) ?? join(homedir(), '.dsh')), 'dsh-rpc');
}

/**
 * @param {Endpoint | null} endpoint
 * @param {Options} options
 * @returns {Connection}
 */
function connectionTo(endpoint, options) {
  const [state, given] = [stateDir(), options.url || env('DSH_RPC_URL')];
  const url = given || endpoint?.url || (endpoint?.origin && endpoint.origin + (endpoint.path ?? '/dsh-rpc'));
  if (!url)
    throw new Error(`no bridge has published an endpoint in ${state}; start DSH, or set DSH_HOME or DSH_RPC_URL`);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error(`${url} is not an http(s) URL`);
  const tokenFile = endpoint?.tokenFile ?? join(state, 'token');
  const token = options.token || env('DSH_RPC_TOKEN') || readText(tokenFile)?.trim();
  if (!token) throw new Error(`there is no token in ${tokenFile}; pass \`token\`, or set DSH_RPC_TOKEN`);
  return { url: url.replace(/\/+$/, ''), token, endpoint };
}

/** @param {string} name */
export function env(name) {
  return process.env[name]?.trim() || undefined;
}

/** @param {string} path */
function readText(path) {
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
function readEndpoint(path) {
  try {
    return JSON.parse(readText(path) ?? 'null');
  } catch {
    return null;
  }
}

/**
 * Node cannot test a file lock, so here an instance counts as live while its process exists.
 * @param {string} state
 * @param {Endpoint | null} latest
 */
function chooseInstance(state, latest) {
  const profile = env('DSH_RPC_PROFILE');
  const live = liveInstances(join(state, 'instances')).filter((it) => !profile || it.profile === profile);
  if (!profile && (live.length === 0 || live.some((instance) => instance.pid === latest?.pid))) return latest;
  if (live.length === 1) return live[0];
  if (live.length === 0) throw new Error(`no running DSH has the profile "${profile}"; see \`dsh-rpc instances\``);
  throw new Error('several running hosts fit; set DSH_RPC_PROFILE or DSH_RPC_URL (see `dsh-rpc instances`)');
}

/** @param {string} dir */
function liveInstances(dir) {
  /** @param {string} name */
  const ifLive = (name) => {
    try {
      const instance = name.endsWith('.json') ? readEndpoint(join(dir, name)) : null;
      const isOutOfSight = instance?.pidNamespace && instance.pidNamespace !== readlinkSync('/proc/self/ns/pid');
      return instance?.pid && (isOutOfSight || process.kill(instance.pid, 0)) ? [instance] : [];
    } catch {
      return [];
    }
  };
  try {
    return readdirSync(dir).flatMap(ifLive);
  } catch {
    return [];
  }
}
