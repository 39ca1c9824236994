// What a background host needs of its own process.

import { call, ifPossible } from './calling.mjs';
import { loginUrl, rootOf } from './versions.mjs';

/** @import { Context } from './calling.mjs' */

/** How long a background host outlasts the plugin, which may only be reloading. */
const ORPHANED_MS = 10_000;
/** DSH gives its plugins 5 s to stop. If it is still there long after that, it is not going to exit. */
const LONGEST_EXIT_MS = 30_000;

/** A client started this host, and nobody is there to end it. */
export const isBackground = process.env.DSH_RPC_BACKGROUND === '1';

/** @type {NodeJS.Timeout | undefined} */
let orphaned;

/**
 * @param {Context} ctx
 * @returns {Record<string, () => unknown>}
 */
export function processCalls(ctx) {
  return {
    activity: () => ({
      hasRunningSession: call(ctx, 'agents.list').some((/** @type {any} */ agent) => agent.status === 'running'),
      hasOpenWindow: ifPossible(() => call(ctx, 'typertGateway.hasLiveClient')) ?? false,
    }),
    windowUrl: () => loginUrl(ctx),
    exit: () => exit(ctx, 0),
  };
}

/**
 * @param {Context} ctx
 * @param {number} code
 */
export function exit(ctx, code) {
  setImmediate(ifPossible(() => rootOf(ctx).get('appExit')) ?? process.exit, code);
  setTimeout(process.exit, LONGEST_EXIT_MS, code).unref();
}

/**
 * Only the plugin ends a background host, so one that has lost it must not stay for ever.
 * @param {Context} ctx
 */
export function exitOnceOrphaned(ctx) {
  clearTimeout(orphaned);
  ctx.effect(() => () => {
    orphaned = setTimeout(exit, ORPHANED_MS, ctx, 0).unref();
  });
}
