// One poll for the badge, the toast and every mark, which runs while any of them is shown.

import { useEffect, useSyncExternalStore } from 'react';
import { ask } from './shared/door.mjs';
import { poll } from './shared/hooks.mjs';

/** @import { Row, Senders } from './shared/types.mjs' */

const SESSIONS_PER_CALL = 200;

/** @type {{ waiting: Row[], senders: Senders }} */
let state = { waiting: [], senders: {} };
/** @type {Set<() => void>} */
const listeners = new Set();
/** The sessions that have a place for a mark, and whether the bridge has been asked about each. */
const sessions = /** @type {Map<string, boolean>} */ (new Map());
let stop = () => {};

async function read() {
  const sessionIds = [...sessions].flatMap(([id, isAsked]) => (isAsked ? [] : id)).slice(0, SESSIONS_PER_CALL);
  const older = sessionIds.length > 0 ? await ask('senders', { sessionIds }) : {};
  const { waiting, senders } = await ask('watch');
  return { waiting, senders: { ...older, ...senders }, sessionIds };
}

function start() {
  stop = poll(read, ({ value }) => {
    // Tasks may come and go unseen during an outage, so every session is asked about again.
    for (const id of value?.sessionIds ?? sessions.keys()) sessions.set(id, Boolean(value));
    state = { waiting: value?.waiting ?? [], senders: { ...state.senders, ...value?.senders } };
    for (const listener of listeners) listener();
  });
}

/** @param {() => void} listener */
function subscribe(listener) {
  if (listeners.size === 0) start();
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) stop();
  };
}

export const useWaiting = () => useSyncExternalStore(subscribe, () => state.waiting);

/**
 * Who sent the session's latest task: null if it gave no name, and undefined if there is no task.
 * @param {string} sessionId
 * @returns {string | null | undefined}
 */
export function useSender(sessionId) {
  useEffect(() => {
    if (sessionId && !sessions.has(sessionId)) sessions.set(sessionId, false);
  }, [sessionId]);
  return useSyncExternalStore(subscribe, () => state.senders[sessionId]);
}
