// The calls about sessions, workspaces, models and the sandbox.

import { tmpdir } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { call, ifPossible, onTheSide } from './calling.mjs';
import { agentOf, FULL_ACCESS, load, presetOf } from './context.mjs';
import { lossesAmong } from './features.mjs';
import { readLog } from './log.mjs';
import { applySettings } from './prompts.mjs';
import { guardInForce } from './secrets.mjs';
import { isMove, modelCatalog } from './versions.mjs';

/** @import { Context } from './calling.mjs' */

/**
 * @param {Context} ctx
 * @param {AbortSignal} signal
 * @returns {Record<string, (args: any) => unknown>}
 */
export function sessionCalls(ctx, signal) {
  /** It only builds a command line, and runs nothing. */
  const confine = () =>
    call(ctx, 'sandbox.confine', [process.execPath], { mode: 'read-only', workspaceRoot: tmpdir() }, signal);
  /** @returns {string[]} */
  const archivedIds = () => ctx.get('workspaceRegistry')?.archivedSessionIds ?? [];
  /** @param {any} session */
  const directoryOf = (session) =>
    ifPossible(() => call(ctx, 'workingDirectory.get', session)) ??
    session.snapshotEvents().findLast(isMove)?.data.cwd ??
    session.header.cwd;
  return {
    models: () => modelCatalog(ctx),
    permissions() {
      const { defaultPreset, options, defaultOptions } = call(ctx, 'permissionPresets.catalog');
      return { defaultPreset, options, defaultOptions: defaultOptions.map((/** @type {any} */ o) => o.value ?? o) };
    },
    workspaces() {
      /** @param {any} workspace Its fields are getters. */
      const copy = async (workspace) => {
        const { id, title, path, sessionIds, createdAt, updatedAt } = workspace;
        const status = (await workspace.status?.().catch(() => null)) ?? 'unknown';
        return { id, title, path, status, sessions: sessionIds.length, createdAt, updatedAt };
      };
      return Promise.all(call(ctx, 'workspaceRegistry.list').map(copy));
    },
    async createWorkspace(request) {
      const { id, title, path } = await call(ctx, 'workspaceRegistry.create', request.path, request.title);
      return { id, title, path };
    },
    probeSandbox: () => guardInForce(ctx, signal),
    async denialSignatures(sessionId) {
      const session = agentOf(ctx, sessionId)?.session;
      const { mode } = call(ctx, 'sandboxPolicy.resolve', { session });
      return mode === FULL_ACCESS ? [] : (await confine()).denialSignatures;
    },
    async sessions() {
      const { items } = await call(ctx, 'sessionController.list', {}, signal);
      const archived = new Set(archivedIds());
      return items.map((/** @type {any} */ { projections, ...item }) => ({
        agentPreset: projections?.values?.agentPreset,
        ...item,
        archived: archived.has(item.sessionId),
        title: projections?.values?.title,
      }));
    },
    async create({ title, workingDirectory, wants, ...location }) {
      const { sessionId, agentPreset } = await call(ctx, 'sessionController.create', location);
      const agent = await load(ctx, sessionId);
      const { session } = agent;
      if (workingDirectory) await call(ctx, 'workingDirectory.set', agent, workingDirectory, signal);
      const lost = lossesAmong(ctx, wants);
      const rename = () => call(ctx, 'sessionController.rename', { sessionId, title });
      if (title) await onTheSide('sessionController.rename', lost, rename);
      // Once it is on disk, a missing session can only mean that someone deleted it.
      await call(ctx, 'sessions.flush', session);
      return { sessionId, agentPreset, cwd: session.header.cwd, lost };
    },
    async load(sessionId) {
      const agent = await load(ctx, sessionId);
      const archived = archivedIds().includes(sessionId);
      const directory = directoryOf(agent.session);
      return { running: agent.status === 'running', archived, cwd: agent.session.header.cwd, directory };
    },
    async archive(sessionId) {
      const { events } = await readLog(ctx, sessionId);
      const lastTurn = events.findLast((/** @type {any} */ { type }) => type === 'turn/start' || type === 'turn/end');
      // The agent turns idle a moment after its turn ends.
      if (lastTurn?.type === 'turn/end') await Promise.race([agentOf(ctx, sessionId)?.whenIdle(), delay(1000)]);
      await call(ctx, 'workspaceRegistry.archiveSession', sessionId);
    },
    currentPreset: async (sessionId) => presetOf(ctx, await load(ctx, sessionId)),
    runningDirectories: () =>
      call(ctx, 'agents.list').flatMap((/** @type {any} */ { status, session }) =>
        status === 'running' ? (session.header.cwd ?? []) : [],
      ),
    lineage(sessionId) {
      const agent = agentOf(ctx, sessionId);
      if (!agent) return null;
      let root = agent;
      while (root.session.header.origin === 'subagent' && agentOf(ctx, root.session.header.parentSession)) {
        root = agentOf(ctx, root.session.header.parentSession);
      }
      return {
        preset: presetOf(ctx, agent),
        directory: agent.session.header.cwd,
        rootSessionId: root.session.header.id,
      };
    },
    title: async (sessionId) =>
      (await call(ctx, 'sessionController.projections', { sessionId }, signal))?.values?.title ?? null,
    currentModel: async (sessionId) =>
      (await call(ctx, 'sessionController.projections', { sessionId }, signal))?.values?.modelSelection?.next,
    configure: async ({ sessionId, settings }) => applySettings(ctx, await load(ctx, sessionId), settings),
    async cancelSession({ sessionId }) {
      // The host calls a session that is not loaded "not found", though it is merely idle.
      if (agentOf(ctx, sessionId)) await call(ctx, 'sessionController.cancel', { sessionId });
      else await readLog(ctx, sessionId);
    },
  };
}
