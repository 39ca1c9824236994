// The part of the host adapter that reads a session's log.

/** @import { Context } from './host.mjs' */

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
export function locate(events) {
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
