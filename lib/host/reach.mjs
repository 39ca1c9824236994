// The tools with which a task could reach past its sandbox. They run inside DSH, and ask for no approval.

import { FULL_ACCESS, sandboxModeOf } from './context.mjs';
import { folderOfCopy } from './git.mjs';
import { putsListenersFirst } from './listening.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Owners } from './owners.mjs' */
/** @import { Reminders } from './reminders.mjs' */
/** @import { Execution, Rule } from './tool-guard.mjs' */

const REMINDER_EDITS = ['schedule_edit', 'schedule_update', 'schedule_delete'];

/**
 * @param {Context} ctx
 * @param {Owners} owners
 * @param {Reminders} reminders
 * @returns {Rule}
 */
export function keepTasksInReach(ctx, owners, reminders) {
  /**
   * What the call would do that a sandboxed task may not.
   * @param {Execution} execution
   */
  function reachOf({ name, arguments: args, agent }) {
    if (name === 'cua' || name.startsWith('cua_')) return 'drive the desktop';
    if (name.startsWith('user_terminal_')) return "use the user's terminals";
    if (name === 'session_send_message') return 'steer another session';
    if (REMINDER_EDITS.includes(name) && !reminders.wasSetIn(agent.id, args?.id)) {
      return 'change a reminder that it did not set';
    }
    // It is a listener that gives such a session the task's permissions.
    if (name === 'schedule_create' && ['new', 'new_once'].includes(args?.target) && !putsListenersFirst(ctx)) {
      return 'have a reminder start a new session on this DSH';
    }
    if (name === 'enter_worktree' && sandboxModeOf(ctx, agent.session) === 'read-only') {
      return 'make a worktree while it may only read';
    }
    return undefined;
  }

  return (execution) => {
    const { name, agent } = execution;
    if (name === 'enter_worktree' && folderOfCopy(agent.session.header.cwd) && owners.worksForATask(agent)) {
      return "work in a worktree would be missing from this task's changes. This is a private copy already, so stay in it.";
    }
    const reach = reachOf(execution);
    if (!reach || sandboxModeOf(ctx, agent.session) === FULL_ACCESS || !owners.worksForATask(agent)) return undefined;
    return `a sandboxed task may not ${reach}. Go on without that, or say what you need.`;
  };
}
