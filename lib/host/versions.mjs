// The calls that differ between versions of DSH. Each difference is detected by itself, and never by
// the version number, because it is mostly unknown which prerelease brought it.

import { once } from 'node:events';
import { get } from 'node:http';
import { call, has, lostError } from './calling.mjs';

/** @import { Context } from './calling.mjs' */
/** @typedef {{ id: string, isLive: boolean, sessionIds: string[] }} Reminder */

const REMINDERS_PER_PAGE = 500;
const MOST_PAGES = 100;
const LOGIN_TRIAL = 'x-dsh-rpc-login-trial';

/**
 * The context that outlasts every plugin. On a later DSH, reading `root` throws.
 * @param {Context} ctx
 */
export const rootOf = (ctx) => ctx[Symbol.for('cordis.root')] ?? ctx.root;

/**
 * The reminders that a session has set. A later DSH lists everyone's, a page at a time.
 * @param {Context} ctx
 * @param {string} sessionId
 * @returns {Promise<Reminder[]>}
 */
export async function listReminders(ctx, sessionId) {
  const reminders = [];
  /** @param {object} filter */
  const list = (filter) => call(ctx, 'schedule.list', { ...filter, limit: REMINDERS_PER_PAGE });
  for (let page = 0, offset = 0; page < MOST_PAGES; page += 1) {
    const reply = await list({ offset });
    // An earlier DSH has no pages, and lists only the session that it is asked about.
    if (Array.isArray(reply)) {
      return (await list({ sessionId })).map((/** @type {any} */ { id }) => ({ id, isLive: true, sessionIds: [] }));
    }
    for (const { id, status, involvedSessionIds = [] } of reply.items) {
      const sessionIds = involvedSessionIds.filter((/** @type {string} */ other) => other !== sessionId);
      // One that is paused can be resumed, and would then run.
      const isLive = status !== 'ended';
      if (isLive || involvedSessionIds.includes(sessionId)) reminders.push({ id, isLive, sessionIds });
    }
    offset += reply.items.length;
    if (reply.items.length === 0 || offset >= reply.total) return reminders;
  }
  throw lostError(`DSH has more than ${MOST_PAGES * REMINDERS_PER_PAGE} reminders`);
}

/**
 * @param {Context} ctx
 * @param {{ sessionId: string, id: string }} reminder
 */
export const deleteReminder = (ctx, { sessionId, id }) =>
  has(ctx, 'schedule.edit')
    ? call(ctx, 'schedule.edit', { id, action: 'delete' }, sessionId)
    : call(ctx, 'schedule.delete', { sessionId, id });

/**
 * The address that logs a browser in. A later DSH collects it, and other plugins' links, in an event.
 * @param {Context} ctx
 * @returns {string}
 */
export function loginUrl(ctx) {
  const webServer = ctx.get('webServer');
  if (!webServer?.port) throw lostError('this DSH has no web server');
  const baseUrl = `http://127.0.0.1:${webServer.port}`;
  if (has(ctx, 'connection.authenticatedUrl')) return call(ctx, 'connection.authenticatedUrl', baseUrl);
  /** @type {{ url?: unknown, open?: boolean }[]} */
  const entries = [];
  ctx.emit(webServer, 'webserver/entry-url', baseUrl, entries);
  const url = entries.find(({ open }) => open)?.url;
  if (typeof url !== 'string') throw lostError('this DSH lacks connection.authenticatedUrl, and offers no other login');
  return url;
}

/**
 * The status with which to refuse a request that is not logged in. A later DSH checks every route by
 * itself, which is believed only once a request without a login has been turned away.
 * @param {Context} ctx
 * @param {import('node:http').IncomingMessage} request
 * @returns {Promise<number | undefined>}
 */
export async function loginRefusal(ctx, request) {
  if (has(ctx, 'connection.requestRejection')) return call(ctx, 'connection.requestRejection', request);
  if (request.headers[LOGIN_TRIAL]) return 204;
  const { localAddress: host, localPort: port } = request.socket;
  const options = { host, port, path: request.url, headers: { [LOGIN_TRIAL]: '1' }, signal: AbortSignal.timeout(2000) };
  const [response] = await once(get(options), 'response');
  response.resume();
  return response.statusCode === 204 ? 503 : undefined;
}

/** @param {Context} ctx */
export const modelCatalog = (ctx) =>
  call(ctx, has(ctx, 'modelController.catalog') ? 'modelController.catalog' : 'sessionController.modelCatalog');

/**
 * `selectModel` would also change the profile's default, so these per-session calls stand in.
 * @param {Context} ctx
 * @param {any} agent
 * @param {object} selected
 */
export function selectModel(ctx, agent, selected) {
  const controller = ctx.get('sessionController');
  if (agent.model?.select) agent.model.select(selected);
  else if (controller.agents?.selectForNextRequest) controller.agents.selectForNextRequest(agent, selected);
  else throw lostError('this DSH has no way to choose the model of one session; leave `model` out');
}

/**
 * @param {Context} ctx
 * @param {string} parentId
 * @param {string[]} ids
 * @param {object} cause
 */
export async function stopSubagents(ctx, parentId, ids, cause) {
  if (has(ctx, 'subagents.drainChildren')) {
    return call(ctx, 'subagents.drainChildren', call(ctx, 'agents.get', parentId), ids);
  }
  for (const id of ids) {
    // `interrupt` keeps the inbox, and a child with input waiting never stops. Only a child that
    // runs outside this process has no agent.
    const agent = call(ctx, 'agents.get', id);
    if (agent) agent.cancel(cause);
    else await call(ctx, 'subagents.interrupt', id, { kind: 'user', parentSessionId: parentId });
  }
}

/** @param {{ type: string }} event */
export const isMove = ({ type }) => type === 'working-directory/change' || type === 'workspace-root/change';
