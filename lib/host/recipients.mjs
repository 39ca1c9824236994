// A later DSH lets an agent address a subagent by a path of names, such as `agent-1/tests`. The addon
// follows sessions by id, so each such call is passed on with the id of its recipient.

import { ifPossible } from './calling.mjs';
import { agentOf } from './context.mjs';

/** @import { Context } from './calling.mjs' */

const MOST_REMEMBERED = 10_000;

/** @param {Context} ctx */
export function nameRecipients(ctx) {
  /**
   * Each subagent's id by its parent's id and its name. A subagent's own log is at hand only while it runs.
   * @type {Map<string, string>}
   */
  const ids = new Map();

  /** @type {(sessionId: string, event: any) => void} */
  function note(sessionId, { type, data }) {
    if (type !== 'subagent/catalog' || !data?.name) return;
    ids.set(`${sessionId}/${data.name}`, data.childId);
    if (ids.size > MOST_REMEMBERED) ids.delete(ids.keys().next().value ?? '');
  }

  /** @type {(parentId: string, name: string) => string | undefined} */
  function childOf(parentId, name) {
    if (!ids.has(`${parentId}/${name}`)) {
      for (const event of agentOf(ctx, parentId)?.session.snapshotEvents() ?? []) note(parentId, event);
    }
    return ids.get(`${parentId}/${name}`);
  }

  /**
   * A path may begin at the sender or at any agent above it.
   * @type {(senderId: string, path: string) => { id: string, isChild: boolean } | undefined}
   */
  function resolve(senderId, path) {
    if (/[0-9a-f]{8}-[0-9a-f]{4}-/.test(path)) return { id: path, isChild: true };
    for (let start = senderId; start; start = agentOf(ctx, start)?.session.header.parentSession) {
      let [parent, id] = ['', start];
      for (const name of path.split('/')) [parent, id] = [id, (id && childOf(id, name)) || ''];
      if (id) return { id, isChild: parent === senderId };
    }
    return undefined;
  }

  return {
    note,
    /** @type {(sessionId: string, event: any) => unknown} */
    withRecipient(sessionId, event) {
      const { data } = event;
      if (data?.name !== 'send_message' || !data.arguments) return event;
      const recipient = ifPossible(() => {
        const { agent } = typeof data.arguments === 'string' ? JSON.parse(data.arguments) : data.arguments;
        return agent && resolve(sessionId, agent);
      });
      return recipient ? { ...event, data: { ...data, recipient } } : event;
    },
  };
}

/** @typedef {ReturnType<typeof nameRecipients>} Recipients */
