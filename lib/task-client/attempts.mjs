// What the ledger's attempts mean: how snapshots update them, and how they look to a page.

import { relative } from 'node:path';
import { fingerprint } from './files.mjs';
import { nameOf } from './names.mjs';

/** @typedef {import('./bridge.mjs').Snapshot} Snapshot */
/** @typedef {import('./ledger.mjs').Attempt} Attempt */

// The whole ledger is rewritten at each change, so it must not grow for ever.
const MOST_SETTLED_KEPT = 200;

/** @param {string} status */
export const isSettled = (status) => ['completed', 'cancelled', 'failed'].includes(status);

/** @param {Attempt} attempt */
export const statusOf = ({ snapshot, missing }) => (snapshot && !missing ? snapshot.status : 'unknown');

/**
 * Takes in a snapshot, unless it is another client's or has been hidden.
 * @param {import('./ledger.mjs').Contents} ledger
 * @param {Snapshot} snapshot
 * @param {number} watchingSince When the present run of successful polls began.
 */
export async function absorb(ledger, snapshot, watchingSince) {
  if (snapshot.clientId !== ledger.clientId || ledger.hiddenIds.includes(snapshot.id)) return;
  let attempt = ledger.attempts.find(({ request }) => request.id === snapshot.id);
  if (!attempt) {
    const { id, text, cwd, purpose, characterId, createdAt } = snapshot;
    attempt = { request: { id, text, cwd, purpose, characterId, createdAt } };
    insert(ledger, attempt);
  }
  // A task may go on editing what it has presented, so fingerprints are final only once it has ended.
  const kept = attempt.snapshot && hasEnded(attempt.snapshot) ? attempt.fingerprints : {};
  // Nobody saw the files of a task that ended while the app or DSH was closed; their own times must tell.
  const endedAt = Date.parse(snapshot.endedAt ?? snapshot.updatedAt);
  const notAfter = hasEnded(snapshot) && endedAt < watchingSince ? endedAt : Infinity;
  const fingerprints = { ...kept };
  for (const { artifactId, path } of snapshot.artifacts) {
    if (!(artifactId in fingerprints)) fingerprints[artifactId] = await fingerprint(snapshot.cwd, path, notAfter);
  }
  Object.assign(attempt, { snapshot, missing: false, fingerprints });
  let settled = 0;
  ledger.attempts = ledger.attempts.filter((each) => !isSettled(statusOf(each)) || ++settled <= MOST_SETTLED_KEPT);
}

/**
 * @param {import('./ledger.mjs').Contents} ledger
 * @param {Attempt} attempt
 */
export function insert(ledger, attempt) {
  ledger.attempts.push(attempt);
  ledger.attempts.sort((a, b) => Date.parse(b.request.createdAt) - Date.parse(a.request.createdAt));
}

/**
 * Whether a person must find the task's session in DSH. Titles change, so the newest task's is read again.
 * @param {Attempt} attempt
 * @param {number} position In the ledger, where the newest is first.
 */
export function needsTitle({ snapshot, missing, sessionTitle }, position) {
  if (!snapshot?.sessionId || missing) return false;
  if (['approval', 'unknown'].includes(snapshot.status) || snapshot.questions?.length) return true;
  return isSettled(snapshot.status) && snapshot.answerTruncated && (position === 0 || sessionTitle === undefined);
}

/** @param {Snapshot} snapshot */
function hasEnded({ status }) {
  return isSettled(status) || status === 'unknown';
}

/**
 * @param {Attempt} attempt
 * @param {{ directoryId: string | null, directoryName: string, isCurrent: boolean }} context
 * @returns {import('./types.mjs').Task}
 */
export function describeTask(attempt, { directoryId, directoryName, isCurrent }) {
  const { request, snapshot, missing = false } = attempt;
  const live = isCurrent && !missing ? snapshot : undefined;
  return {
    id: request.id,
    text: request.text,
    purpose: request.purpose,
    characterId: request.characterId,
    directoryId,
    directoryName,
    createdAt: request.createdAt,
    status: statusOf(attempt),
    stale: !isCurrent && !isSettled(statusOf(attempt)),
    resolved: snapshot?.resolved ?? false,
    refusals: (snapshot?.refusals ?? []).map(({ name, cause }) => ({ name, cause })),
    progress: live?.progress ?? '',
    activity: live?.activity ?? null,
    hasQuestion: Boolean(live?.questions?.length),
    answer: snapshot?.answer ?? '',
    answerTruncated: snapshot?.answerTruncated ?? false,
    ...troubleOf(attempt),
    sessionId: snapshot?.sessionId ?? null,
    sessionTitle: attempt.sessionTitle ?? null,
    artifacts: (snapshot?.artifacts ?? []).map(({ artifactId, name, description, path }) => ({
      artifactId,
      name,
      relativePath: relative(snapshot?.cwd ?? request.cwd, path),
      description,
    })),
    dismissible: missing,
  };
}

/** @param {Attempt} attempt */
function troubleOf({ request, snapshot, missing }) {
  if (missing) {
    return { reason: 'missing', error: 'DSH has no record of this task. Check there whether it ran, then dismiss it.' };
  }
  if (!snapshot) return { reason: 'unconfirmed', error: 'DSH has not confirmed this task. It will not be sent again.' };
  return { reason: snapshot.reason ?? null, error: snapshot.error ? withoutPath(snapshot.error, request.cwd) : null };
}

/**
 * @param {string} message
 * @param {string} cwd
 */
export function withoutPath(message, cwd) {
  return message.split(cwd).join(nameOf(cwd));
}
