// What a background host needs of its own process.

import { service } from './context.mjs';

/** @import { Context } from './context.mjs' */

/** How long a background host outlasts the plugin, which may only be reloading. */
const ORPHANED_MS = 10_000;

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
      hasRunningSession: ctx.agents.list().some((/** @type {any} */ agent) => agent.status === 'running'),
      hasOpenWindow: ctx.get('typertGateway')?.hasLiveClient() ?? false,
    }),
    windowUrl: () => service(ctx, 'connection').authenticatedUrl(`http://127.0.0.1:${service(ctx, 'webServer').port}`),
    exit: () => exit(ctx, 0),
  };
}

/**
 * @param {Context} ctx
 * @param {number} code
 */
export function exit(ctx, code) {
  setImmediate(ctx.root.get('appExit') ?? process.exit, code);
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
