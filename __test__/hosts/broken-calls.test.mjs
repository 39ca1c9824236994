// Every call that the bridge makes to DSH, broken in turn in each of four ways.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { anything } from '../../lib/host/shapes.mjs';
import { ESSENTIAL, HOST_CALLS } from '../../lib/host/surface.mjs';
import { FAULTS } from '../support/dressing/faults.mjs';
import { causes, getTask, go, waitTask } from '../support/helpers.mjs';
import { bash, launch, subagent, tool, until, untilGo, useHost, write } from '../support/host.mjs';
import { reminder } from '../support/later.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const hostTimeoutMs = 4000;
const goal = tool('create_goal', { objective: 'x', max_goal_rounds: 9 });

/** The status of a task must agree with what the model was asked, whatever became of the host's calls. */
async function truthfulAsk(host, script, params) {
  const marker = crypto.randomUUID();
  const result = await host.ask(`${marker} ${script} say:done`, params).catch((error) => {
    // The only call that can fail after it has taken effect is the prompt, and its log then shows it.
    assert.equal(host.executions(marker), 0, `it ran, and was refused with: ${error.message}`);
    throw error;
  });
  assert.ok(['completed', 'aborted', 'unknown'].includes(result.status), result.status);
  if (result.status === 'completed') assert.deepEqual([result.text, host.executions(marker)], ['done', 1]);
  if (result.status === 'aborted') assert.equal(host.executions(marker), 0);
  return result;
}

/** Cancels a task that has left something running. The task must not claim to have stopped what still runs. */
async function truthfulCancel(host, breakIt, script, { isHeld = false } = {}) {
  const [gate, cwd] = [host.model.gate(), host.dir()];
  const { taskId, sessionId } = await host.ask(`${script(gate)} ${isHeld ? gate : ''} say:done`, { wait: false, cwd });
  await (isHeld ? gate.reached : waitTask(host, taskId));
  await breakIt();
  await host.rpc('dsh.tasks.cancel', { taskId });
  const result = await until(async () => {
    const task = await getTask(host, taskId);
    return task.status !== 'running' && (!task.background || task.lost) && task;
  });
  if (!result.background) await until(async () => (await probe(host, 'activity', { sessionId })).length === 0, 5000);
  go(cwd);
  gate.open();
  return result;
}

const ask = (script, params) => async (host, breakIt) => {
  await breakIt();
  return truthfulAsk(host, script, await params?.(host));
};
const rpc = (method, params) => async (host, breakIt) => {
  const given = await params?.(host);
  await breakIt();
  return host.rpc(method, given);
};
const cancel = (script, options) => (host, breakIt) => truthfulCancel(host, breakIt, script, options);
const inSession = async (host) => ({ sessionId: await host.session() });

async function inRepository(host, subdirectory = '') {
  const cwd = host.dir();
  mkdirSync(join(cwd, 'sub'));
  writeFileSync(join(cwd, 'sub', 'a'), 'a');
  const commit = 'git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first';
  await launch('bash', ['-c', commit], { cwd }).done;
  return { cwd: join(cwd, subdirectory) };
}
const isolated = (subdirectory) => async (host) => ({ ...(await inRepository(host, subdirectory)), isolate: true });

/** A check that cannot be run gives no verdict, and the agent is not started. */
const checked = (params) => async (host, breakIt) => {
  await breakIt();
  const result = await host.ask('say:never', { cwd: host.dir(), check: 'true', ...params });
  assert.deepEqual([result.status, result.turn, result.check.verdict], ['error', 0, undefined]);
  return result;
};

async function afterReload(host, breakIt) {
  await breakIt();
  await host.toggle();
  assert.equal((await truthfulAsk(host, '')).status, 'completed');
  return host.rpc('dsh.diagnose');
}

async function reloadWithLeftover(host, breakIt, script) {
  const cwd = host.dir();
  const { taskId } = await host.ask(`${script} say:done`, { cwd });
  await breakIt();
  await host.toggle();
  const { background } = await getTask(host, taskId);
  assert.equal(background?.length, 1, 'what cannot be listed is not taken for gone');
  go(cwd);
  return host.rpc('dsh.diagnose');
}

