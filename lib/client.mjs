// Calls the bridge from Node. It needs no addon and no dependency, and never goes through a proxy.

import { setTimeout as delay } from 'node:timers/promises';
import {
  connectionAvoiding,
  givenUrl,
  mayBeLive,
  otherConnections,
  resolveConnection,
} from './http-client/discovery.mjs';
import { env, liveInstances, stateDir } from './http-client/homes.mjs';
import { codeFor, confirmHost, notTheBridge, parseLine, resultOf, send } from './http-client/transport.mjs';

export { resolveConnection };

/** Enough to pass over a dead host in each home. */
const MOST_REFUSALS = 4;
/** How long a request waits for a background host to exit, and free its sessions. */
const LONGEST_HANDOVER_MS = 15_000;
/** An exiting host can hold its sessions for a moment after its record has gone. */
const LONGEST_RELEASE_MS = 2000;
const RETRY_AFTER_MS = 100;

/** @typedef {import('../types/api.mjs').Methods} Methods */
/** @typedef {import('../types/api.mjs').StreamLine | { type: 'malformed', line: string }} StreamFrame */
/** @typedef {import('../types/api.mjs').StreamAskParams | import('../types/api.mjs').FollowParams} StreamParams */

/** @typedef {import('./http-client/discovery.mjs').Options} Options */
/** @typedef {import('./http-client/discovery.mjs').Endpoint} Endpoint */
/** @typedef {import('./http-client/discovery.mjs').Connection} Connection */

/**
 * What every call throws. `code` is a JSON-RPC code, or an errno name for a transport failure.
 * @typedef {Error & { code?: number | string, data?: import('../types/api.mjs').ErrorData, status?: number }} RpcFailure
 */

/**
 * Calls one method and resolves to its result.
 * @template {keyof Methods | (string & {})} M
 * @param {M} method
 * @param {M extends keyof Methods ? Methods[M]['params'] : object} [params]
 * @param {Options} [options]
 * @returns {Promise<(M extends keyof Methods ? Methods[M]['result'] : Record<string, unknown>) & { warnings?: string[] }>}
 */
export async function rpcCall(method, params = /** @type {any} */ ({}), options = {}) {
  const signal = signalFor(options);
  const body = { jsonrpc: '2.0', id: options.id === undefined ? 1 : options.id, method, params };
  try {
    let refusal;
    for await (const response of post('', body, options, signal)) {
      try {
        return await resultOf(response);
      } catch (error) {
        if (!isElsewhere(error)) throw error;
        refusal ??= error;
      }
    }
    throw refusal;
  } catch (error) {
    throw timedOut(error, signal);
  }
}

/**
 * Starts a task, or follows one by `taskId`, and yields the lines of its stream. Leaving the loop
 * ends the wait, not the task.
 * @param {StreamParams} params
 * @param {Options} [options]
 * @returns {AsyncGenerator<StreamFrame, void>}
 */
export async function* rpcStream(params, options = {}) {
  const signal = signalFor(options);
  try {
    let refusal;
    for await (const response of post('/stream', params ?? {}, options, signal)) {
      let isRefused = false;
      for await (const line of linesOf(response)) {
        isRefused = isElsewhere(line?.error);
        if (isRefused) refusal ??= line;
        else yield line;
      }
      if (!isRefused) return;
    }
    yield refusal;
  } catch (error) {
    throw timedOut(error, signal);
  }
}

/** @param {import('node:http').IncomingMessage} response */
async function* linesOf(response) {
  if (response.statusCode !== 200) {
    /** @type {RpcFailure} */
    const refusal = await resultOf(response).then(
      () => notTheBridge(response, ''),
      (error) => error,
    );
    throw Object.assign(refusal, { code: codeFor(response) });
  }
  let unfinished = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const lines = /** @type {string} */ (chunk).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines.filter((line) => line.trim()).map(parseLine);
  }
  if (unfinished.trim()) yield parseLine(unfinished);
}

/** @param {any} error It ran nothing, and another host of this home can take it. */
const isElsewhere = (error) =>
  ['session/writer-held', 'task/other-instance', 'host/leaving'].includes(error?.data?.kind);

/** @param {Options} options */
function signalFor({ signal, timeoutMs: ms }) {
  return signal ?? (ms && Number.isFinite(ms) ? AbortSignal.timeout(Math.ceil(ms)) : undefined);
}

/**
 * @param {unknown} error
 * @param {AbortSignal} [signal]
 */
function timedOut(error, signal) {
  if (!signal?.aborted) return error;
  if (signal.reason?.name !== 'TimeoutError') return signal.reason;
  return Object.assign(new Error('the bridge did not reply in time; the request may have arrived'), {
    code: 'ETIMEDOUT',
  });
}

/**
 * Yields responses for as long as each says that the request belongs elsewhere. A host that is exiting is waited for.
 * @param {string} route
 * @param {unknown} body
 * @param {Options} options
 * @param {AbortSignal} [signal]
 */
async function* post(route, body, options, signal) {
  yield* postToEachHost(route, body, options, signal);
  if (givenUrl(options)) return;
  const deadline = Date.now() + LONGEST_HANDOVER_MS;
  let releasedBy = Date.now() + LONGEST_RELEASE_MS;
  while (Date.now() < Math.min(deadline, releasedBy)) {
    if (liveInstances(stateDir()).some((host) => host.leaving)) releasedBy = Date.now() + LONGEST_RELEASE_MS;
    await delay(RETRY_AFTER_MS, undefined, { signal });
    yield* postToEachHost(route, body, options, signal);
  }
}

/**
 * Yields the usual host's response and then, for as long as more are asked for, the other hosts'.
 *
 * Only a refused connection is tried again, and only if another address is published.
 * After any other failure the prompt may have arrived.
 * @param {string} route
 * @param {unknown} body
 * @param {Options} options
 * @param {AbortSignal} [signal]
 */
async function* postToEachHost(route, body, options, signal) {
  const isDiscovered = !givenUrl(options);
  const { searchPath = env('PATH') } = options;
  const dead = /** @type {number[]} */ ([]);
  /** @param {any} error */
  const isRefusal = (error) => error?.code === 'ECONNREFUSED' && isDiscovered;
  /** @param {Connection} connection */
  async function sendTo({ url, token, endpoint }) {
    if (isDiscovered && endpoint?.pid) await confirmHost(url, endpoint.pid, mayBeLive(endpoint, dead), signal);
    return send(url + route, { token, searchPath, body: JSON.stringify(body) }, signal);
  }
  let connection = resolveConnection(options);
  for (let refusals = 0; ; ) {
    try {
      yield await sendTo(connection);
      break;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const { url, endpoint } = connection;
      const pid = endpoint?.pid ?? 0;
      // The same process may have published another address since.
      if (resolveConnection(options).url === url) dead.push(pid);
      if (++refusals < MOST_REFUSALS) connection = connectionAvoiding(dead, options);
      if (connection.url !== url) continue;
      const publisher = `pid ${endpoint?.pid}, started ${endpoint?.startedAt}`;
      const message = `nothing is listening for DSH at ${url} (published by ${publisher}). Start DSH; \`dsh-rpc health --wait 30000\` waits for it`;
      throw Object.assign(new Error(message, { cause: error }), { code: 'ECONNREFUSED' });
    }
  }
  for (const other of otherConnections(connection, options)) {
    // A host that has gone, or that does not know the token, says less than the first one's refusal.
    const response = await sendTo(other).catch((error) => {
      if (!isRefusal(error)) throw error;
    });
    if (response?.statusCode === 401) response.destroy();
    else if (response) yield response;
  }
}
