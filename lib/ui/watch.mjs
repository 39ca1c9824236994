// One poll for the badge, the toast and every mark, which runs while any of them is shown.

import { useEffect, useSyncExternalStore } from 'react';
import { ask } from './shared/door.mjs';
import { poll } from './shared/hooks.mjs';

/** @import { Row, Senders } from './shared/types.mjs' */

const SESSIONS_PER_CALL = 200;

/** Stands for every session, in `useInView`. */
export const ALL_SESSIONS = '*';

/** @type {{ waiting: Row[], senders: Senders, inView: string[], failedToStart: boolean }} */
let state = { waiting: [], senders: {}, inView: [], failedToStart: false };
/** @type {Set<() => void>} */
const listeners = new Set();
/** The sessions that have a place for a mark, and whether the bridge has been asked about each. */
const sessions = /** @type {Map<string, boolean>} */ (new Map());
let stop = () => {};

/** @param {Partial<typeof state>} changes */
function update(changes) {
  state = { ...state, ...changes };
  for (const listener of listeners) listener();
}

async function read() {
  const sessionIds = [...sessions].flatMap(([id, isAsked]) => (isAsked ? [] : id)).slice(0, SESSIONS_PER_CALL);
  const older = sessionIds.length > 0 ? await ask('senders', { sessionIds }) : {};
  const { waiting, senders } = await ask('watch');
  return { waiting, senders: { ...older, ...senders }, sessionIds };
}

function start() {
  stop = poll(read, ({ value, failure }) => {
    // Tasks may come and go unseen during an outage, so every session is asked about again.
    for (const id of value?.sessionIds ?? sessions.keys()) sessions.set(id, Boolean(value));
    update({
      waiting: value?.waiting ?? [],
      senders: { ...state.senders, ...value?.senders },
      failedToStart: Boolean(failure?.startFailure),
    });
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
export const useFailedToStart = () => useSyncExternalStore(subscribe, () => state.failedToStart);

/** The waiting tasks that the person does not already have before them. */
export function useWaitingOutOfView() {
  const { waiting, inView } = useSyncExternalStore(subscribe, () => state);
  return inView.includes(ALL_SESSIONS) ? [] : waiting.filter(({ sessionId }) => !inView.includes(sessionId ?? ''));
}

/**
 * Says that the caller shows what this session waits for, so that no toast has to.
 * @param {string | null | undefined} sessionId
 */
export function useInView(sessionId) {
  useEffect(() => {
    if (!sessionId) return;
    update({ inView: [...state.inView, sessionId] });
    return () => update({ inView: state.inView.toSpliced(state.inView.indexOf(sessionId), 1) });
  }, [sessionId]);
}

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
