// On a later DSH a reminder can start a session of its own, which would have the default permissions.
// A task's reminder runs only with those of the session that set it, and in that session's directory.
//
// This cannot be left to the addon: the permissions must be in place before the turn's first step.

import { call } from './calling.mjs';
import { load, presetOf } from './context.mjs';
import { listenFirst } from './listening.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Watches } from './watch.mjs' */
/** @typedef {ReturnType<typeof guardReminders>} Reminders */

/**
 * The host names a reminder only in the text of its message.
 * @param {any} message
 * @returns {string[]}
 */
function remindersIn({ source, content }) {
  const text = source?.kind === 'schedule' ? (content?.[0]?.text ?? '') : '';
  return text.startsWith('[SCHEDULE CHANGE]') ? [] : (text.match(/(?<=")schedule-[^"]+/g) ?? []);
}

/**
 * @param {Context} ctx
 * @param {Watches} watches
 */
export function guardReminders(ctx, watches) {
  /**
   * The session that set each task's reminder.
   * @type {Map<string, string>}
   */
  const setters = new Map();
  /**
   * For each session that a task's reminder has reached, the session that set it.
   * @type {Map<string, string>}
   */
  const reached = new Map();

  /**
   * Throws unless the agent may run what that session set.
   * @type {(agent: any, turn: number, setterId: string) => Promise<void>}
   */
  async function confine(agent, turn, setterId) {
    const setter = await load(ctx, setterId);
    const preset = presetOf(ctx, setter);
    // A session that has had other turns is someone else's, and keeps its settings.
    if (preset && turn === 1) call(ctx, 'permissionPresets.set', agent.session, preset);
    if (presetOf(ctx, agent) !== preset) throw new Error('that session has other permissions');
    if (agent.session.header.cwd !== setter.session.header.cwd) throw new Error('that session has another directory');
  }

  /** @type {(step: any, proceed: () => unknown) => Promise<unknown>} */
  async function beforeStep({ agent, messages, turn }, proceed) {
    for (const reminderId of setters.size > 0 ? messages.flatMap(remindersIn) : []) {
      const setterId = setters.get(reminderId);
      if (!setterId || setterId === agent.id || !watches.has(setterId)) continue;
      const refusal = await confine(agent, turn, setterId).then(
        () => null,
        (error) => `a reminder was kept from running in ${agent.id}: ${error.message}`,
      );
      watches.notify(setterId, { reminded: { reminderId, sessionId: agent.id, refusal } });
      if (refusal) return { kind: 'reject' };
      reached.set(agent.id, setterId);
    }
    return proceed();
  }

  return {
    /** @param {{ sessionId: string, id: string }} reminder */
    guard({ sessionId, id }) {
      for (const known of [setters, reached]) {
        for (const [old, setterId] of known) if (!watches.has(setterId)) known.delete(old);
      }
      setters.set(id, sessionId);
    },
    /**
     * Whether a task set that reminder in that session.
     * @type {(sessionId: string, reminderId: string) => boolean}
     */
    wasSetIn: (sessionId, reminderId) => setters.get(reminderId) === sessionId,
    /**
     * Whether a reminder of a task that is still alive has run in that session.
     * @param {string} sessionId
     */
    hasReached: (sessionId) => watches.has(reached.get(sessionId) ?? ''),
    dispose: listenFirst(ctx, 'agent/pre-step', beforeStep),
  };
}
