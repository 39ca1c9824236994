// The one way in which the adapter calls a service of DSH's, so that every failure has a name.

import { setTimeout as delay } from 'node:timers/promises';
import { fits } from './shapes.mjs';
import { HOST_CALLS } from './surface.mjs';

/** @typedef {any} Context DSH's plugin context. The host ships no types for plugins to check against. */
/** @typedef {{ feature: string, cause: string }} Loss */

/** For a call that the work in hand can do without. Each of them only reads the host's memory. */
const SIDE_CALL_MS = 2000;

/**
 * How each call last went wrong, until it next works. These are shown in reports, so none quotes the
 * host's own message, which might quote a prompt.
 * @type {Map<string, string>}
 */
export const faults = new Map();

/** @param {string} message */
export const lostError = (message) => Object.assign(new Error(message), { code: 'host/call-lost' });

/**
 * @param {Context} ctx
 * @param {string} name Such as `schedule.list`.
 */
export function has(ctx, name) {
  const [service, method] = name.split('.');
  return typeof ctx.get(service)?.[method] === 'function';
}

/**
 * Makes a call that `surface.mjs` lists, and checks its reply.
 * @param {Context} ctx
 * @param {string} name
 * @param {unknown[]} args
 * @returns {any}
 */
export function call(ctx, name, ...args) {
  const [serviceName, method] = name.split('.');
  const service = ctx.get(serviceName);
  if (typeof service?.[method] !== 'function') throw lostError(`this DSH lacks ${name}`);
  const { gives, promises } = HOST_CALLS[name];
  let reply;
  try {
    reply = service[method](...args);
  } catch (error) {
    throw named(name, error);
  }
  if (promises) {
    return Promise.resolve(reply).then(
      (value) => checked(name, value, fits(value, promises)),
      (error) => Promise.reject(named(name, error)),
    );
  }
  // Nobody would await this promise, and an unhandled rejection ends the host.
  if (reply instanceof Promise) reply.catch(() => {});
  return checked(name, reply, !(reply instanceof Promise) && fits(reply, gives));
}

/**
 * @param {string} name
 * @param {unknown} reply
 * @param {boolean} isAsExpected
 */
function checked(name, reply, isAsExpected) {
  if (isAsExpected) {
    faults.delete(name);
    return reply;
  }
  const cause = `DSH's ${name} answered in a form that the bridge does not know`;
  faults.set(name, cause);
  throw lostError(cause);
}

/**
 * An error with a code is the host's considered answer, and stays as it is.
 * @param {string} name
 * @param {any} error
 */
function named(name, error) {
  if (typeof error?.code === 'string') return error;
  if (error instanceof TypeError) faults.set(name, `DSH's ${name} threw a TypeError`);
  return new Error(`DSH's ${name} failed: ${error?.message ?? error}`, { cause: error });
}

/**
 * Gives what `read` does, or `undefined` if it throws.
 * @template T
 * @param {() => T} read
 */
export function ifPossible(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/**
 * Does something that the work in hand can do without. If it fails or is slow, that goes into `losses`.
 * @template T
 * @param {string} name The call that `work` rests on.
 * @param {Loss[]} losses
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T | undefined>}
 */
export async function onTheSide(name, losses, work, patienceMs = SIDE_CALL_MS) {
  const done = new AbortController();
  const tooLate = delay(patienceMs, null, { signal: done.signal }).then(() => {
    throw lostError(`DSH did not answer ${name} within ${patienceMs / 1000} s`);
  });
  try {
    return await Promise.race([tooLate, (async () => work())()]);
  } catch (error) {
    losses.push({ feature: HOST_CALLS[name].feature, cause: /** @type {Error} */ (error).message });
    return undefined;
  } finally {
    done.abort();
  }
}
