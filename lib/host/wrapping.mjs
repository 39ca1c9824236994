// The five calls of DSH's own that the bridge wraps. None can be left to the addon, because the host
// makes them synchronously or for sessions that are no task's.

import { ifPossible } from './calling.mjs';

/** @import { Context } from './calling.mjs' */

/** A wrapper answers a call with this argument by giving it back. */
const ARE_YOU_THERE = Object.freeze({});

/**
 * It lasts as long as `ctx` does.
 * @param {Context} ctx
 * @param {string} name Such as `subprocess.spawn`.
 * @param {(original: (...args: any[]) => any, ...args: any[]) => unknown} wrapper
 */
export function wrap(ctx, name, wrapper) {
  const [serviceName, method] = name.split('.');
  ctx.inject([serviceName], (/** @type {Context} */ inner) => {
    const service = inner[serviceName];
    if (typeof service[method] !== 'function') return;
    inner.effect(() => {
      /**
       * @this {unknown}
       * @param {unknown[]} args
       */
      service[method] = function (...args) {
        if (args[0] === ARE_YOU_THERE) return ARE_YOU_THERE;
        return wrapper(Object.getPrototypeOf(service)[method].bind(this), ...args);
      };
      return () => delete service[method];
    });
  });
}

/**
 * Whether a call reaches our wrapper. The host's own method would refuse the argument, and do nothing.
 * @param {Context} ctx
 * @param {string} name
 */
export function isWrapped(ctx, name) {
  const [serviceName, method] = name.split('.');
  const reply = ifPossible(() => ctx.get(serviceName)[method](ARE_YOU_THERE));
  if (reply instanceof Promise) reply.catch(() => {});
  return reply === ARE_YOU_THERE;
}
