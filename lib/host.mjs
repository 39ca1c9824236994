// The only code that calls DSH's services. It hides the differences between host versions and
// decides nothing: `src/host/calls.rs` documents each call.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { locate, readLog } from './host-log.mjs';
import { interceptRequests } from './host-requests.mjs';
import { watchSessions } from './host-watch.mjs';

/** @typedef {any} Context DSH's plugin context. The host ships no types for plugins to check against. */
/** @typedef {{ sessionId: string, seen: number }} Guard */
/** @typedef {{ selected?: object, permissionPreset?: string }} Settings */

const CONTROLLER_CALLS = 'create prompt cancel updateQueue page list projections resolveAgent modelCatalog';
const NEEDED_CALLS = [
  ...CONTROLLER_CALLS.split(' ').map((call) => ['sessionController', call]),
  ['agents', 'get'],
  ['sessions', 'flush'],
  ['sessionQuery', 'observeSession'],
];

/**
 * Throws unless the host has every call that the bridge cannot work without.
 * @param {Context} ctx
 */
export function checkHost(ctx) {
  const missing = NEEDED_CALLS.filter(([service, call]) => typeof ctx.get(service)?.[call] !== 'function');
  if (missing.length > 0) {
    const names = missing.map((pair) => pair.join('.')).join(', ');
    throw new Error(`dsh-rpc-agent cannot start: this DSH lacks ${names}. Use a DSH version in its engines.dsh.`);
  }
}

/** @param {Context} ctx */
export function describeHost(ctx) {
  const profile = ctx.get('profileContext');
  const manifest = profile?.installAnchor
    ? JSON.parse(readFileSync(profile.installAnchor, 'utf8'))
    : createRequire(process.argv[1])('@deepseek-ai/dsh/package.json');
  return {
    dshHome: profile?.home ?? (process.env.DSH_HOME?.trim() || join(homedir(), '.dsh')),
    envToken: process.env.DSH_RPC_TOKEN,
    profile: profile?.name,
    hostVersion: manifest.version,
    node: process.version,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    processStartedAt: Math.floor(performance.timeOrigin),
  };
}

/**
 * The settings panel's data, on the host's own web server and behind its browser login.
 * @param {Context} ctx
 * @param {() => Promise<string | null>} payload
 */
