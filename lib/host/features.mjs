// Which of the bridge's features work on this DSH.

import { tmpdir } from 'node:os';
import { call, faults, has, lostError, onTheSide } from './calling.mjs';
import { putsListenersFirst } from './listening.mjs';
import { ESSENTIAL, HOST_CALLS } from './surface.mjs';
import { listReminders, loginUrl, modelCatalog } from './versions.mjs';
import { isWrapped } from './wrapping.mjs';

/** @import { Context, Loss } from './calling.mjs' */

/** This feature needs no call, only a listener that comes before DSH's own. */
const APPROVALS = 'approvals';
/** Such a listener can stand in for this feature's call. */
export const TOOL_GUARD = 'tool-guard';
const FEATURES = [...new Set(Object.values(HOST_CALLS).map(({ feature }) => feature)), APPROVALS];
/** A profile without one of these services has no tool that starts such work, and so nothing to stop. */
const OPTIONAL_SERVICES = ['subagents', 'jobs', 'goals', 'schedule'];
const NO_SESSION = 'session-00000000-0000-0000-0000-000000000000';
const TRIAL_MS = 10_000;

/** @param {string} feature */
const callsOf = (feature) => Object.keys(HOST_CALLS).filter((name) => HOST_CALLS[name].feature === feature);

/**
 * @param {Context} ctx
 * @param {string} name
 */
function isMissing(ctx, name) {
  const { unless } = HOST_CALLS[name];
  return !has(ctx, name) && unless !== true && !(unless && has(ctx, unless));
}

/**
 * @param {Context} ctx
 * @param {string[]} names
 */
function causeAmong(ctx, names) {
  const causes = names.map((name) => {
    if (isMissing(ctx, name)) return `this DSH lacks ${name}`;
    const bypassed = HOST_CALLS[name].wraps?.find((guarded) => has(ctx, guarded) && !isWrapped(ctx, guarded));
    return bypassed ? `the bridge's guard on DSH's ${bypassed} has not taken hold` : faults.get(name);
  });
  return causes.filter(Boolean).join('; ') || null;
}

/**
 * @param {Context} ctx
 * @param {string} feature
 */
function causeOfLoss(ctx, feature) {
  if (feature === APPROVALS)
    return putsListenersFirst(ctx) ? null : "this DSH does not put the bridge's listeners first";
  if (feature === TOOL_GUARD && putsListenersFirst(ctx)) return null;
  return causeAmong(ctx, callsOf(feature));
}

/** @param {Context} ctx */
export const missingEssentials = (ctx) => callsOf(ESSENTIAL).filter((name) => isMissing(ctx, name));

/**
 * @param {Context} ctx
 * @param {string[]} features
 * @returns {Loss[]}
 */
export const lossesAmong = (ctx, features) =>
  features.flatMap((feature) => {
    const cause = causeOfLoss(ctx, feature);
    return cause ? [{ feature, cause }] : [];
  });

/**
 * Throws unless the host can enforce whatever these features do.
 * @param {Context} ctx
 * @param {string[]} features
 */
export function requireEnforcement(ctx, features) {
  const isInUse = (/** @type {string} */ service) => !OPTIONAL_SERVICES.includes(service) || ctx.get(service);
  const needed = features.flatMap(callsOf).filter((name) => HOST_CALLS[name].enforces && isInUse(name.split('.')[0]));
  const listening = features.filter((feature) => feature === APPROVALS || feature === TOOL_GUARD);
  const cause = causeAmong(ctx, needed) ?? lossesAmong(ctx, listening)[0]?.cause;
  if (cause) throw lostError(`the task's limits could not be kept, because ${cause}; upgrade the plugin`);
}

/**
 * The calls that can be tried without changing anything or carrying anyone's text.
 * @param {Context} ctx
 * @param {AbortSignal} signal
 * @returns {Record<string, () => unknown>}
 */
function trials(ctx, signal) {
  /** @type {(name: string, ...args: unknown[]) => Record<string, () => unknown>} */
  const trial = (name, ...args) => ({ [name]: () => call(ctx, name, ...args) });
  return {
    ...trial('agents.get', NO_SESSION),
    ...trial('agents.list'),
    ...trial('sessionController.list', {}, signal),
    ...trial('permissionPresets.catalog'),
    ...trial('workspaceRegistry.list'),
    ...trial('workspaceChanges.summary', NO_SESSION, 0),
    ...trial('sandbox.confine', [process.execPath], { mode: 'read-only', workspaceRoot: tmpdir() }, signal),
    ...trial('sandboxPolicy.resolve', {}),
    ...trial('jobs.list', NO_SESSION),
    ...trial('typertGateway.hasLiveClient'),
    'sessionController.modelCatalog': () => modelCatalog(ctx),
    'schedule.list': () => listReminders(ctx, NO_SESSION),
    'connection.authenticatedUrl': () => loginUrl(ctx),
    async 'sessionQuery.observeSession'() {
      try {
        await call(ctx, 'sessionQuery.observeSession', NO_SESSION, { projectionMode: 'none' });
      } catch (error) {
        if (/** @type {any} */ (error).code !== 'SESSION_QUERY_SESSION_NOT_FOUND') throw error;
        faults.delete('sessionQuery.observeSession');
      }
    },
  };
}

/**
 * @param {Context} ctx
 * @param {boolean} triesCalls
 * @param {AbortSignal} signal
 * @param {number} patienceMs
 */
export async function examine(ctx, triesCalls, signal, patienceMs) {
  /** @type {Loss[]} */
  const failed = [];
  const tried = Object.entries(triesCalls ? trials(ctx, signal) : {});
  await Promise.all(tried.map(([name, trial]) => onTheSide(name, failed, trial, Math.min(TRIAL_MS, patienceMs))));
  const losses = [...failed, ...lossesAmong(ctx, FEATURES)];
  return FEATURES.map((feature) => ({ feature, cause: losses.find((it) => it.feature === feature)?.cause ?? null }));
}
