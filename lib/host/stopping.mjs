// The calls that stop a turn, and each kind of work that can outlive one.

import { isRunning, service } from './context.mjs';

/** @import { Context, Guard } from './context.mjs' */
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
    ctx.agents.get(guard.sessionId).cancel(CAUSE, { keepInbox: true });
    return 'done';
  },
  async stopSubagents({ sessionId, subagentIds }) {
    const subagents = service(ctx, 'subagents');
    if (subagents.drainChildren) return subagents.drainChildren(ctx.agents.get(sessionId), subagentIds);
    for (const id of subagentIds) {
      // `interrupt` keeps the inbox, and a child with input waiting never stops. Only a child that
      // runs outside this process has no agent.
      if (ctx.agents.get(id)) ctx.agents.get(id).cancel(CAUSE);
      else await subagents.interrupt(id, { kind: 'user', parentSessionId: sessionId });
    }
  },
  async stopJob({ sessionId, id, reason }) {
    const jobs = service(ctx, 'jobs');
    jobs.kill(id, sessionId, reason);
    // The host sends no notice for a job that someone is waiting for.
    await jobs.wait(id, LONGEST_KILL_MS, sessionId);
  },
  stopGoal({ sessionId, id }) {
    const [goals, agent] = [service(ctx, 'goals'), ctx.agents.get(sessionId)];
    const goal = agent && goals.get(agent);
    if (goal?.id !== id || goal.activation !== 'armed') return;
    // Pausing would also cancel the running turn, whoever's it is.
    if (agent.status === 'running') goals.disarm(agent);
    else goals.pause(agent, { id, revision: goal.revision });
  },
  deleteReminder: async (reminder) => void (await service(ctx, 'schedule').delete(reminder)),
});
