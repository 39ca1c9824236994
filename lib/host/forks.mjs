// A fork inherits its parent's inbox as it stood, and would run a task that was queued there again.
//
// This cannot be left to the addon: a stored fork is loaded and prompted within one tick.

import { call, ifPossible } from './calling.mjs';
import { queued } from './context.mjs';
import { removeFromInbox } from './prompts.mjs';

/** @import { Context } from './calling.mjs' */

/**
 * @param {Context} ctx
 * @param {import('./owners.mjs').Owners} owners
 * @returns {() => void} Removes the guard.
 */
export function guardForks(ctx, { isTasksPrompt }) {
  /** @param {any} agent */
  function dropInheritedTasks({ session, inbox }) {
    try {
      if (!session.inheritedEventCount || !queued(inbox).some(isTasksPrompt)) return;
      const inherited = session.snapshotEvents().slice(0, session.inheritedEventCount);
      const messages = inherited.flatMap((/** @type {any} */ event) => event.data?.inserted ?? []);
      const ids = new Set(messages.filter(isTasksPrompt).map((/** @type {any} */ message) => message.id));
      removeFromInbox(inbox, (message) => ids.has(message.id));
    } catch {
      // A throw from here would keep the session from being created at all.
    }
  }

  ifPossible(() => call(ctx, 'agents.list'))?.forEach(dropInheritedTasks);
  return ctx.on('agent/created', (/** @type {any} */ { agent }) => dropInheritedTasks(agent));
}
