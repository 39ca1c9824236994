// The part of the host adapter that lets the addon respond to approvals and questions. The GUI
// always gets them too, and whoever responds first wins.

import { randomUUID } from 'node:crypto';
import { answersThatAllowOnce, asksForApproval, isApproved, reasonOf } from './approval-questions.mjs';
import { ifPossible } from './calling.mjs';
import { listenFirst } from './listening.mjs';

/** @import { Context } from './calling.mjs' */
/** @typedef {{ sessionId: string, kind: string, callId?: string | null, allow?: boolean, answers?: object[] | null }} Response */
/**
 * @typedef {object} Offer How the addon can respond to one request.
 * @property {string} kind
 * @property {string | null} callId
 * @property {boolean} [canOnlyReject]
 * @property {(response: Response) => unknown} toResult
 */
/** @typedef {(request: any, next: () => unknown) => Promise<unknown>} Listener */

/** @param {string} message */
const declined = (message) =>
  Promise.reject(Object.assign(new Error(message), { name: 'UserQuestionError', code: 'ASK_CANCELLED' }));

/**
 * @param {Context} ctx
 * @param {import('./watch.mjs').Watches} watches
 */
export function interceptRequests(ctx, watches) {
  /** @type {Set<Offer & { sessionId: string, settle: (response: Response) => void }>} */
  const open = new Set();

  /** @type {(request: any, next: () => unknown, offer: Offer) => Promise<any>} */
  async function firstResponse(request, next, offer) {
    // Aborting this signal afterwards clears the GUI's card, which would otherwise stay there dead.
    const card = new AbortController();
    request.signal = AbortSignal.any([card.signal, request.signal].filter(Boolean));
    const entry = { ...offer, sessionId: request.agent.id, settle: (/** @type {Response} */ _) => {} };
    const ours = new Promise((resolve) => {
      entry.settle = resolve;
    });
    open.add(entry);
    try {
      return await Promise.race([next(), ours.then(offer.toResult).finally(() => setImmediate(() => card.abort()))]);
    } finally {
      open.delete(entry);
    }
  }

  /** @type {Listener} */
  async function onApproval(request, next) {
    if (!watches.has(request.agent?.id)) return next();
    const toResult = (/** @type {Response} */ { allow }) => (allow ? 'allowed-once' : 'rejected');
    return firstResponse(request, next, { kind: 'approval', callId: request.callId ?? null, toResult });
  }

  /** @type {Listener} */
  async function onQuestions(request, next) {
    if (!watches.has(request.agent?.id)) return next();
    if (request.questions.some(asksForApproval)) return onApprovalByQuestion(request, next);
    watches.notify(request.agent.id, { questions: request.questions });
    const toResult = (/** @type {Response} */ { answers }) =>
      answers ? { answers } : declined('Nobody is there to answer. Go on without an answer, or say what you need.');
    return firstResponse(request, next, { kind: 'question', callId: null, toResult });
  }

  /**
   * DSH logs nothing of such an approval, so the addon is told of its start and its end.
   * @type {Listener}
   */
  async function onApprovalByQuestion(request, next) {
    const { agent, questions } = request;
    const id = randomUUID();
    const answers = answersThatAllowOnce(questions);
    const toResult = (/** @type {Response} */ { allow }) => (allow ? { answers } : declined('That was not approved.'));
    const offer = { kind: 'approval', callId: id, canOnlyReject: !answers, toResult };
    watches.notify(agent.id, { askedByQuestion: { id, reason: reasonOf(questions) } });
    let outcome = 'rejected';
    try {
      const result = await firstResponse(request, next, offer);
      if (ifPossible(() => isApproved(questions, result.answers))) outcome = 'allowed-once';
      return result;
    } finally {
      watches.notify(agent.id, { decidedByQuestion: { id, outcome } });
    }
  }

  // The GUI's listener never passes a request on, so ours must come before it.
  const disposers = [
    listenFirst(ctx, 'approval/request', onApproval),
    listenFirst(ctx, 'user-questions/request', onQuestions),
  ];

  return {
    /** @param {Response} response */
    respond(response) {
      const { sessionId, kind, callId = null } = response;
      const entry = [...open].find((e) => e.sessionId === sessionId && e.kind === kind && e.callId === callId);
      if (!entry || (entry.canOnlyReject && response.allow)) return 'gone';
      open.delete(entry);
      entry.settle(response);
      return 'done';
    },
    dispose() {
      for (const dispose of disposers) dispose();
    },
  };
}
