// What the page knows of a task's change, and what the person has chosen about it.

import { useEffect, useState } from 'react';
import { ask } from '../shared/door.mjs';
import { POLL_MS, useLastKnown, usePoll } from '../shared/hooks.mjs';
import { keep, useKept } from '../shared/kept.mjs';
import { openTask } from '../tasks/place.mjs';

/** @import { Detail, Post } from '../shared/types.mjs' */

/** @type {string[]} */
const NO_PATHS = [];

/**
 * The files and the buttons are read again after each act, and are not polled: each runs git, and the files
 * must not change while they are being read.
 * @param {Detail} task
 * @param {Post[]} thread
 */
export function useReview(task, thread) {
  const [acts, setActs] = useState(0);
  const [leftOut, setLeftOut] = useKept(`leftOut:${task.taskId}`, NO_PATHS);
  const files = useOutline(task, acts);
  const offer = useButtons(task, thread, leftOut, acts);
  return {
    outline: files.outline,
    outlineFailure: files.failure,
    /** The change is no longer the one that the person first saw. */
    hasChanged: files.hasChanged,
    buttons: offer.buttons,
    buttonsFailure: offer.failure,
    /** The buttons or the files are still those from before the person's last act. */
    isOutdated: [files, offer].some(({ key }) => !key?.startsWith(`${acts} `)),
    leftOut,
    setLeftOut,
    readAgain: () => setActs((count) => count + 1),
    /** For an act after which the person knows that the change is another. */
    expectAChange: files.expectAChange,
    /** Opens a task that goes on from this one. What was left out stays so. */
    goOnTo(/** @type {string} */ taskId) {
      keep(`leftOut:${taskId}`, leftOut);
      openTask(taskId);
    },
  };
}

/**
 * @param {Detail} task
 * @param {number} acts
 */
function useOutline({ taskId, hasEnded, checkout }, acts) {
  const hasFiles = hasEnded && Boolean(checkout) && checkout?.state !== 'discarded';
  const wanted = `${acts} ${hasFiles} ${checkout?.state}`;
  const read = async (/** @type {AbortSignal} */ signal) => (hasFiles ? ask('outline', { taskId }, signal) : null);
  const { value, failure, key } = usePoll(read, wanted, Infinity);
  const outline = useLastKnown(value);

  // What counts as seen is the first reading from that many acts on.
  const [seen, setSeen] = useState({ snapshot: '', fromAct: 0 });
  const snapshot = key === wanted && checkout?.state === 'open' && value?.files.length ? value.snapshot : '';
  if (snapshot && !seen.snapshot && acts >= seen.fromAct) setSeen({ ...seen, snapshot });
  return {
    outline: hasFiles ? outline : null,
    failure,
    key,
    hasChanged: Boolean(snapshot && seen.snapshot) && snapshot !== seen.snapshot,
    expectAChange: () => setSeen({ snapshot: '', fromAct: acts + 1 }),
  };
}

/**
 * @param {Detail} task
 * @param {Post[]} thread
 * @param {string[]} leftOut
 * @param {number} acts
 */
function useButtons({ taskId, status, checkout, check, review, background }, thread, leftOut, acts) {
  const others = thread.filter((post) => post.taskId !== taskId).map((post) => [post.status, post.checkout?.state]);
  const facts = JSON.stringify([status, checkout, check?.verdict, review, background, others, leftOut]);
  const [awaitsRest, setAwaitsRest] = useState(false);
  const read = (/** @type {AbortSignal} */ signal) => ask('buttons', { taskId, choices: { leftOut } }, signal);
  const { value, failure, key, refresh } = usePoll(read, `${acts} ${facts}`, awaitsRest ? POLL_MS : Infinity);
  const buttons = useLastKnown(value);
  // Nothing tells the page when a turn that is no task's ends.
  useEffect(() => setAwaitsRest(buttons?.refusal?.obstacle === 'agent-at-work'), [buttons]);
  // The person may have edited their files, or changed branch, in another window.
  useEffect(() => {
    window.addEventListener('focus', refresh);
    return () => window.removeEventListener('focus', refresh);
  }, []);
  return { buttons, failure, key };
}

/** @typedef {ReturnType<typeof useReview>} Review */
