// After a crash, a later DSH offers to resume an interrupted session. In a private copy that would carry on a
// task whose caller has been told that it ended, with none of its budgets or checks. A new prompt is still taken.
//
// This cannot be left to the addon, which no longer watches the session.

import { folderOfCopy } from './git.mjs';
import { listenFirst } from './listening.mjs';

/** @import { Context } from './calling.mjs' */

const ENDED =
  'This session is in a private copy of dsh-rpc, and its task has ended. Ask for a follow-up through dsh-rpc, or write a message here to go on by hand.';

/**
 * Which source a resumption has is unknown, so it is whatever is neither a prompt nor a reminder.
 * @param {any} message
 */
const isNewWork = ({ source, content }) =>
  (source?.kind === 'user' && content?.length > 0) || source?.kind === 'schedule';

/** @param {any} event */
const isInterruption = ({ type, data }) => type === 'turn/end' && data.reason?.kind === 'interrupted';

/** @param {any} session */
function hasOnlyInterruptedWork(session) {
  /** @type {any[]} */
  const events = session.snapshotEvents();
  const last = events.findLast((it) => isInterruption(it) || (it.type === 'user/message' && isNewWork(it.data)));
  return last !== undefined && isInterruption(last);
}

/**
 * @param {Context} ctx
 * @returns {() => void} Removes the guard.
 */
export function guardResumptions(ctx) {
  return listenFirst(ctx, 'agent/pre-step', async ({ agent, messages }, proceed) => {
    const { header } = agent.session;
    const isInQuestion = header.origin !== 'subagent' && folderOfCopy(header.cwd) && !messages.some(isNewWork);
    // An error ends the turn, and is shown to the person. A rejection would give them no reason.
    if (isInQuestion && hasOnlyInterruptedWork(agent.session)) throw new Error(ENDED);
    return proceed();
  });
}
