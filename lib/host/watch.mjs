// The part of the host adapter that listens: it passes on what happens in watched sessions.

import { call, ifPossible } from './calling.mjs';
import { listenFirst } from './listening.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Guard } from './context.mjs' */
/** @typedef {ReturnType<typeof watchSessions>} Watches */

/** The events that change whose turn it is. */
const OWNERSHIP_EVENTS = new Set(['turn/start', 'turn/end', 'agent/inbox/spliced']);

/** @param {any} agent A subagent is loaded only for as long as it runs. */
const idIfSubagent = ({ id, session }) => (session.header.origin === 'subagent' ? [id] : []);

/**
 * @param {Context} ctx
 * @param {import('./recipients.mjs').Recipients} recipients
 * @param {(sessionId: string, notices: string) => void} deliver
 */
export function watchSessions(ctx, recipients, deliver) {
  /** @type {Map<string, { watchers: number, ownershipSeq: number }>} */
  const watched = new Map();
  /** @type {Set<string>} */
  const runningSubagents = new Set(ifPossible(() => call(ctx, 'agents.list').flatMap(idIfSubagent)));
  /** @type {{ sessionId: string, notices: unknown[] }[]} */
  let batches = [];
  let awaitsPolicy = false;

  function flush() {
    awaitsPolicy = false;
    const ready = batches;
    batches = [];
    for (const { sessionId, notices } of ready) {
      try {
        deliver(sessionId, JSON.stringify(notices));
      } catch {
        // The addon sees the gap and reads the log. A throw from a microtask would end the host.
      }
    }
  }

  /**
   * Notices go out once per tick, so that a discard and its reinsertion arrive together.
   * @param {string} sessionId
   * @param {unknown} notice
   */
  function notify(sessionId, notice) {
    if (!watched.has(sessionId)) return;
    if (batches.length === 0) queueMicrotask(() => awaitsPolicy || flush());
    const last = batches.at(-1);
    if (last?.sessionId === sessionId) last.notices.push(notice);
    else batches.push({ sessionId, notices: [notice] });
  }

  /** @type {Record<string, (...args: any[]) => void>} */
  const listeners = {
    'session/event'(session, event) {
      recipients.note(session.id, event);
      const watch = watched.get(session.id);
      if (!watch) return;
      if (OWNERSHIP_EVENTS.has(event.type)) watch.ownershipSeq = event.seq;
      if (event.type === 'approval/asked') {
        // The host's own policy may decide it a few microtasks later. It was then never pending.
        awaitsPolicy = true;
        setImmediate(flush);
      }
      notify(session.id, { event: recipients.withRecipient(session.id, event) });
      // A caller is waiting for this one, and the host's other listeners take a millisecond over it.
      if (event.type === 'turn/end') flush();
    },
    'agent/assistant-stream': ({ agent, frame }) => notify(agent.id, { delta: frame }),
    'agent/disposed': ({ agent }) => notify(agent.id, 'disposed'),
    'subagent/start': ({ id }) => void runningSubagents.add(id),
    'subagent/end'({ id }) {
      runningSubagents.delete(id);
      notify(id, 'subagentStopped');
    },
  };
  const disposers = Object.entries(listeners).map(([name, listener]) => listenFirst(ctx, name, listener));

  return {
    flush,
    notify,
    /** @param {string} sessionId */
    open(sessionId) {
      const watch = watched.get(sessionId) ?? { watchers: 0, ownershipSeq: -1 };
      watch.watchers += 1;
      watched.set(sessionId, watch);
    },
    /** @param {string} sessionId */
    close(sessionId) {
      const watch = watched.get(sessionId);
      if (watch && --watch.watchers === 0) watched.delete(sessionId);
    },
    has: (/** @type {string} */ sessionId) => watched.has(sessionId),
    isRunningSubagent: (/** @type {string} */ sessionId) => runningSubagents.has(sessionId),
    isStale: (/** @type {Guard} */ { sessionId, seen }) => (watched.get(sessionId)?.ownershipSeq ?? Infinity) > seen,
    dispose() {
      for (const dispose of disposers) dispose();
      watched.clear();
    },
  };
}
