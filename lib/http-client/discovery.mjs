// Works out which bridge to call.
// `__test__/twins/hosts.json` holds this and `src/client/discovery.rs` to the same answers.

import { join } from 'node:path';
import { env, liveInstances, readEndpoint, readText, stateDir } from './homes.mjs';

/**
 * @typedef {object} Options
 * @property {string} [url] The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
 * @property {string} [token] By default `DSH_RPC_TOKEN`, then the token file, which `DSH_RPC_TOKEN_FILE` can name.
 * @property {string | null} [searchPath] Where a task's commands look for programs before DSH's `PATH`. By default this
 *   process's `PATH`. Null sends none.
 * @property {string | number | null} [id] The JSON-RPC id, 1 by default.
 * @property {number} [timeoutMs] For the whole call. By default it gives up only after 90 s of silence.
 * @property {AbortSignal} [signal] Replaces the timeout.
 */

/** @typedef {import('./homes.mjs').Endpoint} Endpoint */

/** @typedef {{ url: string, token: string, endpoint: Endpoint | null }} Connection */

/**
 * Works out which bridge to call, afresh each time.
 * @param {Options} [options]
 * @returns {Connection}
 */
export function resolveConnection(options = {}) {
  return connectionAvoiding([], options);
}

/**
 * @param {number[]} dead The pids of hosts that have turned out to be gone.
 * @param {Options} options
 */
export function connectionAvoiding(dead, options) {
  const state = stateDir(dead);
  const latest = readEndpoint(join(state, 'endpoint.json'));
  return connectionTo(state, givenUrl(options) ? latest : chooseInstance(state, latest, dead), options);
}

/** @param {Options} options */
export function givenUrl({ url }) {
  if (url === '') throw new Error('`url` is empty; leave it out to find the running DSH');
  return url ?? env('DSH_RPC_URL');
}

/**
 * The other hosts of this home. Once the caller has chosen one, only its background stand-in counts.
 * @param {Connection} tried
 * @param {Options} options
 */
export function otherConnections(tried, options) {
  if (givenUrl(options)) return [];
  const state = stateDir();
  const others = candidates(state).filter((it) => it.url !== tried.url && (it.background || !env('DSH_RPC_PROFILE')));
  return others.map((endpoint) => connectionTo(state, endpoint, options));
}

/**
 * Whether the host that published this may still be running. Only its own answer can say that it is.
 * @param {Endpoint} endpoint
 * @param {number[]} dead
 */
export function mayBeLive(endpoint, dead) {
  return liveInstances(stateDir(dead), dead).some((instance) => isSameProcess(instance, endpoint));
}

/**
 * Pids are reused, so the time of the start counts too.
 * @param {Endpoint} one
 * @param {Endpoint | null} other
 */
function isSameProcess(one, other) {
  return one.pid === other?.pid && one.startedAt === other?.startedAt;
}

/**
 * @param {string} state
 * @param {Endpoint | null} endpoint
 * @param {Options} options
 * @returns {Connection}
 */
function connectionTo(state, endpoint, options) {
  const url =
    givenUrl(options) || endpoint?.url || (endpoint?.origin && endpoint.origin + (endpoint.path || '/dsh-rpc'));
  if (!url)
    throw new Error(`no bridge has published an endpoint in ${state}; start DSH, or set DSH_HOME or DSH_RPC_URL`);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error(`${url} is not an http(s) URL`);
  if (options.token === '') throw new Error('`token` is empty; leave it out to use the token file');
  const tokenFile = env('DSH_RPC_TOKEN_FILE') ?? endpoint?.tokenFile ?? join(state, 'token');
  const token = options.token ?? env('DSH_RPC_TOKEN') ?? tokenFrom(tokenFile);
  return { url: url.replace(/\/+$/, ''), token, endpoint };
}

/** @param {string} file */
function tokenFrom(file) {
  try {
    const token = readText(file)?.trim();
    if (!token) throw new Error(`there is no token in ${file}; pass \`token\`, or set DSH_RPC_TOKEN`);
    return token;
  } catch (error) {
    // Inside DSH's sandbox the token file is hidden, and the session has a credential of its own.
    const credential = env('DSH_RPC_SESSION');
    if (!credential) throw error;
    return credential;
  }
}

/**
 * The live hosts that fit the chosen profile, and take calls.
 * @param {string} state
 * @param {number[]} [dead]
 */
function candidates(state, dead) {
  const profile = env('DSH_RPC_PROFILE');
  return liveInstances(state, dead).filter((it) => !it.leaving && (!profile || it.profile === profile));
}

/**
 * @param {string} state
 * @param {Endpoint | null} latest
 * @param {number[]} dead
 */
function chooseInstance(state, latest, dead) {
  const [profile, all] = [env('DSH_RPC_PROFILE'), candidates(state, dead)];
  const live = all.some((it) => !it.background) ? all.filter((it) => !it.background) : all;
  if (!profile && (live.length === 0 || live.some((instance) => isSameProcess(instance, latest)))) return latest;
  if (live.length === 1) return live[0];
  if (live.length === 0) throw new Error(`no running DSH has the profile "${profile}"; see \`dsh-rpc instances\``);
  throw new Error('several running hosts fit; set DSH_RPC_PROFILE or DSH_RPC_URL (see `dsh-rpc instances`)');
}
