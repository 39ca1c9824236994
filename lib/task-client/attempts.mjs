// What the ledger's attempts mean: how snapshots update them, and how they look to a page.

import { fingerprint, nameOf } from './files.mjs';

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
 * @param {number} watchingSince When this client was opened.
 */
export async function absorb(ledger, snapshot, watchingSince) {
  if (snapshot.clientId !== ledger.clientId || ledger.hiddenIds.includes(snapshot.id)) return;
  let attempt = ledger.attempts.find(({ request }) => request.id === snapshot.id);
  if (!attempt) {
    const { id, text, cwd, purpose, characterId, createdAt } = snapshot;
    attempt = { request: { id, text, cwd, purpose, characterId, createdAt } };
    ledger.attempts.push(attempt);
    ledger.attempts.sort((a, b) => Date.parse(b.request.createdAt) - Date.parse(a.request.createdAt));
  }
  // A task may go on editing what it has presented, so fingerprints are final only once it has ended.
  const kept = attempt.snapshot && hasEnded(attempt.snapshot) ? attempt.fingerprints : {};
  // Nobody saw the files of a task that ended while the app was closed; their own times must tell.
  const updatedAt = Date.parse(snapshot.updatedAt);
  const notAfter = hasEnded(snapshot) && updatedAt < watchingSince ? updatedAt : Infinity;
  const fingerprints = { ...kept };
  for (const { artifactId, path } of snapshot.artifacts) {
    if (!(artifactId in fingerprints)) fingerprints[artifactId] = await fingerprint(snapshot.cwd, path, notAfter);
  }
  Object.assign(attempt, { snapshot, missing: false, fingerprints });
  let settled = 0;
  ledger.attempts = ledger.attempts.filter((each) => !isSettled(statusOf(each)) || ++settled <= MOST_SETTLED_KEPT);
}

/** @param {Snapshot} snapshot */
function hasEnded({ status }) {
  return isSettled(status) || status === 'unknown';
}

/**
 * @param {Attempt} attempt
 * @returns {import('./types.mjs').Task}
 */
export function describeTask(attempt) {
  const { request, snapshot, missing = false } = attempt;
  return {
    id: request.id,
    text: request.text,
    purpose: request.purpose,
    characterId: request.characterId,
    directoryName: nameOf(request.cwd),
    createdAt: request.createdAt,
    status: statusOf(attempt),
    progress: missing ? '' : (snapshot?.progress ?? ''),
    answer: snapshot?.answer ?? '',
    answerTruncated: snapshot?.answerTruncated ?? false,
    error: errorOf(attempt),
    sessionId: snapshot?.sessionId ?? null,
    artifacts: (snapshot?.artifacts ?? []).map(({ artifactId, name, description }) => ({
      artifactId,
      name,
      description,
    })),
    dismissible: missing,
  };
}

/** @param {Attempt} attempt */
function errorOf({ request, snapshot, missing }) {
  if (missing) return 'The bridge has no record of this task. Check in DSH whether it ran, then dismiss it.';
  if (!snapshot) return 'The bridge has not confirmed this task. It will not be sent again.';
  return snapshot.error ? withoutPath(snapshot.error, request.cwd) : null;
}

/**
 * @param {string} message
 * @param {string} cwd
 */
export function withoutPath(message, cwd) {
  return message.split(cwd).join(nameOf(cwd));
}
