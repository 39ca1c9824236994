// The calls about sessions, workspaces, models and the sandbox.

import { tmpdir } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { load, service } from './context.mjs';
import { readLog } from './log.mjs';
import { applySettings, presetOf } from './prompts.mjs';

/** @import { Context } from './context.mjs' */

/**
 * @param {Context} ctx
 * @param {AbortSignal} signal
 * @returns {Record<string, (args: any) => unknown>}
 */
export function sessionCalls(ctx, signal) {
  const controller = ctx.sessionController;
  /** It only builds a command line, and runs nothing. */
  const confine = () =>
    service(ctx, 'sandbox').confine([process.execPath], { mode: 'read-only', workspaceRoot: tmpdir() }, signal);
  /** @returns {string[]} */
  const archivedIds = () => ctx.get('workspaceRegistry')?.archivedSessionIds ?? [];
  return {
    models: () => controller.modelCatalog(),
    permissions() {
      const { defaultPreset, options, defaultOptions } = service(ctx, 'permissionPresets').catalog();
      return { defaultPreset, options, defaultOptions: defaultOptions.map((/** @type {any} */ o) => o.value ?? o) };
    },
    workspaces() {
      /** @param {any} workspace Its fields are getters. */
      const copy = async (workspace) => {
        const { id, title, path, sessionIds, createdAt, updatedAt } = workspace;
        const status = (await workspace.status?.().catch(() => null)) ?? 'unknown';
        return { id, title, path, status, sessions: sessionIds.length, createdAt, updatedAt };
      };
      return Promise.all(service(ctx, 'workspaceRegistry').list().map(copy));
    },
    async createWorkspace(request) {
      const { id, title, path } = await service(ctx, 'workspaceRegistry').create(request.path, request.title);
      return { id, title, path };
    },
    async probeSandbox() {
      await confine();
    },
    async denialSignatures(sessionId) {
      const session = ctx.agents.get(sessionId)?.session;
      const { mode } = service(ctx, 'sandboxPolicy').resolve({ session });
      return mode === 'danger-full-access' ? [] : (await confine()).denialSignatures;
    },
    async sessions() {
      const { items } = await controller.list({}, signal);
      const archived = new Set(archivedIds());
      return items.map((/** @type {any} */ { projections, ...item }) => ({
        agentPreset: projections?.values?.agentPreset,
        ...item,
        archived: archived.has(item.sessionId),
        title: projections?.values?.title,
      }));
    },
    async create({ title, workingDirectory, ...location }) {
      const { sessionId, agentPreset } = await controller.create(location);
      const agent = await load(ctx, sessionId);
      const { session } = agent;
      if (workingDirectory) await service(ctx, 'workingDirectory').set(agent, workingDirectory, signal);
      if (title) await controller.rename({ sessionId, title });
      // Once it is on disk, a missing session can only mean that someone deleted it.
      await service(ctx, 'sessions').flush(session);
      return { sessionId, agentPreset, cwd: session.header.cwd };
    },
    async load(sessionId) {
      const agent = await load(ctx, sessionId);
      const archived = archivedIds().includes(sessionId);
      const directory = ctx.get('workingDirectory')?.get(agent.session) ?? agent.session.header.cwd;
      return { running: agent.status === 'running', archived, cwd: agent.session.header.cwd, directory };
    },
    async archive(sessionId) {
      const { events } = await readLog(ctx, sessionId);
      const lastTurn = events.findLast((/** @type {any} */ { type }) => type === 'turn/start' || type === 'turn/end');
      // The agent turns idle a moment after its turn ends.
      if (lastTurn?.type === 'turn/end') await Promise.race([ctx.agents.get(sessionId)?.whenIdle(), delay(1000)]);
      await service(ctx, 'workspaceRegistry').archiveSession(sessionId);
    },
    currentPreset: async (sessionId) => presetOf(ctx, await load(ctx, sessionId)),
    lineage(sessionId) {
      const agent = ctx.agents.get(sessionId);
      if (!agent) return null;
      let root = agent;
      while (root.session.header.origin === 'subagent' && ctx.agents.get(root.session.header.parentSession)) {
        root = ctx.agents.get(root.session.header.parentSession);
      }
      return { preset: presetOf(ctx, agent), rootSessionId: root.session.header.id };
    },
    title: async (sessionId) => (await controller.projections({ sessionId }, signal))?.values?.title ?? null,
    currentModel: async (sessionId) =>
      (await controller.projections({ sessionId }, signal))?.values?.modelSelection?.next,
    configure: async ({ sessionId, settings }) => applySettings(ctx, await load(ctx, sessionId), settings),
    async cancelSession({ sessionId }) {
      // The host calls a session that is not loaded "not found", though it is merely idle.
      if (ctx.agents.get(sessionId)) await controller.cancel({ sessionId });
      else await readLog(ctx, sessionId);
    },
  };
}
