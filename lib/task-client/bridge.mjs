// Finds the protocol 2 listener through `bridge.json`, and makes one request of it.

import { lstat, readFile } from 'node:fs/promises';
import http from 'node:http';
import { resolve } from 'node:path';
import { env, stateDir } from '../http-client/homes.mjs';
import { because, errno, TaskClientError } from './error.mjs';

/**
 * @typedef {object} Snapshot
 * @property {string} id
 * @property {string} clientId
 * @property {string} characterId
 * @property {'chat' | 'task'} purpose
 * @property {string} text
 * @property {string} cwd
 * @property {import('./types.mjs').Task['status']} status
 * @property {string} progress
 * @property {string} answer
 * @property {boolean} [answerTruncated]
 * @property {string | null} error
 * @property {string | null} sessionId
 * @property {{ artifactId: string, name: string, description: string, path: string }[]} artifacts
 * @property {string} createdAt
 * @property {string} updatedAt
 * @property {string | null} [endedAt] This and the rest are absent from older bridges and records.
 * @property {string | null} [activity]
 * @property {string | null} [reason]
 * @property {string[]} [questions]
 * @property {import('./types.mjs').Task['refusals']} [refusals]
 * @property {boolean} [resolved]
 */

/** @typedef {{ status: number, body: any }} Reply */

const LARGEST_DISCOVERY_FILE = 16 << 10;
const LARGEST_REPLY = 2 << 20;

export class Bridge {
  #discoveryDir;
  #acceptsHost;
  #timeoutMs;

  /** @param {import('./types.mjs').TaskClientOptions} options */
  constructor({ discoveryDir, acceptsHost, timeoutMs = 5000 }) {
    this.#discoveryDir = discoveryDir || (env('DSH_HOME') && stateDir());
    this.#acceptsHost = acceptsHost;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Confirms the connection, and resolves to the tasks that `/status` lists.
   * @returns {Promise<Snapshot[]>}
   */
  async status() {
    const { status, body } = await this.request('GET', '/status');
    if (status !== 200) throw unusable(`DSH answered HTTP ${status}; restart DSH`);
    this.#checkVersions(body);
    const { correlation, recovery } = body.capabilities ?? {};
    if (correlation !== 'rpcId-turn' || recovery !== 'unknown-no-replay') {
      throw new TaskClientError('incompatible', 'the bridge lacks a capability that this app needs; update the plugin');
    }
    if (body.storageHealthy !== true) {
      const command = 'dsh-rpc doctor';
      throw unusable(`the bridge cannot store tasks; run \`${command}\``, { reason: 'storage', command });
    }
    if (!Array.isArray(body.tasks)) throw unusable('the bridge sent no task list; update the plugin');
    return body.tasks.map(asSnapshot);
  }

  /**
   * Resolves to null if the bridge does not have the task.
   * @param {string} id
   */
  async task(id) {
    const { status, body } = await this.request('GET', `/tasks/${id}`);
    if (status === 404) return null;
    if (status !== 200) throw unusable(`DSH answered HTTP ${status}; restart DSH`);
    return asSnapshot(body);
  }

  /**
   * What DSH now calls a task's session. Null if it has no title, or the bridge is too old to say.
   * @param {string} id
   * @returns {Promise<string | null>}
   */
  async sessionTitle(id) {
    const { body } = await this.request('GET', `/tasks/${id}/session`);
    return typeof body?.title === 'string' ? body.title : null;
  }

  /**
   * Never retries. Only after the code `no-reply` can the request have arrived.
   * @param {'GET' | 'POST'} method
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<Reply>}
   */
  async request(method, path, body) {
    const { port, token } = await this.#discover();
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const signal = AbortSignal.timeout(this.#timeoutMs);
    // An agent of its own: the global one may use a proxy, or a kept socket that has gone stale.
    const options = { host: '127.0.0.1', port, method, path, headers, signal, agent: new http.Agent() };
    try {
      /** @type {http.IncomingMessage} */
      const response = await new Promise((resolve, reject) => {
        http.request(options, resolve).on('error', reject).end(JSON.stringify(body));
      });
      return { status: response.statusCode ?? 0, body: JSON.parse(await readCapped(response)) };
    } catch (error) {
      if (error instanceof TaskClientError) throw error;
      if (errno(error) === 'ECONNREFUSED') throw notRunning('DSH is not running; start it', error);
      const what = signal.aborted ? `did not reply within ${this.#timeoutMs} ms` : `sent no readable reply`;
      throw new TaskClientError('no-reply', `DSH ${what}; check that it is still running`, { cause: error });
    }
  }

  /** @returns {Promise<{ port: number, token: string }>} */
  async #discover() {
    const path = resolve(this.#discoveryDir || stateDir(), 'bridge.json');
    let published;
    try {
      const file = await lstat(path);
      if (!file.isFile()) throw malformed('is a link, or not a regular file');
      if (file.size > LARGEST_DISCOVERY_FILE) throw malformed(`is over ${LARGEST_DISCOVERY_FILE >> 10} KiB`);
      published = JSON.parse(await readFile(path, 'utf8'));
    } catch (error) {
      if (error instanceof TaskClientError) throw error;
      if (errno(error) !== 'ENOENT') throw malformed(`cannot be read${because(error)}`, error);
      throw notRunning('DSH was not found; start DSH with the dsh-rpc-agent plugin enabled', error);
    }
    this.#checkVersions(published);
    const { port, token } = published;
    if (!Number.isInteger(port) || port < 1 || port > 65535) throw malformed('holds no valid port');
    if (typeof token !== 'string' || !/^[0-9a-f]{64}$/.test(token)) throw malformed('holds no valid token');
    return { port, token };
  }

  /** @param {any} greeting */
  #checkVersions(greeting) {
    if (greeting?.protocol !== 2 || greeting.pluginVersion !== '0.2.0') {
      throw new TaskClientError('incompatible', 'the bridge does not speak protocol 2, version 0.2.0; update the app');
    }
    const host = greeting.harnessVersion;
    if (typeof host !== 'string' || !this.#acceptsHost(host)) {
      throw new TaskClientError('incompatible', `this app does not accept DSH ${host}; use a version that it supports`);
    }
  }
}

/**
 * @param {any} body
 * @returns {Snapshot}
 */
export function asSnapshot(body) {
  const texts = [body?.id, body?.status, body?.cwd, body?.createdAt];
  if (texts.every((text) => typeof text === 'string') && Array.isArray(body.artifacts)) return body;
  throw new TaskClientError('no-reply', 'the bridge sent something that is not a task; update the plugin');
}

/** @param {http.IncomingMessage} response */
async function readCapped(response) {
  const chunks = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > LARGEST_REPLY) throw new TaskClientError('no-reply', 'the reply is over 2 MiB; update the plugin');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/**
 * @param {string} message
 * @param {ConstructorParameters<typeof TaskClientError>[2]} [details]
 */
function unusable(message, details) {
  return new TaskClientError('disconnected', message, details);
}

/**
 * @param {string} message
 * @param {unknown} cause
 */
function notRunning(message, cause) {
  return unusable(message, { reason: 'not-running', cause });
}

/**
 * @param {string} fault
 * @param {unknown} [cause]
 */
function malformed(fault, cause) {
  return unusable(`bridge.json ${fault}; delete it and restart DSH`, { cause });
}