/** While a person's turn is running, only a call to the host can stop a goal. */
async function cancelGoal(host, breakIt) {
  const [round, theirs] = [host.model.gate(), host.model.gate()];
  const { taskId, sessionId } = await host.ask(`${goal} say:done on:goal ${round}`, { until: 'settled', wait: false });
  await round.reached;
  await host.guiPrompt(sessionId, `${theirs} say:theirs`);
  round.open();
  await theirs.reached;
  await breakIt();
  await host.rpc('dsh.tasks.cancel', { taskId });
  const result = await waitTask(host, taskId);
  assert.equal(result.status, (await probe(host, 'activity', { sessionId })).includes('goal') ? 'unknown' : 'aborted');
  await host.guiCancel(sessionId);
  return result;
}

const diagnose = rpc('dsh.diagnose');
const job = () => untilGo({ run_in_background: true });
const child = (gate) => subagent(`${gate} say:never`);
const refusedShell = () => ({ agentPreset: 'minimal', permissionPreset: 'read-only' });
const statusRoute = async (host, breakIt) => {
  await breakIt();
  assert.notEqual((await fetch(`${host.webOrigin}/dsh-rpc/status`)).status, 200, 'a stranger is let in');
};

/** For each call, something that a user does which needs it. */
const USES = {
  'sessionController.create': ask(''),
  'sessionController.resolveAgent': ask(''),
  'sessionController.prompt': ask(''),
  'sessionController.cancel': rpc('dsh.sessions.cancel', inSession),
  'agents.get': ask(''),
  'sessions.flush': ask('', (host) => ({ cwd: host.dir() })),
  'sessionQuery.observeSession': ask(''),
  'sessionController.page': rpc('dsh.sessions.history', inSession),
  'sessionController.list': rpc('dsh.sessions.list'),
  'sessionController.rename': ask('', () => ({ title: 'Named' })),
  'sessionController.projections': ask('', async (host) => ({ ...(await inSession(host)), reasoningEffort: 'high' })),
  'sessionController.modelCatalog': ask('', () => ({ model: 'deepseek-v4-pro' })),
  async 'modelController.catalog'(host, breakIt) {
    await probe(host, 'wear', { change: 'model-controller' });
    return ask('', () => ({ model: 'deepseek-v4-pro' }))(host, breakIt);
  },
  'permissionPresets.catalog': ask('', () => ({ permissionPreset: 'read-only' })),
  'permissionPresets.current': ask('', () => ({ permissionPreset: 'read-only' })),
  'permissionPresets.set': ask('', () => ({ permissionPreset: 'read-only' })),
  'workspaceRegistry.list': rpc('dsh.workspaces.list'),
  'workspaceRegistry.create': rpc('dsh.workspaces.create', (host) => ({ path: host.dir() })),
  'workspaceRegistry.archiveSession': rpc('dsh.sessions.archive', inSession),
  'fileUploads.upload': ask('', (host) => ({ attachments: [{ path: join(host.packageDir, 'package.json') }] })),
  'workspaceChanges.summary': ask(write('new'), inRepository),
  'sandbox.confine': ask(tool('bash', { command: 'false' }), refusedShell),
  'sandboxPolicy.resolve': ask(tool('bash', { command: 'false' }), refusedShell),
  'workingDirectory.get': ask('', inSession),
  'workingDirectory.set': ask('', isolated('sub')),
  'subprocess.spawn': ask(bash('true'), isolated()),
  'shell.resolve': checked(),
  'shell.execute': checked(),
  'permissionPresets.resolve': checked({ permissionPreset: 'read-only' }),
  async 'tools.guard'(host, breakIt) {
    await afterReload(host, breakIt);
    const result = await host.ask(tool('read', { file_path: join(host.state, 'token') }));
    assert.deepEqual(causes(result), ['read sandbox'], 'a listener stands in');
  },
  'shellEnv.register': afterReload,
  'agents.list': afterReload,
  'subagents.drainChildren': cancel(child),
  'subagents.interrupt': cancel(child),
  'jobs.list': (host, breakIt) => reloadWithLeftover(host, breakIt, job()),
  'jobs.kill': cancel(job, { isHeld: true }),
  'jobs.wait': cancel(job),
  'goals.get': cancelGoal,
  'goals.disarm': cancelGoal,
  'goals.pause': cancel(() => goal, { isHeld: true }),
  'schedule.list': (host, breakIt) => reloadWithLeftover(host, breakIt, reminder(host, 3600)),
  'schedule.delete': (host, breakIt) => truthfulCancel(host, breakIt, () => reminder(host, 3600)),
  async 'schedule.edit'(host, breakIt) {
    await probe(host, 'wear', { change: 'reminder-edit' });
    return truthfulCancel(host, breakIt, () => reminder(host, 3600));
  },
  'connection.authenticatedUrl': diagnose,
  'typertGateway.hasLiveClient': diagnose,
  'connection.requestRejection': statusRoute,
  'webServer.register': afterReload,
};

