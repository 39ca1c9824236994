// A fork inherits its parent's inbox as it stood, and would run a task that was queued there again.
//
// This cannot be left to the addon: a stored fork is loaded and prompted within one tick.

import { call, ifPossible } from './calling.mjs';
import { queued } from './context.mjs';
import { removeFromInbox } from './prompts.mjs';

/** @import { Context } from './calling.mjs' */

const TASK_PREFIX = 'rpc-';
const MOST_REMEMBERED = 1000;

/** @param {Context} ctx */
export function guardForks(ctx) {
  /** The ids of protocol 2's tasks, which look like the GUI's. */
  const unmarked = new Set();

  /** @param {any} agent */
  function dropInheritedTasks({ session, inbox }) {
    /** @param {any} message */
    const isTask = ({ source }) => source.rpcId?.startsWith(TASK_PREFIX) || unmarked.has(source.rpcId);
    try {
      if (!session.inheritedEventCount || !queued(inbox).some(isTask)) return;
      const inherited = session.snapshotEvents().slice(0, session.inheritedEventCount);
      const messages = inherited.flatMap((/** @type {any} */ event) => event.data?.inserted ?? []);
      const ids = new Set(messages.filter(isTask).map((/** @type {any} */ message) => message.id));
      removeFromInbox(inbox, (message) => ids.has(message.id));
    } catch {
      // A throw from here would keep the session from being created at all.
    }
  }

  ifPossible(() => call(ctx, 'agents.list'))?.forEach(dropInheritedTasks);
  return {
    /** @param {string} requestId */
    remember(requestId) {
      if (!requestId.startsWith(TASK_PREFIX)) unmarked.add(requestId);
      if (unmarked.size > MOST_REMEMBERED) unmarked.delete(unmarked.values().next().value);
    },
    dispose: ctx.on('agent/created', (/** @type {any} */ { agent }) => dropInheritedTasks(agent)),
  };
}
