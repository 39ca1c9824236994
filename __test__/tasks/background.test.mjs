// Whatever a task sets going is the task's: awaited, counted, and stopped with it.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';
import { assertCancelStopsEverything } from '../support/cancelling.mjs';
import { causes, getTask, go, leftovers, untilTurnEnds, waitTask } from '../support/helpers.mjs';
import { ANY_PRESET, bash, escalate, subagent, TestHost, tool, until, untilGo, useHost } from '../support/host.mjs';
import { reminder, sendMessage } from '../support/later.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const host = useHost({ ...withProbe(), config: { ...ANY_PRESET, approvals: { mode: 'delegate' } } });
const STEP_TOKENS = 127;
const goal = (rounds) => tool('create_goal', { objective: 'x', max_goal_rounds: rounds });
const runCode = (code) => tool('run_code', { code, description: 'test' });
const workflow = (prompt, extra) =>
  tool('workflow', {
    script: `return agent(${JSON.stringify(prompt)})`,
    meta: { name: 'w', description: 'w' },
    ...extra,
  });
const activity = (sessionId) => probe(host, 'activity', { sessionId });
const cancel = (taskId) => host.rpc('dsh.tasks.cancel', { taskId });
const answersTo = (kind, marker) => host.requests.filter(({ on, prompt }) => on === kind && prompt.includes(marker));

test("a goal's rounds are awaited and counted", async () => {
  const result = await host.ask(`${goal(2)} say:created on:goal say:round`, { until: 'settled' });
  assert.deepEqual(
    [result.status, result.text, result.finalText, result.sharedTurn, result.usage.totalTokens],
    ['completed', 'created\n\nround\n\nround', 'round', undefined, 4 * STEP_TOKENS],
  );
});

test('a budget stops a goal', async () => {
  const result = await host.ask(`${goal(8)} say:budgeted on:goal sleep:100 say:round`, {
    until: 'settled',
    maxTokens: 400,
  });
  assert.deepEqual([result.status, result.reason], ['aborted', { kind: 'budget', maxTokens: 400 }]);
  assert.deepEqual([await activity(result.sessionId), result.usage.totalTokens], [[], 4 * STEP_TOKENS]);
});

test("a goal that outlives its task stays under the task's budget", async () => {
  const result = await host.ask(`${goal(50)} say:outlived on:goal sleep:100 say:round`, { maxTokens: 400 });
  assert.deepEqual([result.status, result.text, leftovers(result)], ['completed', 'outlived', ['goal']]);
  await until(async () => (await activity(result.sessionId)).length === 0);
  assert.ok(answersTo('goal', 'outlived').length <= 3);
  const later = await until(async () => (await getTask(host, result.taskId)).background === undefined);
  assert.deepEqual([later, (await getTask(host, result.taskId)).status], [true, 'completed']);
});

test('--unattended rejects an approval in a round, and says so', async () => {
  const { code, stdout } = await host.cli([
    'ask',
    '--unattended',
    '--json',
    `${goal(1)} say:a on:goal ${escalate('true')}`,
  ]);
  assert.deepEqual([code, causes(JSON.parse(stdout))], [4, ['bash approval']]);
});

test('a prompt that slips in between two rounds neither ends the goal nor joins its answer', async () => {
  const gate = host.model.gate();
  const script = `${goal(2)} say:created on:goal ${gate} say:round`;
  const { taskId, sessionId } = await host.ask(script, { until: 'settled', wait: false });
  await gate.reached;
  await host.guiPrompt(sessionId, 'say:theirs on:goal say:last');
  gate.open();
  const result = await waitTask(host, taskId);
  assert.deepEqual([result.status, result.text], ['completed', 'created\n\nround\n\nlast']);
});

test('a command that the host moved to the background is awaited', async () => {
  const cwd = host.dir();
  const script = `${untilGo({ timeoutMs: 500 })} say:I will report on:job say:built`;
  const { taskId, sessionId } = await host.ask(script, { until: 'settled', wait: false, cwd });
  await untilTurnEnds(host, sessionId, 1);
  const waiting = await getTask(host, taskId);
  assert.deepEqual([waiting.status, leftovers(waiting)], ['running', ['job']]);
  go(cwd);
  const result = await waitTask(host, taskId);
  assert.deepEqual([result.status, result.text, result.finalText], ['completed', 'I will report\n\nbuilt', 'built']);
});

test('only `all` waits for a job that was started in the background on purpose', async () => {
  const script = `${untilGo({ run_in_background: true })} say:started on:job say:stopped`;
  const cwd = host.dir();
  const settled = await host.ask(script, { until: 'settled', cwd });
  assert.deepEqual([settled.status, settled.text, leftovers(settled)], ['completed', 'started', ['job']]);
  const { taskId, sessionId } = await host.ask(script, { until: 'all', wait: false, cwd });
  await untilTurnEnds(host, sessionId, 1);
  go(cwd);
  assert.equal((await waitTask(host, taskId)).text, 'started\n\nstopped');
  await untilTurnEnds(host, settled.sessionId, 2);
  assert.equal((await getTask(host, settled.taskId)).text, 'started');
});