const EARLIER_CALLS = {
  'schedule.edit': 'schedule.delete',
  'modelController.catalog': 'sessionController.modelCatalog',
};

/** The user is told nothing when the bridge has another way, or the call's reply and effect are not needed. */
function isHarmless(call, fault) {
  const haveAnotherWay = ['workingDirectory.get', 'subagents.interrupt', 'jobs.wait', 'goals.pause', 'tools.guard'];
  if (haveAnotherWay.includes(call)) return true;
  // The route is then closed to everyone, and the settings panel says that it is offline.
  if (call === 'connection.requestRejection') return true;
  if (fault === 'missing') return call === 'subagents.drainChildren';
  if (fault === 'throwing') return call.endsWith('.register');
  const { gives, promises } = HOST_CALLS[call];
  return fault === 'wrong shape' && (gives ?? promises) === anything;
}

test('every call of the adapter has a use here', () => {
  assert.deepEqual(Object.keys(USES), Object.keys(HOST_CALLS));
});

describe('a call of DSH that is', { concurrency: true }, () => {
  for (const fault of Object.keys(FAULTS)) {
    describe(fault, { concurrency: false }, () => {
      const host = useHost({ ...withProbe(), later: '', config: { hostTimeoutMs } });
      const breakCalls = (calls) => probe(host, 'breakCalls', { calls, fault });

      // A host's first task is slow, and must not be taken for silent.
      before(() => until(() => host.ask('say:warm').then(({ status }) => status === 'completed')));

      for (const [call, use] of Object.entries(USES)) {
        test(call, { timeout: 80_000 }, async (t) => {
          t.after(() => breakCalls([]));
          const told = await use(host, () => breakCalls([call])).catch((error) => {
            if (error instanceof assert.AssertionError || !error.code) throw error;
            return { message: error.message };
          });
          const { message, reason, lost = [], features = [] } = told ?? {};
          const said = [message, reason?.message, ...[...lost, ...features].map(({ cause }) => cause)].join('\n');
          // With neither of the two, it is the earlier call that is missed.
          const name = (fault === 'missing' && EARLIER_CALLS[call]) || call;
          const isTold = said.includes(name) || (fault === 'silent' && said.includes('did not answer'));
          assert.ok(isTold || (isHarmless(call, fault) && !message), `the user was told: ${said}`);
          assert.equal(host.process.child.exitCode, null);
        });
      }

      test('and once it is mended, tasks run', async () => {
        assert.equal((await truthfulAsk(host, '')).status, 'completed');
      });

      if (fault !== 'missing') return;

      test('refuses a budget that could not be kept, and doctor says what is lost', async () => {
        await breakCalls(['jobs.kill']);
        await assert.rejects(host.ask('say:x', { maxTokens: 999 }), /limits could not be kept.*lacks jobs\.kill/);
        assert.equal((await truthfulAsk(host, '')).status, 'completed');
        const { code, stdout } = await host.cli(['doctor'], { env: { HOME: host.base } });
        assert.match(stdout, /warn +dsh:jobs +lost: .*lacks jobs\.kill/);
        assert.match(stdout, /ok +dsh:goals/);
        assert.deepEqual([code, stdout.includes(host.token), stdout.includes(host.base)], [0, false, false]);
      });

      test('keeps the bridge from starting if it is essential, and doctor names it', async () => {
        const essential = Object.keys(HOST_CALLS).filter((call) => HOST_CALLS[call].feature === ESSENTIAL);
        await breakCalls(essential);
        await host.setEnabled(false);
        await host.setEnabled(true).catch(() => {});
        const names = `did not start: this DSH lacks ${essential.join(', ')}`;
        await until(async () => (await host.cli(['doctor'])).stdout.includes(names));
      });
    });
  }
});
