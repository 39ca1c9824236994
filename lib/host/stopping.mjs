// The calls that stop a turn, and each kind of work that can outlive one.

import { call } from './calling.mjs';
import { agentOf, isRunning } from './context.mjs';
import { deleteReminder, stopSubagents } from './versions.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Guard } from './context.mjs' */
/** @import { Watches } from './watch.mjs' */

const CAUSE = { kind: 'hook', reason: 'cancelled through dsh-rpc' };
const LONGEST_KILL_MS = 30_000;

/**
 * @param {Context} ctx
 * @param {Watches} watches
 * @returns {Record<string, (args: any) => unknown>}
 */
export const stopCalls = (ctx, watches) => ({
  /** @param {Guard} guard */
  cancelTurn(guard) {
    if (watches.isStale(guard)) return 'stale';
    if (!isRunning(ctx, guard.sessionId)) return 'gone';
    agentOf(ctx, guard.sessionId).cancel(CAUSE, { keepInbox: true });
    return 'done';
  },
  stopSubagents: async ({ sessionId, subagentIds }) => void (await stopSubagents(ctx, sessionId, subagentIds, CAUSE)),
  async stopJob({ sessionId, id, reason }) {
    call(ctx, 'jobs.kill', id, sessionId, reason);
    // The host sends no notice for a job that someone is waiting for.
    await call(ctx, 'jobs.wait', id, LONGEST_KILL_MS, sessionId);
  },
  stopGoal({ sessionId, id }) {
    const agent = agentOf(ctx, sessionId);
    const goal = agent && call(ctx, 'goals.get', agent);
    if (goal?.id !== id || goal.activation !== 'armed') return;
    // Pausing would also cancel the running turn, whoever's it is.
    if (agent.status === 'running') call(ctx, 'goals.disarm', agent);
    else call(ctx, 'goals.pause', agent, { id, revision: goal.revision });
  },
  deleteReminder: async (reminder) => void (await deleteReminder(ctx, reminder)),
});