test('a workflow is awaited, and its agents are counted', async () => {
  for (const [extra, steps] of [
    [{}, 3],
    [{ run_in_background: true }, 4],
  ]) {
    const result = await host.ask(`${workflow('sleep:500 say:child', extra)} say:ran on:job say:done`, {
      until: 'settled',
    });
    assert.deepEqual([result.status, result.usage.totalTokens], ['completed', steps * STEP_TOKENS]);
  }
});

test('a message to an earlier subagent is awaited', async () => {
  const child = host.model.gate();
  const first = await host.ask(`${subagent(`${child} say:first`)} say:started`);
  child.open();
  await untilTurnEnds(host, first.sessionId, 2);
  const message = sendMessage(host, first.background[0].id, 'sleep:500 say:say:replied');
  const result = await host.ask(`${message} say:sent`, { sessionId: first.sessionId, until: 'settled' });
  assert.deepEqual(
    [result.text, result.sharedTurn, result.usage.totalTokens],
    ['sent\n\nreplied', undefined, 4 * STEP_TOKENS],
  );
});

test('a cancel stops every kind of work, and nothing wakes', () => assertCancelStopsEverything(host, false));

test('cancelling a task that has ended stops what it left, and keeps its status', () =>
  assertCancelStopsEverything(host, true));

test("a leftover's turn stays under its task's denyApprovals, also after a reload", async () => {
  const cwd = host.dir();
  const script = `${untilGo({ run_in_background: true })} say:started on:job ${escalate('true')} say:after`;
  const { sessionId } = await host.ask(script, { denyApprovals: true, cwd });
  await host.toggle();
  await host.rpc('dsh.tasks.list');
  go(cwd);
  const log = await untilTurnEnds(host, sessionId, 2);
  assert.equal(log.find(({ type }) => type === 'approval/decided').data.outcome, 'rejected');
});

test("a reminder is listed, is not awaited, and fires under its task's denyApprovals", async () => {
  const result = await host.ask(`${reminder(host, 2)} say:set on:reminder ${escalate('true')}`, {
    until: 'all',
    denyApprovals: true,
  });
  assert.deepEqual([result.text, leftovers(result)], ['set', ['reminder']]);
  const log = await untilTurnEnds(host, result.sessionId, 2);
  assert.equal(log.find(({ type }) => type === 'approval/decided').data.outcome, 'rejected');
  await until(async () => (await getTask(host, result.taskId)).background === undefined);
});

test("a leftover's approval is pending under its task", async () => {
  const cwd = host.dir();
  const { taskId } = await host.ask(`${untilGo({ run_in_background: true })} say:started on:job ${escalate('true')}`, {
    cwd,
  });
  go(cwd);
  const item = await until(async () => (await host.rpc('dsh.approvals.pending', { taskId })).pending[0]);
  assert.equal(item.toolName, 'bash');
  await cancel(taskId);
});

test('calls inside run_code count as any other', async () => {
  const nested = `await tools.write({ file_path: 'a', content: 'x' }).catch(() => {});
    await tools.bash({ command: 'echo > b', description: 'test' })`;
  const direct = `(await import('node:fs')).writeFileSync('c', 'x')`;
  const params = { agentPreset: 'ptc', permissionPreset: 'read-only', cwd: host.dir() };
  const result = await host.ask(`${runCode(nested)} ${runCode(direct)} say:done`, params);
  assert.deepEqual(causes(result), ['write sandbox', 'bash sandbox', 'run_code sandbox']);
  assert.deepEqual(
    result.tools.map(({ name }) => name),
    ['run_code', 'write', 'bash', 'run_code'],
  );
});

test('a request from inside run_code is shown whole, and its answer returns at once', async () => {
  const cwd = host.dir();
  const program = `await tools.bash({ command: 'echo wide', description: 'test', sandbox_permissions: 'danger-full-access', justification: 'test' });
    await tools.ask_user_question({ questions: [{ id: 'q', question: 'Which?' }] });
    await tools.bash({ command: 'while [ ! -e go ]; do sleep 0.05; done', description: 'test' })`;
  const { taskId, pending } = await host.ask(`${runCode(program)} say:done`, {
    agentPreset: 'ptc',
    cwd,
    returnOnPending: true,
  });
  assert.equal(JSON.parse(pending[0].arguments).command, 'echo wide');
  await host.rpc('dsh.approvals.resolve', { approvalId: pending[0].id, decision: 'allow-once' });
  const [question] = (await waitTask(host, taskId, { returnOnPending: true })).pending;
  assert.equal(question.toolName, 'ask_user_question');
  await host.rpc('dsh.questions.answer', { questionId: question.id, answers: [{ id: 'q', custom: 'A' }] });
  go(cwd);
  assert.equal((await waitTask(host, taskId)).text, 'done');
});

