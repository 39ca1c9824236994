// The calls that read a session's log.

import { call, onTheSide } from './calling.mjs';
import { agentOf, isRunning } from './context.mjs';
import { findLandmarks } from './landmarks.mjs';
import { listReminders } from './versions.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Recipients } from './recipients.mjs' */
/** @import { Watches } from './watch.mjs' */

/** @param {string} sessionId */
const notFound = (sessionId) =>
  Object.assign(new Error(`session "${sessionId}" not found; list them with \`dsh-rpc sessions\``), {
    code: 'session/not-found',
    details: { sessionId },
  });

/**
 * @param {Context} ctx
 * @param {string} sessionId
 */
export async function readLog(ctx, sessionId) {
  /** @param {any} error */
  const translate = (error) => {
    throw error?.code === 'SESSION_QUERY_SESSION_NOT_FOUND' ? notFound(sessionId) : error;
  };
  const seen = await call(ctx, 'sessionQuery.observeSession', sessionId, { projectionMode: 'none' }).catch(translate);
  try {
    return { events: seen.events, inherited: seen.inheritedEventCount, cwd: seen.header.cwd };
  } finally {
    seen[Symbol.dispose]?.();
  }
}

/**
 * What is alive in a session, or null if its log has grown past `events`.
 * @param {Context} ctx
 * @param {string} sessionId
 * @param {readonly any[]} events
 * @param {boolean} hasSetReminder
 */
async function liveWork(ctx, sessionId, events, hasSetReminder) {
  /** @type {import('./calling.mjs').Loss[]} */
  const lost = [];
  // Listing reminders can mean listing everyone's, so it is done only for a session that has set one.
  const reminders = hasSetReminder ? await onTheSide('schedule.list', lost, () => listReminders(ctx, sessionId)) : [];
  const agent = agentOf(ctx, sessionId);
  if (agent && agent.session.seq !== events.length) return null;
  // Both are read at once, before the log can grow. A session that is not loaded has neither.
  const [jobs, goal] = await Promise.all([
    agent && onTheSide('jobs.list', lost, () => call(ctx, 'jobs.list', sessionId)),
    agent && onTheSide('goals.get', lost, () => call(ctx, 'goals.get', agent)),
  ]);
  const alive = [
    ...(reminders ?? []).filter(({ isLive }) => isLive),
    ...(jobs ?? []).filter((/** @type {any} */ { status }) => status === 'running' || status === 'stopping'),
    ...(goal?.activation === 'armed' ? [goal] : []),
  ];
  const reminded = (reminders ?? []).flatMap(({ id, sessionIds }) =>
    sessionIds.map((other) => ({ reminderId: id, sessionId: other })),
  );
  return { ids: alive.map(({ id }) => id), reminded, lost };
}

/**
 * @param {Context} ctx
 * @param {Watches} watches
 * @param {Recipients} recipients
 * @param {AbortSignal} signal
 * @returns {Record<string, (args: any) => unknown>}
 */
export const logCalls = (ctx, watches, recipients, signal, landmarksOf = findLandmarks(recipients.note)) => ({
  async read({ sessionId, from, withLiveWork }) {
    // Asked first: a subagent that had stopped by then has all of its events in the log.
    const running = watches.isRunningSubagent(sessionId) || isRunning(ctx, sessionId);
    const { events, inherited, cwd } = await readLog(ctx, sessionId).catch((error) => {
      // A subagent that runs outside this process has no log here.
      if (running && error?.code === 'session/not-found') return { events: [], inherited: 0, cwd: null };
      throw error;
    });
    const { turn, lastQuietPoint, quietPointBeforeLastTurn, hasSetReminder } = landmarksOf(sessionId, events);
    /** @type {Record<string, number>} */
    const starts = { lastQuietPoint, quietPointBeforeLastTurn, ownEvents: inherited };
    const start = starts[from] ?? from;
    const live = withLiveWork ? await liveWork(ctx, sessionId, events, hasSetReminder) : null;
    const wanted = events.slice(start).map((/** @type {any} */ event) => recipients.withRecipient(sessionId, event));
    return { from: start, events: wanted, turn, running, cwd, liveWork: live };
  },
  async history({ sessionId, maxMessages }) {
    const { events } = await readLog(ctx, sessionId);
    const cursor = events.length - 1;
    const request = { address: { kind: 'session', sessionId }, throughSeq: cursor, maxMessages };
    const { records, hasMore } = await call(ctx, 'sessionController.page', request, signal);
    const window = records.map((/** @type {any} */ record) => record.event);
    return {
      cursor,
      turn: landmarksOf(sessionId, events).turn,
      running: isRunning(ctx, sessionId),
      hasMore,
      records: window,
    };
  },
  async promptIds(sessionId) {
    /** @type {any[]} */
    const messages = (await readLog(ctx, sessionId)).events.flatMap(
      (/** @type {any} */ { data }) => data?.inserted ?? [],
    );
    const typed = messages.filter(({ source }) => source.kind === 'user' || source.kind === 'user-question-reply');
    return typed.map(({ source }) => source.rpcId ?? null);
  },
  changes({ sessionId, seq }) {
    const { files = [], total = files.length } = call(ctx, 'workspaceChanges.summary', sessionId, seq) ?? {};
    return { files, omitted: Math.max(0, total - files.length) };
  },
  async flush(sessionId) {
    const agent = agentOf(ctx, sessionId);
    if (agent) await call(ctx, 'sessions.flush', agent.session);
  },
});
