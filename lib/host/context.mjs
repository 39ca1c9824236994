// What every part of the host adapter needs of DSH.

/** @typedef {any} Context DSH's plugin context. The host ships no types for plugins to check against. */
/** @typedef {{ sessionId: string, seen: number }} Guard */

/**
 * @param {Context} ctx
 * @param {string} name
 */
export function service(ctx, name) {
  const found = ctx.get(name);
  if (!found) throw new Error(`this DSH profile has no ${name} service`);
  return found;
}

/**
 * The session's agent, loaded if need be. That starts no turn.
 * @param {Context} ctx
 * @param {string} sessionId
 */
export async function load(ctx, sessionId) {
  const { agent, error } = await ctx.sessionController.resolveAgent(sessionId);
  if (error) throw error;
  return agent;
}

/**
 * @param {Context} ctx
 * @param {string} sessionId
 */
export const isRunning = (ctx, sessionId) => ctx.agents.get(sessionId)?.status === 'running';

/** @param {{ nextTurn: any[], nextStep: any[] }} inbox */
export const queued = ({ nextTurn, nextStep }) => [...nextStep, ...nextTurn];
