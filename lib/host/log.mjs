// The calls that read a session's log.

import { isRunning, service } from './context.mjs';

/** @import { Context } from './context.mjs' */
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
  const seen = await ctx.get('sessionQuery').observeSession(sessionId, { projectionMode: 'none' }).catch(translate);
  try {
    return { events: seen.events, inherited: seen.inheritedEventCount, cwd: seen.header.cwd };
  } finally {
    seen[Symbol.dispose]();
  }
}

/**
 * Finds the last turn, and the quiet points from which the addon can replay a log. This scan
 * saves sending a long session's whole log across.
 * @param {readonly any[]} events
 */
function locate(events) {
  const found = { turn: 0, lastQuietPoint: 0, quietPointBeforeLastTurn: 0 };
  let [queued, open] = [0, false];
  for (const { type, seq, data } of events) {
    if (type === 'agent/inbox/spliced') queued += data.inserted.length - (data.removedCount ?? 0);
    if (type === 'turn/end') open = false;
    if (type === 'turn/start') {
      open = true;
      found.turn = data.turn;
      found.quietPointBeforeLastTurn = found.lastQuietPoint;
    }
    if (queued === 0 && !open) found.lastQuietPoint = seq + 1;
  }
  return found;
}

/**
 * The ids of what is alive in a session, or null if its log has grown past `length`.
 * @param {Context} ctx
 * @param {string} sessionId
 * @param {number} length
 */
async function liveWork(ctx, sessionId, length) {
  const reminders = (await ctx.get('schedule')?.list({ sessionId })) ?? [];
  const agent = ctx.agents.get(sessionId);
  if (agent && agent.session.seq !== length) return null;
  const jobs = ctx.get('jobs')?.list(sessionId) ?? [];
  const goal = agent && ctx.get('goals')?.get(agent);
  const running = jobs.filter((/** @type {any} */ { status }) => status === 'running' || status === 'stopping');
  return [...reminders, ...running, ...(goal?.activation === 'armed' ? [goal] : [])].map(({ id }) => id);
}

/**
 * @param {Context} ctx
 * @param {Watches} watches
 * @param {AbortSignal} signal
 * @returns {Record<string, (args: any) => unknown>}
 */
export const logCalls = (ctx, watches, signal) => ({
  async read({ sessionId, from, withLiveWork }) {
    // Asked first: a subagent that had stopped by then has all of its events in the log.
    const running = watches.isRunningSubagent(sessionId) || isRunning(ctx, sessionId);
    const { events, inherited, cwd } = await readLog(ctx, sessionId).catch((error) => {
      // A subagent that runs outside this process has no log here.
      if (running && error?.code === 'session/not-found') return { events: [], inherited: 0, cwd: null };
      throw error;
    });
    const { turn, ...points } = locate(events);
    /** @type {Record<string, number>} */
    const starts = { ...points, ownEvents: inherited };
    const start = starts[from] ?? from;
    const live = withLiveWork ? await liveWork(ctx, sessionId, events.length) : null;
    return { from: start, events: events.slice(start), turn, running, cwd, liveWork: live };
  },
  async history({ sessionId, maxMessages }) {
    const { events } = await readLog(ctx, sessionId);
    const cursor = events.length - 1;
    const address = { kind: 'session', sessionId };
    const { records, hasMore } = await ctx.sessionController.page({ address, throughSeq: cursor, maxMessages }, signal);
    const window = records.map((/** @type {any} */ record) => record.event);
    return { cursor, turn: locate(events).turn, running: isRunning(ctx, sessionId), hasMore, records: window };
  },
  async promptIds(sessionId) {
    /** @type {any[]} */
    const messages = (await readLog(ctx, sessionId)).events.flatMap(
      (/** @type {any} */ { data }) => data?.inserted ?? [],
    );
    const typed = messages.filter(({ source }) => source.kind === 'user' || source.kind === 'user-question-reply');
    return typed.map(({ source }) => source.rpcId ?? null);
  },
  changes: ({ sessionId, seq }) => ctx.get('workspaceChanges')?.summary(sessionId, seq)?.files ?? [],
  async flush(sessionId) {
    const agent = ctx.agents.get(sessionId);
    if (agent) await service(ctx, 'sessions').flush(agent.session);
  },
});
