// State that outlasts a look at another page of DSH's, and a reload. It ends with the browser's tab.

import { useSyncExternalStore } from 'react';

const PREFIX = 'dsh-rpc:';

/** @type {Map<string, any>} */
const values = new Map();
/** @type {Set<() => void>} */
const listeners = new Set();

/**
 * @template T
 * @param {string} name
 * @param {T} initial
 * @returns {T}
 */
export function kept(name, initial) {
  if (!values.has(name)) values.set(name, stored(name));
  return values.get(name) ?? initial;
}

/** @param {string} name */
function stored(name) {
  try {
    return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? 'null');
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function keep(name, value) {
  values.set(name, value);
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // The storage is full or forbidden, which costs only the place after a reload.
  }
  for (const listener of listeners) listener();
}

/** @param {() => void} listener */
function subscribe(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/**
 * @template T
 * @param {string} name
 * @param {T} initial It must be the same value at each call.
 * @returns {[T, (value: T) => void]}
 */
export function useKept(name, initial) {
  return [useSyncExternalStore(subscribe, () => kept(name, initial)), (value) => keep(name, value)];
}
