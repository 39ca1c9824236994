// Puts a listener ahead of DSH's own. A later DSH changes the options of `ctx.on`, so the order is tried, not assumed.

import { ifPossible } from './calling.mjs';

/** @import { Context } from './calling.mjs' */

const TRIAL_EVENT = 'dsh-rpc/listener-order';

/** @type {WeakMap<object, boolean>} */
const trials = new WeakMap();

/**
 * Adds the listener in any case, and at the front if this DSH can.
 * @param {Context} ctx
 * @param {string} name
 * @param {(...args: any[]) => unknown} listener
 * @returns {() => void} Removes it.
 */
export function listenFirst(ctx, name, listener) {
  try {
    return ctx.on(name, listener, { prepend: true });
  } catch {
    return ctx.on(name, listener);
  }
}

/** @param {Context} ctx */
function tryTheOrder(ctx) {
  /** @type {string[]} */
  const heard = [];
  const disposers = [
    ctx.on(TRIAL_EVENT, () => void heard.push('earlier')),
    listenFirst(ctx, TRIAL_EVENT, () => void heard.push('ours')),
  ];
  try {
    ctx.emit(TRIAL_EVENT);
  } finally {
    for (const dispose of disposers) dispose();
  }
  return heard[0] === 'ours';
}

/**
 * Whether `listenFirst` does what it says on this DSH.
 * @param {Context} ctx
 */
export function putsListenersFirst(ctx) {
  if (!trials.has(ctx)) trials.set(ctx, ifPossible(() => tryTheOrder(ctx)) ?? false);
  return trials.get(ctx) === true;
}
