// Calls the bridge from Node. It needs no addon and no dependency, and never goes through a proxy.

import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** @typedef {import('../types/api.mjs').Methods} Methods */
/** @typedef {import('../types/api.mjs').StreamLine | { type: 'malformed', line: string }} StreamFrame */
/** @typedef {import('../types/api.mjs').StreamAskParams | import('../types/api.mjs').FollowParams} StreamParams */

/**
 * @typedef {object} Options
 * @property {string} [url] The full RPC URL. By default `DSH_RPC_URL`, then `endpoint.json`.
 * @property {string} [token] By default `DSH_RPC_TOKEN`, then the token file.
 * @property {string | number | null} [id] The JSON-RPC id, 1 by default.
 * @property {number} [timeoutMs] 120000 by default; for a waiting call its own timeout plus 30000; for a stream none.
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
 */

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
  const signal = signalFor(options, budget(method, params));
  const body = { jsonrpc: '2.0', id: options.id === undefined ? 1 : options.id, method, params };
  try {
    return await resultOf(await post('', body, options, signal));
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
    const response = await post('/stream', params ?? {}, options, signal);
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
  } catch (error) {
    throw timedOut(error, signal);
  }
}

/**
 * Works out which bridge to call, afresh each time.
 * @param {Options} [options]
 * @returns {{ url: string, token: string, endpoint: Endpoint | null }}
 */
export function resolveConnection(options = {}) {
  const state = join(
    resolve(env('DSH_HOME')?.replace(/^~(?=$|[\\/])/, homedir()) ?? join(homedir(), '.dsh')),
    'dsh-rpc',
  );
  const given = options.url || env('DSH_RPC_URL');
  const latest = readEndpoint(join(state, 'endpoint.json'));
  const endpoint = given ? latest : chooseInstance(state, latest);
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
function env(name) {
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
      return instance?.pid && process.kill(instance.pid, 0) ? [instance] : [];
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

/**
 * @param {string} method
 * @param {any} params
 */
function budget(method, params) {
  if (!/(^|\.)(ask|wait)$/.test(method)) return 120_000;
  const own = (Array.isArray(params) ? params[0] : params)?.timeoutMs;
  return (typeof own === 'number' ? Math.min(Math.max(own, 1000), 3_600_000) : 600_000) + 30_000;
}

/**
 * @param {Options} options
 * @param {number} [fallbackMs]
 */
function signalFor({ signal, timeoutMs }, fallbackMs) {
  const ms = timeoutMs ?? fallbackMs;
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
 * Only a refused connection is tried again, once, and only if the published address has changed.
 * After any other failure the prompt may have arrived.
 * @param {string} route
 * @param {unknown} body
 * @param {Options} options
 * @param {AbortSignal} [signal]
 */
async function post(route, body, options, signal) {
  /** @param {any} error */
  const isRefusal = (error) => error?.code === 'ECONNREFUSED' && !options.url && !env('DSH_RPC_URL');
  let connection = resolveConnection(options);
  for (let mayRetry = true; ; mayRetry = false) {
    try {
      return await send(connection.url + route, connection.token, JSON.stringify(body), signal);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const { url, endpoint } = connection;
      connection = mayRetry ? resolveConnection(options) : connection;
      if (connection.url !== url) continue;
      const publisher = `pid ${endpoint?.pid}, started ${endpoint?.startedAt}`;
      const message = `nothing is listening at ${url} (published by ${publisher}). Start DSH; \`dsh-rpc health --wait 30000\` waits for it`;
      throw Object.assign(new Error(message, { cause: error }), { code: 'ECONNREFUSED' });
    }
  }
}

/**
 * @param {string} url
 * @param {string} token
 * @param {string} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<http.IncomingMessage>}
 */
function send(url, token, body, signal) {
  const transport = /^https/i.test(url) ? https : http;
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  // An agent of its own: the global one may use a proxy, or a kept socket that has gone stale.
  const options = { method: 'POST', headers, signal, agent: new transport.Agent() };
  return new Promise((resolve, reject) => transport.request(url, options, resolve).on('error', reject).end(body));
}

/** @param {http.IncomingMessage} response */
async function resultOf(response) {
  const text = Buffer.concat(await response.toArray()).toString();
  const { result, error } = parseLine(text) ?? {};
  if (typeof error?.code === 'number') {
    throw Object.assign(new Error(error.message), { code: error.code, data: error.data, status: response.statusCode });
  }
  if (result === undefined) throw notTheBridge(response, text);
  return result;
}

/** @param {http.IncomingMessage} response */
function codeFor({ statusCode }) {
  return { 401: -32001, 403: -32002 }[statusCode ?? 0] ?? -32000;
}

/**
 * @param {http.IncomingMessage} response
 * @param {string} text
 */
function notTheBridge(response, text) {
  const status = response.statusCode;
  const message = `HTTP ${status} is no JSON-RPC reply; the bridge is not mounted at this URL. ${text.slice(0, 200)}`;
  return Object.assign(new Error(message.trimEnd()), { code: codeFor(response), status });
}

/** @param {string} line */
function parseLine(line) {
  try {
    return JSON.parse(line);
  } catch {
    return { type: 'malformed', line };
  }
}
