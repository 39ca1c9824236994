// Commands that hang, flood, leave children or are cut short cost only their own task.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getTask, waitTask } from '../support/helpers.mjs';
import { ANY_PRESET, until, useHost, write } from '../support/host.mjs';
import { makeRepository } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost({ config: ANY_PRESET });
const counter = useRunCounter();
const PRESETS = ['workspace-write', 'danger-full-access'];

/** A command that sleeps for a long time, which can be told from every other process. */
function sleeper() {
  const seconds = `600.${Math.random().toString().slice(2, 12)}`;
  const isIt = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { toString: () => `sleep ${seconds}`, isAlive: () => readdirSync('/proc').some(isIt) };
}

/** Starts a task whose check hangs once the agent has worked, or else whose set-up does. */
async function startHanging({ inSetup, ...params } = {}) {
  const [sleep, cwd, runs] = [sleeper(), makeRepository(), counter.begin()];
  const hang = `${runs}; echo waiting for the database; (${sleep}) & wait`;
  const commands = inSetup ? { setup: hang } : { check: `test ! -e new || { ${hang}; }` };
  const task = await host.ask(`${write('new')} say:done`, { cwd, isolate: true, wait: false, ...commands, ...params });
  await until(sleep.isAlive);
  return { ...task, sleep, runs };
}

for (const permissionPreset of PRESETS) {
  test(`under ${permissionPreset}, a cancel or a time limit ends a command with its children`, async () => {
    const cancelled = await startHanging({ permissionPreset });
    assert.equal((await getTask(host, cancelled.taskId)).phase, 'checking');
    assert.equal((await host.ask('say:unhindered')).text, 'unhindered');
    const { status, check, text } = await host.rpc('dsh.tasks.cancel', { taskId: cancelled.taskId });
    assert.deepEqual([status, check.verdict, text], ['aborted', undefined, 'done']);

    const late = await startHanging({ permissionPreset, checkTimeoutMs: 3000, checkRounds: 0 });
    const result = await waitTask(host, late.taskId);
    assert.match(result.reason.message, /stopped at its time limit/);
    assert.deepEqual(
      [result.check.verdict, result.check.output, late.runs.count],
      ['failed', 'waiting for the database', 1],
    );
    await until(() => !cancelled.sleep.isAlive() && !late.sleep.isAlive());
  });

  test(`under ${permissionPreset}, a check that leaves a child behind passes, and the child ends`, async () => {
    const sleep = sleeper();
    const task = await host.ask('say:x', { cwd: host.dir(), check: `nohup ${sleep} &`, permissionPreset });
    assert.equal(task.check.verdict, 'passed');
    await until(() => !sleep.isAlive());
  });
}

test('a check that is stopped may clean up, and a server in a group of its own ends too', async () => {
  const [sleep, cwd] = [sleeper(), host.dir()];
  const check = `trap 'touch cleaned; exit 1' TERM; setsid ${sleep} & wait`;
  const { taskId } = await host.ask('say:x', { cwd, check, wait: false, permissionPreset: 'danger-full-access' });
  await until(sleep.isAlive);
  await host.rpc('dsh.tasks.cancel', { taskId });
  await until(() => !sleep.isAlive() && existsSync(join(cwd, 'cleaned')));
});

test("a later check has the task's preset, though its session has been given more", async () => {
  const [cwd, outside] = [makeRepository(), makeRepository()];
  const { taskId, sessionId } = await host.ask('say:x', { cwd });
  await host.ask('say:x', { sessionId, permissionPreset: 'danger-full-access' });
  const { check } = await host.rpc('dsh.tasks.check', { taskId, command: `touch '${outside}/out'` });
  assert.deepEqual([check.verdict, existsSync(join(outside, 'out'))], ['failed', false]);
});

test('a budget of time, and a cancel, stop a set-up', async () => {
  const overdue = await startHanging({ inSetup: true, maxDurationMs: 5000 });
  const cancelled = await startHanging({ inSetup: true });
  assert.equal((await host.rpc('dsh.tasks.cancel', { taskId: cancelled.taskId })).reason.kind, 'cancelled');
  assert.equal((await waitTask(host, overdue.taskId)).reason.kind, 'budget');
  await until(() => !overdue.sleep.isAlive() && !cancelled.sleep.isAlive());
});

test('of a flood, the agent gets the first failure and the summary', async () => {
  const check = "echo 'FAIL the first'; yes 一行 | cat -n | head -c 200000000; echo; echo '1 failed'; false";
  const task = await host.ask('say:x endturn say:y', { cwd: host.dir(), check, checkRounds: 1 });
  assert.ok(Buffer.byteLength(task.check.output) <= 4000 && task.check.output.endsWith('1 failed'));
  const told = JSON.stringify(host.requests.at(-1).body.messages.at(-1));
  assert.match(told, /FAIL the first.*1 failed/);
  assert.ok(told.length < 12_000);
});

test("a command has the task's own sandbox, and cannot read the token", async () => {
  const [cwd, outside] = [makeRepository(), makeRepository()];
  const tries = `set +e; touch '${outside}/out'; touch in; cat '${host.endpoint.tokenFile}'; true`;
  const { check } = await host.ask('say:x', { cwd, check: tries, permissionPreset: 'read-only' });
  assert.deepEqual([existsSync(join(cwd, 'in')), check.output.includes(host.token)], [false, false]);
  await host.ask('say:x', { cwd, check: tries });
  assert.deepEqual([existsSync(join(cwd, 'in')), existsSync(join(outside, 'out'))], [true, false]);
});

test('a run that a reload or a kill cuts short is not repeated, until that is asked for', async () => {
  for (const cut of [() => host.toggle(), () => host.restart('SIGKILL')]) {
    const [checking, settingUp] = [await startHanging(), await startHanging({ inSetup: true, durable: true })];
    await cut();
    for (const [task, kind] of [
      [checking, 'check-failed'],
      [settingUp, 'setup-failed'],
    ]) {
      const { status, reason, check } = await waitTask(host, task.taskId);
      assert.deepEqual([status, reason.kind, check?.verdict], ['error', kind, undefined]);
      assert.match(reason.message, /not repeated unasked/);
      await until(() => !task.sleep.isAlive());
    }
    assert.equal(checking.runs.count, 1);
    const again = await host.rpc('dsh.tasks.check', { taskId: checking.taskId, command: 'test -e new' });
    assert.equal(again.check.verdict, 'passed');
  }
});

test("what a check wrote before its caller left, or before a reload, is not among the task's changes", async () => {
  const sleep = sleeper();
  const command = `test ! -e new || { touch junk; ${sleep}; }`;
  const ask = (params) => host.ask(write('new'), { cwd: makeRepository(), isolate: true, ...params });
  const applied = async ({ taskId }) =>
    (await host.rpc('dsh.tasks.apply', { taskId, force: true })).files.map(({ path }) => path);

  for (const cut of [(leave) => leave.abort(), () => host.toggle()]) {
    const [task, leave] = [await ask(), new AbortController()];
    const checking = host.rpc('dsh.tasks.check', { taskId: task.taskId, command }, { signal: leave.signal });
    const refused = assert.rejects(checking, (error) => leave.signal.aborted || error.code === -32006);
    await until(sleep.isAlive);
    await cut(leave);
    await refused;
    assert.deepEqual(await applied(task), ['new']);
    await until(() => !sleep.isAlive());
  }
  const task = await ask({ check: command, wait: false });
  await until(sleep.isAlive);
  await host.toggle();
  assert.deepEqual(await applied(await waitTask(host, task.taskId)), ['new']);
});
