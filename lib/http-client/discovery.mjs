// Works out which bridge to call.

import { join } from 'node:path';
import { env, liveInstances, readEndpoint, readText, stateDir } from './homes.mjs';

/**
 * @typedef {object} Options
 * @property {string} [url] The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
 * @property {string} [token] By default `DSH_RPC_TOKEN`, then the token file.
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
  return connectionTo(state, options.url || env('DSH_RPC_URL') ? latest : chooseInstance(state, latest, dead), options);
}

/**
 * The other hosts of this home. Once the caller has chosen one, only its background stand-in counts.
 * @param {Connection} tried
 * @param {Options} options
 */
export function otherConnections(tried, options) {
  if (options.url || env('DSH_RPC_URL')) return [];
  const state = stateDir();
  const others = candidates(state).filter((it) => it.url !== tried.url && (it.background || !env('DSH_RPC_PROFILE')));
  return others.map((endpoint) => connectionTo(state, endpoint, options));
}

/**
 * Whether the host that published this may still be running. Only its own answer can say that it is.
 * @param {Endpoint} endpoint
 * @param {number[]} dead
 */
export function mayBeLive({ pid }, dead) {
  return liveInstances(stateDir(dead), dead).some((instance) => instance.pid === pid);
}

/**
 * @param {string} state
 * @param {Endpoint | null} endpoint
 * @param {Options} options
 * @returns {Connection}
 */
function connectionTo(state, endpoint, options) {
  const given = options.url || env('DSH_RPC_URL');
  const url = given || endpoint?.url || (endpoint?.origin && endpoint.origin + (endpoint.path ?? '/dsh-rpc'));
  if (!url)
    throw new Error(`no bridge has published an endpoint in ${state}; start DSH, or set DSH_HOME or DSH_RPC_URL`);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error(`${url} is not an http(s) URL`);
  const tokenFile = endpoint?.tokenFile ?? join(state, 'token');
  // Inside DSH's sandbox the token file is hidden, and the session has a credential of its own.
  const token = options.token || env('DSH_RPC_TOKEN') || readText(tokenFile)?.trim() || env('DSH_RPC_SESSION');
  if (!token) throw new Error(`there is no token in ${tokenFile}; pass \`token\`, or set DSH_RPC_TOKEN`);
  return { url: url.replace(/\/+$/, ''), token, endpoint };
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
  if (!profile && (live.length === 0 || live.some((instance) => instance.pid === latest?.pid))) return latest;
  if (live.length === 1) return live[0];
  if (live.length === 0) throw new Error(`no running DSH has the profile "${profile}"; see \`dsh-rpc instances\``);
  throw new Error('several running hosts fit; set DSH_RPC_PROFILE or DSH_RPC_URL (see `dsh-rpc instances`)');
}
