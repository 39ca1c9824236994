// Tells a task's work from a person's, for the decisions that cannot wait for the addon's fuller account.

import { agentOf } from './context.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Reminders } from './reminders.mjs' */
/** @import { Watches } from './watch.mjs' */
/** @typedef {ReturnType<typeof followOwners>} Owners */

const TASK_PREFIX = 'rpc-';
const MOST_REMEMBERED = 1000;

/** @type {(ids: Set<string>, id: string) => void} */
function remember(ids, id) {
  ids.add(id);
  if (ids.size > MOST_REMEMBERED) ids.delete(ids.values().next().value ?? '');
}

/**
 * @param {Context} ctx
 * @param {Watches} watches
 * @param {Reminders} reminders
 */
export function followOwners(ctx, watches, reminders) {
  /**
   * The request ids of protocol 2's tasks, which look like the GUI's.
   * @type {Set<string>}
   */
  const unmarkedTasks = new Set();
  /**
   * The ids of the messages that a person has been seen to send. One from before a reload is not taken for theirs.
   * @type {Set<string>}
   */
  const personsMessages = new Set();

  /** @type {(message: any) => boolean} */
  const isTasksPrompt = ({ source }) => source.rpcId?.startsWith(TASK_PREFIX) || unmarkedTasks.has(source.rpcId);

  /** @type {(session: unknown, event: any) => void} */
  function noteEvent(_, { type, data }) {
    if (type !== 'agent/inbox/spliced' || !Array.isArray(data?.inserted)) return;
    for (const message of data.inserted) {
      // A subagent's brief has the source `user` too, but no request id.
      const isPrompt = message?.source?.kind === 'user' && message.source.rpcId;
      if (isPrompt && !isTasksPrompt(message)) remember(personsMessages, message.id);
    }
  }

  /** @param {any} session */
  function isPersonsTurn(session) {
    /** @type {any[]} */
    const events = session.snapshotEvents();
    const turn = events.slice(events.findLastIndex(({ type }) => type === 'turn/start'));
    const prompts = turn.filter(({ type, data }) => type === 'user/message' && data.source?.kind === 'user');
    return prompts.length > 0 && prompts.every(({ data }) => personsMessages.has(data.id));
  }

  /**
   * A session is watched for as long as a task has work in it. The watch on a new one begins a moment late.
   * @type {(agent: any) => boolean}
   */
  function worksForATask({ id, session }) {
    if (watches.has(id) || reminders.hasReached(id)) return !isPersonsTurn(session);
    const parent = session.header.origin === 'subagent' && agentOf(ctx, session.header.parentSession);
    return parent ? worksForATask(parent) : false;
  }

  return {
    isTasksPrompt,
    worksForATask,
    /** @param {string} requestId */
    noteHandover(requestId) {
      if (!requestId.startsWith(TASK_PREFIX)) remember(unmarkedTasks, requestId);
    },
    dispose: ctx.on('session/event', noteEvent),
  };
}
