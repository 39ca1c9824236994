// One request on one direct connection, and its reply.

import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';

/** A bridge that is waiting for a task sends something every 20 s, however long the wait. */
const LONGEST_SILENCE_MS = 90_000;

/** @typedef {{ token: string, searchPath?: string | null, body: string }} Post */

/**
 * It encodes little more than it must, since a long `PATH` has to fit the bridge's limit on headers.
 * @param {string} text
 */
const forAHeader = (text) => text.replace(/[^!-$&-~]+/g, encodeURIComponent);

/** @param {Post} post */
function headersOf({ token, searchPath }) {
  const parent = process.env.DSH_SESSION_ID?.trim();
  return {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    ...(searchPath && { 'x-dsh-rpc-path': forAHeader(searchPath) }),
    ...(parent && { 'x-dsh-rpc-parent': forAHeader(parent) }),
  };
}

/**
 * @param {string} url
 * @param {Post | null} post Null for a GET.
 * @param {AbortSignal} [signal]
 * @returns {Promise<http.IncomingMessage>}
 */
export function send(url, post, signal) {
  const transport = /^https/i.test(url) ? https : http;
  // An agent of its own: the global one may use a proxy, or a kept socket that has gone stale.
  const options = { ...(post && { method: 'POST', headers: headersOf(post) }), signal, agent: new transport.Agent() };
  return new Promise((resolve, reject) => {
    const request = transport.request(url, options, resolve).on('error', reject);
    let response = /** @type {http.IncomingMessage | undefined} */ (undefined);
    request.on('response', (started) => {
      response = started;
    });
    request.setTimeout(LONGEST_SILENCE_MS, () => {
      // Unread data means that it is the caller who is slow.
      if (response?.readableLength) return;
      const silence = new Error('the bridge has gone silent; the request may have arrived');
      (response ?? request).destroy(Object.assign(silence, { code: 'ETIMEDOUT' }));
    });
    request.end(post?.body);
  });
}

/**
 * Throws `ECONNREFUSED` unless the host with this pid is what listens at `url`. Once a host has gone,
 * any program may have its port, and must not be sent a token or a prompt.
 * @param {string} url
 * @param {number} pid
 * @param {boolean} mayBeLive
 * @param {AbortSignal} [signal]
 */
export async function confirmHost(url, pid, mayBeLive, signal) {
  if (mayBeLive) {
    const status = await send(`${url}/status`, null, signal);
    if (parseLine(Buffer.concat(await status.toArray()).toString())?.pid === pid) return;
  } else {
    // Only to say whether the port is closed or taken.
    const { hostname, port } = new URL(url);
    const socket = connect({ host: hostname.replace(/^\[|\]$/g, ''), port: Number(port), signal });
    await once(socket, 'connect').finally(() => socket.destroy());
  }
  throw Object.assign(new Error(`another program has the port of ${url}`), { code: 'ECONNREFUSED' });
}

/** @param {http.IncomingMessage} response */
export async function resultOf(response) {
  const text = Buffer.concat(await response.toArray()).toString();
  const { result, error } = parseLine(text) ?? {};
  if (typeof error?.code === 'number') {
    throw Object.assign(new Error(error.message), { code: error.code, data: error.data, status: response.statusCode });
  }
  if (result === undefined) throw notTheBridge(response, text);
  return result;
}

/** @param {http.IncomingMessage} response */
export function codeFor({ statusCode }) {
  return { 401: -32001, 403: -32002 }[statusCode ?? 0] ?? -32000;
}

/**
 * @param {http.IncomingMessage} response
 * @param {string} text
 */
export function notTheBridge(response, text) {
  const status = response.statusCode;
  const message = `HTTP ${status} is no JSON-RPC reply; the bridge is not mounted at this URL. ${text.slice(0, 200)}`;
  return Object.assign(new Error(message.trimEnd()), { code: codeFor(response), status });
}

/** @param {string} line */
export function parseLine(line) {
  try {
    return JSON.parse(line);
  } catch {
    return { type: 'malformed', line };
  }
}
