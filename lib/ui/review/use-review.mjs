// What the page knows of a task's change, and what the person has chosen about it.

import { useEffect, useState } from 'react';
import { ask } from '../shared/door.mjs';
import { POLL_MS, useLastKnown, usePoll } from '../shared/hooks.mjs';
import { useKept } from '../shared/kept.mjs';

/** @import { Detail, Post } from '../shared/types.mjs' */

/** @type {string[]} */
const NO_PATHS = [];

/**
 * Neither reading is polled. Each runs git, and the files must not change while they are being read.
 * @param {Detail} task
 * @param {Post[]} thread
 */
export function useReview(task, thread) {
  const { taskId, hasEnded, checkout } = task;
  const [acts, setActs] = useState(0);
  const [leftOut, setLeftOut] = useKept(`leftOut:${taskId}`, NO_PATHS);

  const hasFiles = hasEnded && Boolean(checkout) && checkout?.state !== 'discarded';
  const readOutline = async () => (hasFiles ? ask('outline', { taskId }) : null);
  const outlineReading = usePoll(readOutline, `${acts} ${hasFiles} ${checkout?.state}`, Infinity);
  const outline = useLastKnown(outlineReading.value);

  const others = thread.filter((post) => post.taskId !== taskId).map((post) => [post.status, post.checkout?.state]);
  const facts = [task.status, checkout, task.check?.verdict, task.review, task.background, others, leftOut];
  const basis = `${acts} ${JSON.stringify(facts)}`;
  const [awaitsRest, setAwaitsRest] = useState(false);
  const reading = usePoll(
    () => ask('buttons', { taskId, choices: { leftOut } }),
    basis,
    awaitsRest ? POLL_MS : Infinity,
  );
  const buttons = useLastKnown(reading.value);
  // Nothing tells the page when a turn that is no task's ends.
  useEffect(() => setAwaitsRest(buttons?.refusal?.obstacle === 'agent-at-work'), [buttons]);
  // The person may have edited their files, or changed branch, in another window.
  useEffect(() => {
    window.addEventListener('focus', reading.refresh);
    return () => window.removeEventListener('focus', reading.refresh);
  }, []);

  return {
    outline: hasFiles ? outline : null,
    outlineFailure: outlineReading.failure,
    buttons,
    buttonsFailure: reading.failure,
    /** The buttons or the files are still those from before the person's last act. */
    isOutdated: [reading, outlineReading].some(({ key }) => !key?.startsWith(`${acts} `)),
    leftOut,
    setLeftOut,
    readAgain: () => setActs((count) => count + 1),
  };
}

/** @typedef {ReturnType<typeof useReview>} Review */
