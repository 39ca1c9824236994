// This folder is the only code that calls DSH's services. It leaves the decisions to the addon:
// `src/host/calls.rs` documents each call that the addon makes to it.

import { commandCalls } from './commands.mjs';
import { examine } from './features.mjs';
import { guardForks } from './forks.mjs';
import { protectFromTasks } from './git.mjs';
import { logCalls } from './log.mjs';
import { followOwners } from './owners.mjs';
import { processCalls } from './process.mjs';
import { promptCalls } from './prompts.mjs';
import { keepTasksInReach } from './reach.mjs';
import { nameRecipients } from './recipients.mjs';
import { guardReminders } from './reminders.mjs';
import { interceptRequests } from './requests.mjs';
import { guardResumptions } from './resuming.mjs';
import { sessionCalls } from './sessions.mjs';
import { stopCalls } from './stopping.mjs';
import { guardTools } from './tool-guard.mjs';
import { watchSessions } from './watch.mjs';

/** @import { Context } from './calling.mjs' */

/**
 * @param {Context} ctx
 * @param {(sessionId: string, notices: string) => void} deliver
 */
export function connectHost(ctx, deliver) {
  const closing = new AbortController();
  const { signal } = closing;
  const recipients = nameRecipients(ctx);
  const watches = watchSessions(ctx, recipients, deliver);
  const reminders = guardReminders(ctx, watches);
  const requests = interceptRequests(ctx, watches);
  const owners = followOwners(ctx, watches, reminders);
  const tools = guardTools(ctx);
  tools.add(keepTasksInReach(ctx, owners, reminders));
  const guards = [guardForks(ctx, owners), guardResumptions(ctx)];
  protectFromTasks(ctx);
  const prompts = promptCalls(ctx, watches, signal, owners.noteHandover);

  /** @type {Record<string, (args: any) => unknown>} */
  const calls = {
    ...sessionCalls(ctx, signal),
    ...logCalls(ctx, watches, recipients, signal),
    ...processCalls(ctx),
    ...commandCalls(ctx, signal),
    ...prompts.calls,
    ...stopCalls(ctx, watches),
    examine: ({ triesCalls, patienceMs }) => examine(ctx, triesCalls, signal, patienceMs),
    guardReminder: reminders.guard,
    watch: watches.open,
    unwatch: watches.close,
    respond: (response) => (watches.isStale(response) ? 'stale' : requests.respond(response)),
  };

  return {
    refuseTools: tools.add,
    /**
     * Never rejects: one unhandled rejection would end the whole host.
     * @param {string} op
     * @param {string} args JSON
     * @param {(reply: string) => void} settle
     */
    call(op, args, settle) {
      const run = async () => {
        signal.throwIfAborted();
        return JSON.stringify({ ok: (await calls[op](JSON.parse(args))) ?? null });
      };
      run()
        .catch(describeFailure)
        // What a call caused reaches the addon before the call's reply does.
        .finally(watches.flush)
        .then(settle)
        .catch(() => {});
    },
    /** Resolves once no prompt is on its way, so that the next activation finds each in the log or not at all. */
    async close() {
      closing.abort();
      watches.dispose();
      requests.dispose();
      reminders.dispose();
      owners.dispose();
      tools.dispose();
      for (const dispose of guards) dispose();
      await prompts.settled();
    },
  };
}

/** @param {any} error Whatever was thrown. */
function describeFailure(error) {
  try {
    const code = typeof error?.code === 'string' ? error.code : undefined;
    return JSON.stringify({ error: { message: String(error?.message ?? error), code, details: error?.details } });
  } catch {
    return JSON.stringify({ error: { message: 'DSH failed with an error that cannot be shown' } });
  }
}