export function servePanel(ctx, payload) {
  ctx.inject(['webServer', 'connection'], (/** @type {Context} */ web) => {
    /** @type {import('node:http').RequestListener} */
    async function handler(request, response) {
      // Where this call is missing, the host demands the login on every route by itself.
      const refusal = web.connection.requestRejection?.(request);
      const body = refusal ? null : await payload().catch(() => null);
      const headers = { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' };
      response.writeHead(refusal ?? (body ? 200 : 503), headers).end(body ?? '{"ok":false}');
    }
    web.effect(() => web.webServer.register({ kind: 'exact', path: '/dsh-rpc/status', handler }));
  });
}

/**
 * @param {Context} ctx
 * @param {(sessionId: string, notices: string) => void} deliver
 */
export function connectHost(ctx, deliver) {
  const { sessionController: controller, agents } = ctx;
  const closing = new AbortController();
  const { signal } = closing;
  const watches = watchSessions(ctx, deliver);
  const requests = interceptRequests(ctx, watches);
  /** @type {Set<Promise<unknown>>} */
  const handovers = new Set();

  /** @param {string} name */
  function service(name) {
    const found = ctx.get(name);
    if (!found) throw new Error(`this DSH profile has no ${name} service`);
    return found;
  }

  /** @param {string} sessionId */
  async function load(sessionId) {
    const { agent, error } = await controller.resolveAgent(sessionId);
    if (error) throw error;
    return agent;
  }

  /** @param {any} agent */
  const presetOf = (agent) => ctx.get('permissionPresets')?.current(agent.session) ?? null;
  /** @param {string} sessionId */
  const isRunning = (sessionId) => agents.get(sessionId)?.status === 'running';

  /**
   * `selectModel` would also change the profile's default, so these per-session calls stand in.
   * @param {any} agent
   * @param {Settings} settings
   */
  function apply(agent, { selected, permissionPreset }) {
    if (selected) {
      if (agent.model?.select) agent.model.select(selected);
      else controller.agents.selectForNextRequest(agent, selected);
    }
    if (permissionPreset) service('permissionPresets').set(agent.session, permissionPreset);
  }

  /** @param {{ sessionId: string, content: any[], notAfter: number, settings?: Settings, allowedPresets?: string[] }} request */
  async function handOver({ settings, allowedPresets, notAfter, ...request }) {
    const agent = await load(request.sessionId);
    /** @param {any} part */
    const upload = async ({ type, ...file }) => {
      const { receiptId } = await service('fileUploads').upload(agent, file, signal);
      return { type, receiptId };
    };
    const content = await Promise.all(request.content.map((part) => (part.type === 'file' ? upload(part) : part)));
    signal.throwIfAborted();
    if (Date.now() > notAfter) throw new Error('DSH was too slow to take the prompt, which was not sent; ask again');
    if (settings && (agent.status !== 'idle' || hasInput(agent.inbox))) return 'busy';
    if (allowedPresets && !allowedPresets.includes(settings?.permissionPreset ?? presetOf(agent))) {
      return { forbidden: presetOf(agent) };
    }
    const earlierPreset = settings?.permissionPreset && presetOf(agent);
    if (settings) apply(agent, settings);
    try {
      await controller.prompt({ ...request, content }, signal);
    } catch (error) {
      // A refused prompt must not leave the session with wider permissions.
      if (earlierPreset && agent.status === 'idle') apply(agent, { permissionPreset: earlierPreset });
      throw error;
    }
    return 'accepted';
  }

  /** @type {Record<string, (args: any) => unknown>} */
  const calls = {
    models: () => controller.modelCatalog(),
    permissions() {
      const { defaultPreset, options, defaultOptions } = service('permissionPresets').catalog();
      return { defaultPreset, options, defaultOptions: defaultOptions.map((/** @type {any} */ o) => o.value ?? o) };
    },
    workspaces() {
      /** @param {any} workspace Its fields are getters. */
      const copy = async (workspace) => {
        const { id, title, path, sessionIds, createdAt, updatedAt } = workspace;
        const status = (await workspace.status?.().catch(() => null)) ?? 'unknown';
        return { id, title, path, status, sessions: sessionIds.length, createdAt, updatedAt };
      };
      return Promise.all(service('workspaceRegistry').list().map(copy));
    },
    async createWorkspace(request) {
      const { id, title, path } = await service('workspaceRegistry').create(request.path, request.title);
      return { id, title, path };
    },
    async probeSandbox() {
      await service('sandbox').confine([process.execPath], { mode: 'read-only', workspaceRoot: tmpdir() }, signal);
    },
    async sessions() {
      const { items } = await controller.list({}, signal);
      return items.map((/** @type {any} */ { projections, ...item }) => ({
        agentPreset: projections?.values?.agentPreset,
        ...item,
        title: projections?.values?.title,
      }));
    },
    async create(location) {
      const { sessionId, agentPreset } = await controller.create(location);
      const { session } = await load(sessionId);
      // Once it is on disk, a missing session can only mean that someone deleted it.
      await service('sessions').flush(session);
      return { sessionId, agentPreset, cwd: session.header.cwd };
    },
    async load(sessionId) {
      const agent = await load(sessionId);
      const archived = ctx.get('workspaceRegistry')?.archivedSessionIds?.includes(sessionId) ?? false;
      return { running: agent.status === 'running', archived };
    },
    currentPreset: async (sessionId) => presetOf(await load(sessionId)),
    currentModel: async (sessionId) =>
      (await controller.projections({ sessionId }, signal))?.values?.modelSelection?.next,
    configure: async ({ sessionId, settings }) => apply(await load(sessionId), settings),
    async history({ sessionId, maxMessages }) {
      const { events } = await readLog(ctx, sessionId);
      const cursor = events.length - 1;
      const address = { kind: 'session', sessionId };
      const { records, hasMore } = await controller.page({ address, throughSeq: cursor, maxMessages }, signal);
      const window = records.map((/** @type {any} */ record) => record.event);
      return { cursor, turn: locate(events).turn, running: isRunning(sessionId), hasMore, records: window };
    },
    async cancelSession({ sessionId }) {
      // The host calls a session that is not loaded "not found", though it is merely idle.
      if (agents.get(sessionId)) await controller.cancel({ sessionId });
      else await readLog(ctx, sessionId);
    },
    watch: watches.open,
    unwatch: watches.close,
    async read({ sessionId, from }) {
      const { events, inherited, cwd } = await readLog(ctx, sessionId);
      const { turn, ...points } = locate(events);
      /** @type {Record<string, number>} */
      const starts = { ...points, ownEvents: inherited };
      const start = starts[from] ?? from;
      const running = isRunning(sessionId) || watches.isRunningSubagent(sessionId);
      return { from: start, events: events.slice(start), turn, running, cwd };
    },
    changes: ({ sessionId, seq }) => ctx.get('workspaceChanges')?.summary(sessionId, seq)?.files ?? [],
    prompt(request) {
      const handover = handOver(request).finally(() => handovers.delete(handover));
      handovers.add(handover);
      return handover;
    },
    whenIdle: (sessionId) => agents.get(sessionId)?.whenIdle(),
    async restartQueue({ sessionId, messageId }) {
      const agent = await load(sessionId);
      await agent.whenIdle();
      const { nextTurn, nextStep } = agent.inbox;
      const parked = [...nextTurn, ...nextStep].some((message) => message.id === messageId);
      if (signal.aborted || agent.status !== 'idle' || !parked) return;
      // Only an insertion wakes the agent. Moving the last message keeps everyone's place in line.
      const [last, resend] = nextTurn.length > 0 ? [nextTurn.at(-1), agent.followup] : [nextStep.at(-1), agent.steer];
      agent.inbox.remove(last.id);
      resend.call(agent, last);
    },
    async removeQueued({ sessionId, messageId }) {
      await controller.updateQueue({ sessionId, itemId: messageId, action: { kind: 'remove' } });
      await service('sessions').flush((await load(sessionId)).session);
    },
    /** @param {Guard} guard */
    cancelTurn(guard) {
      if (watches.isStale(guard)) return 'stale';
      if (!isRunning(guard.sessionId)) return 'gone';
      agents.get(guard.sessionId).cancel({ kind: 'hook', reason: 'cancelled through dsh-rpc' }, { keepInbox: true });
      return 'done';
    },
    stopSubagents({ sessionId, subagentIds }) {
      const subagents = service('subagents');
      const interrupt = (/** @type {string} */ id) =>
        subagents.interrupt(id, { kind: 'user', parentSessionId: sessionId });
      return subagents.drainChildren?.(agents.get(sessionId), subagentIds) ?? Promise.all(subagentIds.map(interrupt));
    },
    respond: (response) => (watches.isStale(response) ? 'stale' : requests.respond(response)),
  };

  return {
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
      await Promise.allSettled(handovers);
    },
  };
}

/**
 * Context notes also wait in `nextStep`, but they start nothing.
 * @param {{ nextTurn: any[], nextStep: any[] }} inbox
 */
function hasInput({ nextTurn, nextStep }) {
  return nextTurn.length > 0 || nextStep.some((message) => message.source.kind === 'user');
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
