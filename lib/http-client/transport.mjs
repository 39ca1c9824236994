// One request on one direct connection, and its reply.

import http from 'node:http';
import https from 'node:https';

/**
 * @param {string} url
 * @param {string} token
 * @param {string} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<http.IncomingMessage>}
 */
export function send(url, token, body, signal) {
  const transport = /^https/i.test(url) ? https : http;
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  // An agent of its own: the global one may use a proxy, or a kept socket that has gone stale.
  const options = { method: 'POST', headers, signal, agent: new transport.Agent() };
  return new Promise((resolve, reject) => transport.request(url, options, resolve).on('error', reject).end(body));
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
