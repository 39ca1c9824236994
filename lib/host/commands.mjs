// Runs set-up commands and checks in DSH's sandbox, and gives every command in a copy that copy's variables.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { call, ifPossible, lostError } from './calling.mjs';
import { watchAgentsCommands } from './company.mjs';
import { load, presetOf } from './context.mjs';
import { requireEnforcement } from './features.mjs';
import { folderOfCopy } from './git.mjs';
import { wrap } from './wrapping.mjs';

/** @import { Context } from './calling.mjs' */
/**
 * As `RunCommand` and `Confinement` in `src/host/calls.rs` describe them.
 * @typedef {object} Command
 * @property {string} id
 * @property {string} script
 * @property {Record<string, string>} variables
 * @property {string} directory
 * @property {Confinement} confinement
 * @property {number} timeoutMs
 * @property {number} patienceMs
 *
 * @typedef {object} Confinement
 * @property {string | null} sessionId
 * @property {string | null} root
 * @property {string | null} preset
 * @property {string | null} widestPreset
 * @property {string[] | null} allowedPresets
 * @property {boolean} isTrusted
 */

/** More than `src/engine/checks/run.sh` lets through, so that DSH spills nothing into a file. */
const MOST_OUTPUT_BYTES = 8_000_000;
const UNCONFINED = 'danger-full-access';
const NARROWEST_FIRST = ['read-only', 'workspace-write'];

/**
 * @param {Context} ctx
 * @param {Confinement} confinement
 */
async function policyFor(ctx, { sessionId, root, preset, widestPreset, allowedPresets, isTrusted }) {
  if (!ctx.get('shell').sandboxMode) throw lostError("this DSH's shell has no sandbox");
  const agent = sessionId ? await load(ctx, sessionId) : null;
  const inForce = preset ?? (agent ? presetOf(ctx, agent) : widestPreset);
  if (allowedPresets && !allowedPresets.includes(inForce ?? '')) {
    throw new Error(`its session now has the permission preset "${inForce}", which the task may not use`);
  }
  const own = agent ? call(ctx, 'sandboxPolicy.resolve', { session: agent.session }) : { mode: 'workspace-write' };
  const modeOf = (/** @type {string | null} */ name) =>
    name ? call(ctx, 'permissionPresets.resolve', name).sandbox : own.mode;
  const modes = [modeOf(preset), modeOf(widestPreset === inForce ? preset : widestPreset)];
  const narrowest = NARROWEST_FIRST.find((known) => modes.includes(known)) ?? modes[0];
  const mode = isTrusted && narrowest === 'workspace-write' ? UNCONFINED : narrowest;
  return { ...own, mode, workspaceRoot: root ?? own.workspaceRoot };
}

/**
 * @param {Context} ctx
 * @param {Command} command
 * @param {AbortController} stop
 */
async function run(ctx, command, stop) {
  const { script, variables, directory, timeoutMs, patienceMs } = command;
  requireEnforcement(ctx, ['checks']);
  const sandboxPolicy = await policyFor(ctx, command.confinement);
  // DSH would cap a time limit of its own at ten minutes.
  const limits = { onExpiry: 'none', signal: stop.signal, stdoutMaxBytes: MOST_OUTPUT_BYTES };
  const request = { command: script, workdir: directory, env: variables, sandboxPolicy, ...limits };
  const starting = call(ctx, 'shell.execute', call(ctx, 'shell.resolve', request));
  const handle = await Promise.race([starting, delay(patienceMs, null, { ref: false })]);
  if (!handle) throw lostError('DSH did not answer shell.execute');
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    stop.abort();
  }, timeoutMs);
  const { exitCode, stdout, stderr } = await handle.result().finally(() => clearTimeout(timer));
  return { exitCode, timedOut, wasConfined: sandboxPolicy.mode !== UNCONFINED, output: stdout.text + stderr.text };
}

/**
 * @param {Context} ctx
 * @param {AbortSignal} closing DSH would let a command outlast the plugin.
 * @returns {Record<string, (args: any) => unknown>}
 */
export function commandCalls(ctx, closing) {
  wrap(ctx, 'shell.resolve', (resolve, request, ...rest) => {
    // The bridge's own commands bring their prelude with them.
    if (request?.env?.DSH_RPC_COMMAND) return resolve(request, ...rest);
    const folder = folderOfCopy(request?.sandboxPolicy?.workspaceRoot ?? request?.workdir);
    const prelude = folder && ifPossible(() => readFileSync(join(folder, 'prelude'), 'utf8'));
    return resolve(prelude ? { ...request, command: prelude + request.command } : request, ...rest);
  });

  const watchCompany = watchAgentsCommands(ctx);

  /** @type {Map<string, AbortController>} */
  const running = new Map();
  closing.addEventListener('abort', () => {
    for (const stop of running.values()) stop.abort();
  });
  return {
    async runCommand(command) {
      const stop = new AbortController();
      running.set(command.id, stop);
      const company = watchCompany();
      let sessionWasActive = false;
      const stopListening = ctx.on('session/event', (/** @type {any} */ session, /** @type {any} */ event) => {
        sessionWasActive ||= session?.id === command.confinement.sessionId && event?.type === 'tool/call';
      });
      try {
        const finished = await run(ctx, command, stop);
        return { ...finished, sessionWasActive, agentsDirectories: [...company.directories] };
      } finally {
        stopListening();
        company.stop();
        stop.abort();
        running.delete(command.id);
      }
    },
    stopCommand: (id) => running.get(id)?.abort(),
  };
}
