// The calls that hand a prompt over, and that tend a session's inbox.

import { setTimeout as delay } from 'node:timers/promises';
import { call } from './calling.mjs';
import { FULL_ACCESS, load, presetOf, queued } from './context.mjs';
import { lossesAmong, requireEnforcement, TOOL_GUARD } from './features.mjs';
import { selectModel } from './versions.mjs';

/** @import { Context } from './calling.mjs' */
/** @import { Watches } from './watch.mjs' */
/** @typedef {{ selected?: object, permissionPreset?: string }} Settings */
/**
 * @typedef {object} Handover
 * @property {string} sessionId
 * @property {string} requestId
 * @property {any[]} content
 * @property {number} patienceMs
 * @property {number} [seen]
 * @property {Settings} [settings]
 * @property {string[]} [allowedPresets]
 * @property {string[]} needs
 */

/** The plugin's next activation waits for this one's prompts, but not for one that the host never answers. */
const LONGEST_CLOSE_MS = 10_000;

/**
 * @param {Context} ctx
 * @param {any} agent
 * @param {Settings} settings
 */
export function applySettings(ctx, agent, { selected, permissionPreset }) {
  if (selected) selectModel(ctx, agent, selected);
  if (permissionPreset) call(ctx, 'permissionPresets.set', agent.session, permissionPreset);
}

/**
 * @param {Context} ctx
 * @param {Watches} watches
 * @param {AbortSignal} signal
 * @param {(requestId: string) => void} onHandover
 */
export function promptCalls(ctx, watches, signal, onHandover) {
  /** The prompts that are being made ready. Taking one out of here keeps it from being sent. */
  const preparing = new Set();
  /**
   * The prompts that the host has been given, and has not answered.
   * @type {Map<string, Promise<unknown>>}
   */
  const sending = new Map();

  /** @param {Handover} handover */
  async function handOver({ settings, allowedPresets, patienceMs, seen, needs, ...request }) {
    const deadline = performance.now() + patienceMs;
    const { sessionId, requestId } = request;
    requireEnforcement(ctx, needs);
    const agent = await load(ctx, sessionId);
    // Asked in this order, because the host is slow to work out a preset.
    const lacksGuard = lossesAmong(ctx, [TOOL_GUARD]).length > 0;
    if (lacksGuard && (settings?.permissionPreset ?? presetOf(ctx, agent)) !== FULL_ACCESS) {
      requireEnforcement(ctx, [TOOL_GUARD]);
    }
    /** @param {any} part */
    const upload = async ({ type, ...file }) => {
      const { receiptId } = await call(ctx, 'fileUploads.upload', agent, file, signal);
      return { type, receiptId };
    };
    const content = await Promise.all(request.content.map((part) => (part.type === 'file' ? upload(part) : part)));
    signal.throwIfAborted();
    if (performance.now() > deadline || !preparing.has(requestId)) return 'late';
    if (seen !== undefined && watches.isStale({ sessionId, seen })) return 'busy';
    if (settings && (agent.status !== 'idle' || hasInput(agent.inbox))) return 'busy';
    if (allowedPresets && !allowedPresets.includes(settings?.permissionPreset ?? presetOf(ctx, agent) ?? '')) {
      return { forbidden: presetOf(ctx, agent) };
    }
    const earlierPreset = settings?.permissionPreset && presetOf(ctx, agent);
    if (settings) applySettings(ctx, agent, settings);
    onHandover(requestId);
    try {
      sending.set(requestId, call(ctx, 'sessionController.prompt', { ...request, content }, signal));
      await sending.get(requestId);
    } catch (error) {
      // A refused prompt must not leave the session with wider permissions.
      if (earlierPreset && agent.status === 'idle') applySettings(ctx, agent, { permissionPreset: earlierPreset });
      throw error;
    } finally {
      sending.delete(requestId);
    }
    return 'accepted';
  }

  /** @type {Record<string, (args: any) => unknown>} */
  const calls = {
    prompt(request) {
      preparing.add(request.requestId);
      return handOver(request).finally(() => preparing.delete(request.requestId));
    },
    async withdraw(requestId) {
      preparing.delete(requestId);
      await Promise.allSettled([sending.get(requestId)]);
    },
    async restartQueue({ sessionId, messageId }) {
      const agent = await load(ctx, sessionId);
      const isParked = () => queued(agent.inbox).some((message) => message.id === messageId);
      if (!isParked()) return;
      await agent.whenIdle();
      if (signal.aborted || agent.status !== 'idle' || !isParked()) return;
      // Only an insertion wakes the agent. Moving the last message keeps everyone's place in line.
      const { nextTurn, nextStep } = agent.inbox;
      const [last, resend] = nextTurn.length > 0 ? [nextTurn.at(-1), agent.followup] : [nextStep.at(-1), agent.steer];
      agent.inbox.remove(last.id);
      resend.call(agent, last);
    },
    async removeQueued({ sessionId, messageIds }) {
      const unwanted = new Set(messageIds);
      removeFromInbox((await load(ctx, sessionId)).inbox, (message) => unwanted.has(message.id));
    },
  };
  const settled = () =>
    Promise.race([Promise.allSettled(sending.values()), delay(LONGEST_CLOSE_MS, 0, { ref: false })]);
  return { calls, settled };
}

/**
 * Neighbours go in one splice, because the host goes over its whole inbox for each.
 * @param {any} inbox
 * @param {(message: any) => boolean} isUnwanted
 */
export function removeFromInbox(inbox, isUnwanted) {
  for (const [lane, messages] of Object.entries({ 'next-step': inbox.nextStep, 'next-turn': inbox.nextTurn })) {
    for (let end = messages.length, start = end; end > 0; end = --start) {
      while (start > 0 && isUnwanted(messages[start - 1])) start -= 1;
      if (start < end) inbox.splice(lane, start, end - start, []);
    }
  }
}

/**
 * Context notes also wait in `nextStep`, but they start nothing.
 * @param {{ nextTurn: any[], nextStep: any[] }} inbox
 */
function hasInput({ nextTurn, nextStep }) {
  return nextTurn.length > 0 || nextStep.some((message) => message.source.kind === 'user');
}
