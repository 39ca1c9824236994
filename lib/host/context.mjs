// What several parts of the host adapter need of DSH's agents.

import { call, ifPossible } from './calling.mjs';

/** @import { Context } from './calling.mjs' */
/** @typedef {{ sessionId: string, seen: number }} Guard */

/**
 * The session's agent, if it is loaded.
 * @param {Context} ctx
 * @param {string} sessionId
 */
export const agentOf = (ctx, sessionId) => call(ctx, 'agents.get', sessionId);

/**
 * The session's agent, loaded if need be. That starts no turn.
 * @param {Context} ctx
 * @param {string} sessionId
 */
export async function load(ctx, sessionId) {
  const { agent, error } = await call(ctx, 'sessionController.resolveAgent', sessionId);
  if (error) throw error;
  return agent;
}

/**
 * @param {Context} ctx
 * @param {string} sessionId
 */
export const isRunning = (ctx, sessionId) => agentOf(ctx, sessionId)?.status === 'running';

/** @param {{ nextTurn: any[], nextStep: any[] }} inbox */
export const queued = ({ nextTurn, nextStep }) => [...nextStep, ...nextTurn];

/**
 * Null in a profile without permission presets.
 * @param {Context} ctx
 * @param {any} agent
 * @returns {string | null}
 */
export const presetOf = (ctx, agent) =>
  ctx.get('permissionPresets') ? (call(ctx, 'permissionPresets.current', agent.session) ?? null) : null;

/** The name of a sandbox mode, and of the permission preset that has it. */
export const FULL_ACCESS = 'danger-full-access';

/**
 * A session whose sandbox cannot be asked about is taken to have the narrowest.
 * @param {Context} ctx
 * @param {any} session
 * @returns {string}
 */
export const sandboxModeOf = (ctx, session) =>
  ifPossible(() => call(ctx, 'sandboxPolicy.resolve', { session }).mode) ?? 'read-only';