test("the minimal preset's shell is refused like any other, and an ordinary failure is no refusal", async () => {
  const shell = (command) => tool('bash', { command });
  const ask = (command, permissionPreset) =>
    host.ask(`${shell(command)} say:done`, { agentPreset: 'minimal', permissionPreset, cwd: host.dir() });
  assert.deepEqual(causes(await ask('echo x > m.txt', 'read-only')), ['bash sandbox']);
  assert.equal(causes(await ask('echo Read-only file system; false', 'danger-full-access')), undefined);
  assert.equal(causes(await ask('echo Permission denied; false', 'read-only')), undefined);
});

test('a plan that nobody can review is a refusal', async () => {
  const sessionId = await host.session();
  await probe(host, 'enterPlanMode', { sessionId });
  const plan = tool('exit_plan_mode', { plan: '# Plan' });
  const { code, stdout } = await host.cli(['ask', '--unattended', '--json', '--session', sessionId, plan]);
  assert.deepEqual([code, causes(JSON.parse(stdout))], [4, ['exit_plan_mode approval']]);
});

test('a compaction is counted', async () => {
  const script = `repeat:3000 say:lorem-ipsum-dolor ${bash('true')} repeat:90000 input:990000 say:lorem-ipsum ${bash('true')}`;
  const { sessionId, usage } = await host.ask(script);
  const { records } = await host.rpc('dsh.sessions.history', { sessionId, limit: 500 });
  const spenders = records.filter(({ data }) => data.usage);
  assert.ok(spenders.some(({ type }) => type === 'compaction/summary'));
  assert.equal(
    usage.totalTokens,
    spenders.reduce((sum, { data }) => sum + data.usage.totalTokens, 0),
  );
});

test('a result says what, who, where and how long', async () => {
  const [cwd, long] = [host.dir(), `say:narration ${bash('mkdir sub')} sleep:200 say:${'终'.repeat(90)}`];
  const { stdout } = await host.cli(['ask', '--json', '--cwd', cwd, '--project', 'p', '--idempotency-key', 'k', long]);
  const { title, client, directory, elapsedMs, taskId, sessionId } = JSON.parse(stdout);
  assert.deepEqual([title, client, directory], [[...long].slice(0, 80).join(''), 'cli', cwd]);
  assert.ok(elapsedMs >= 200);
  const [item] = (await host.rpc('dsh.tasks.list', { sessionId })).items;
  assert.deepEqual(
    [
      item.title,
      item.client,
      item.directory,
      item.elapsedMs,
      item.project,
      item.idempotencyKey,
      item.usage.totalTokens,
    ],
    [title, 'cli', cwd, elapsedMs, 'p', 'k', 2 * STEP_TOKENS],
  );
  assert.equal((await host.cli(['tasks', 'get', '--final', taskId])).stdout, `${'终'.repeat(90)}\n`);
  const moved = await host.ask(`${tool('working_directory', { cd: 'sub' })} say:ok`, { sessionId, title: 'Move' });
  assert.deepEqual([moved.title, moved.directory, moved.sharedTurn], ['Move', join(cwd, 'sub'), undefined]);
  assert.ok(!(await (await fetch(`${host.url}/status`)).text()).includes('Move'));
});

test('the inventory lists every tool and event type that this DSH has', async () => {
  const inventory = readFileSync(join(root, 'docs', 'development', 'host-inventory.md'), 'utf8');
  const listed = new Set([...inventory.matchAll(/^\|(.*?)\|/gm)].flatMap(([, cell]) => cell.match(/[^`\s,]+/g)));
  const { tools, events } = await probe(host, 'offers');
  assert.ok(tools.standard.includes('create_goal') && events.includes('turn/end'));
  assert.deepEqual(
    [...Object.values(tools).flat(), ...events].filter((name) => !listed.has(name)),
    [],
  );
});

test('without a sandbox, run_code and the minimal shell are refused', async (t) => {
  const bare = new TestHost();
  t.after(() => bare.dispose());
  await bare.install();
  const failing = bare.dir('no-sandbox');
  writeFileSync(join(failing, 'bwrap'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  bare.options.env = { PATH: `${failing}:${bare.env.PATH}` };
  await bare.start();
  assert.deepEqual(causes(await bare.ask(runCode('return 1'), { agentPreset: 'ptc' })), ['run_code no-sandbox']);
  assert.deepEqual(causes(await bare.ask(tool('bash', { command: 'true' }), { agentPreset: 'minimal' })), [
    'bash no-sandbox',
  ]);
});
