// The part of the host adapter that lets the addon respond to approvals and questions. The GUI
// always gets them too, and whoever responds first wins.

/** @import { Context } from './calling.mjs' */
/** @typedef {{ sessionId: string, kind: string, callId?: string | null, allow?: boolean, answers?: object[] | null }} Response */

const declined = () =>
  Object.assign(new Error('Nobody is there to answer. Go on without an answer, or say what you need.'), {
    name: 'UserQuestionError',
    code: 'ASK_CANCELLED',
  });

/**
 * @param {Context} ctx
 * @param {import('./watch.mjs').Watches} watches
 */
export function interceptRequests(ctx, watches) {
  /** @type {Set<{ sessionId: string, kind: string, callId: string | null, settle: (response: Response) => void }>} */
  const open = new Set();

  /**
   * @param {string} kind
   * @param {(response: Response) => unknown} toResult
   */
  const listener = (kind, toResult) => async (/** @type {any} */ request, /** @type {() => unknown} */ next) => {
    const sessionId = request.agent?.id;
    if (!watches.has(sessionId)) return next();
    // Aborting this signal afterwards clears the GUI's card, which would otherwise stay there dead.
    const card = new AbortController();
    request.signal = AbortSignal.any([card.signal, request.signal].filter(Boolean));
    const callId = kind === 'approval' ? (request.callId ?? null) : null;
    const entry = { sessionId, kind, callId, settle: (/** @type {Response} */ _) => {} };
    const ours = new Promise((resolve) => {
      entry.settle = resolve;
    });
    open.add(entry);
    if (kind === 'question') watches.notify(sessionId, { questions: request.questions });
    try {
      return await Promise.race([next(), ours.then(toResult).finally(() => setImmediate(() => card.abort()))]);
    } finally {
      open.delete(entry);
    }
  };

  const approve = listener('approval', ({ allow }) => (allow ? 'allowed-once' : 'rejected'));
  const answer = listener('question', ({ answers }) => (answers ? { answers } : Promise.reject(declined())));
  // Without `prepend`, the GUI's listener comes first and never passes a request on.
  const disposers = [
    ctx.on('approval/request', approve, { prepend: true }),
    ctx.on('user-questions/request', answer, { prepend: true }),
  ];

  return {
    /** @param {Response} response */
    respond(response) {
      const { sessionId, kind, callId = null } = response;
      const entry = [...open].find((e) => e.sessionId === sessionId && e.kind === kind && e.callId === callId);
      if (!entry) return 'gone';
      open.delete(entry);
      entry.settle(response);
      return 'done';
    },
    dispose() {
      for (const dispose of disposers) dispose();
    },
  };
}
