// Tasks that share a session do not disturb each other.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  causes,
  getTask,
  go,
  guiHolds,
  range,
  startHeld,
  untilRuns,
  untilTurnEnds,
  waitTask,
} from '../support/helpers.mjs';
import { subagent, tool, until, untilGo, useHost, write } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const host = useHost({ ...withProbe(), config: { approvals: { mode: 'delegate' } } });
const QUESTION = tool('ask_user_question', { questions: [{ id: 'q', question: 'Which?' }] });

/** Starts B, and lets the job that A left behind end in B's turn. */
async function besideAnotherJob(script, params) {
  const cwd = host.dir();
  const { sessionId } = await host.ask(`${untilGo({ run_in_background: true })} say:A`, { cwd });
  const second = await startHeld(host, script, { sessionId, ...params });
  go(cwd);
  await until(async () => !(await probe(host, 'activity', { sessionId })).includes('job'));
  second.gate.open();
  return second.taskId;
}

test("the answer to another task's job is flagged, and is neither finalText nor output", async () => {
  const taskId = await besideAnotherJob('say:{"b":1} on:job say:about-A', {
    outputSchema: { required: ['b'], type: 'object' },
  });
  const { status, text, sharedTurn, finalText, output } = await waitTask(host, taskId);
  assert.deepEqual(
    [status, text, sharedTurn, finalText, output],
    ['completed', '{"b":1}\n\nabout-A', true, '{"b":1}', { b: 1 }],
  );
});

test("another task's job does not take the cancel away", async () => {
  const gate = host.model.gate();
  const taskId = await besideAnotherJob(`say:B on:job ${gate} say:never`);
  await gate.reached;
  const { status, sharedTurn } = await host.rpc('dsh.tasks.cancel', { taskId });
  assert.deepEqual([status, sharedTurn], ['aborted', true]);
});

test('a task keeps its settings to its end, corrective turn included', async () => {
  const [cwd, child] = [host.dir(), host.model.gate()];
  const script = `${subagent(`${child} say:done`)} say:started endturn ${write('a')} say:prose endturn ${write('b')} say:{}`;
  const params = {
    cwd,
    permissionPreset: 'read-only',
    until: 'settled',
    outputSchema: { type: 'object' },
    wait: false,
  };
  const first = await host.ask(script, params);
  const { sessionId } = first;
  await untilTurnEnds(host, sessionId, 1);
  const second = await host.ask(`${write('c')} say:B`, { sessionId, permissionPreset: 'workspace-write', wait: false });
  child.open();
  assert.deepEqual(causes(await waitTask(host, first.taskId)), ['write sandbox', 'write sandbox']);
  assert.equal((await waitTask(host, second.taskId)).text, 'B');
  assert.deepEqual(
    ['a', 'b', 'c'].map((name) => existsSync(join(cwd, name))),
    [false, false, true],
  );
});

test("a task with settings is not stuck behind someone's parked prompt", async () => {
  const { sessionId, taskId } = await startHeld(host, 'say:never');
  await host.guiPrompt(sessionId, 'say:parked');
  const held = await host.ask('say:B', { sessionId, permissionPreset: 'read-only', wait: false });
  await host.rpc('dsh.tasks.cancel', { taskId });
  const { status, text, turn } = await waitTask(host, held.taskId, { timeoutMs: 60_000 });
  assert.deepEqual([status, text, turn], ['completed', 'B', 3]);
});

test('a fork does not run a task again', async () => {
  const [first, gate] = [await startHeld(host, 'say:A'), host.model.gate()];
  const { sessionId } = first;
  const second = await host.ask(`${gate} say:forked-once`, { sessionId, wait: false });
  first.gate.open();
  await gate.reached;
  const fork = await host.web('session/fork', { request: { sessionId } });
  gate.open();
  await host.guiPrompt(fork.sessionId, 'say:in-the-fork');
  await until(() => host.executions('in-the-fork'));
  assert.deepEqual([(await waitTask(host, second.taskId)).text, host.executions('forked-once')], ['forked-once', 1]);
});

test('a fork that was made while the plugin was off does not run a task again', async () => {
  const first = await startHeld(host, 'say:A');
  const { sessionId } = first;
  const second = await host.ask('say:forked-unseen', { sessionId, wait: false });
  first.gate.open();
  await waitTask(host, second.taskId);
  const { seq } = (await untilTurnEnds(host, sessionId, 1)).find(({ type }) => type === 'turn/end');
  await host.setEnabled(false);
  const fork = await host.web('session/fork', { request: { sessionId, atSeq: seq } });
  await host.toggle();
  assert.equal((await host.ask('say:own', fork)).text, 'own');
  assert.equal(host.executions('forked-unseen'), 1);
});

test("looking at a task does not keep its owner's wait from waking", async () => {
  const { taskId } = await host.ask(QUESTION, { wait: false });
  await until(async () => (await getTask(host, taskId)).pending);
  await host.cli(['tasks', 'wait', '--return-on-pending', taskId]);
  assert.equal((await waitTask(host, taskId, { returnOnPending: true, timeoutMs: 5000 })).status, 'running');
  await host.rpc('dsh.tasks.cancel', { taskId });
});

test('every wait that is open when a question comes is woken', async () => {
  const { taskId, gate } = await startHeld(host, QUESTION);
  const waits = range(5).map(() => waitTask(host, taskId, { returnOnPending: true, timeoutMs: 20_000 }));
  await untilRuns(host, 5);
  gate.open();
  for (const { status } of await Promise.all(waits)) assert.equal(status, 'running');
  await host.rpc('dsh.tasks.cancel', { taskId });
});

test('a queued prompt that someone edits is shared', async () => {
  const sessionId = await host.session();
  const gate = await guiHolds(host, sessionId);
  const { taskId } = await host.ask('say:ours', { sessionId, wait: false });
  const [itemId] = await probe(host, 'queued', { sessionId });
  const action = { kind: 'edit', content: [{ type: 'text', text: 'say:edited' }] };
  await host.web('session/updateQueue', { request: { sessionId, itemId, action } });
  gate.open();
  const { text, sharedTurn } = await waitTask(host, taskId);
  assert.deepEqual([text, sharedTurn], ['edited', true]);
});

test('two questions with one tool call id have different ids', async () => {
  const ask = () => host.ask(`callid:7 ${QUESTION} say:answered`, { returnOnPending: true, timeoutMs: 20_000 });
  const tasks = [await ask(), await ask()];
  assert.notEqual(tasks[0].pending[0].id, tasks[1].pending[0].id);
  for (const { taskId, pending } of tasks.toReversed()) {
    const answer = { questionId: pending[0].id, answers: [{ id: 'q', custom: 'A' }] };
    assert.equal((await host.rpc('dsh.questions.answer', answer)).taskId, taskId);
  }
});

test('a claimed prompt that returns to the inbox runs in the turn that claims it next', async () => {
  const sessionId = await host.session();
  await probe(host, 'returnClaim', { sessionId });
  const { status, text, turn } = await host.ask('say:returned', { sessionId });
  assert.deepEqual([status, text, turn, host.executions('returned')], ['completed', 'returned', 2, 1]);
});

test('100 asks at once do not overrun the limit on held tasks', async () => {
  await host.configure({ maxSessions: 20 });
  const sessionId = await host.session();
  await guiHolds(host, sessionId);
  const params = { sessionId, permissionPreset: 'read-only', queue: true, wait: false };
  const replies = await Promise.allSettled(range(100).map(() => host.ask('say:held', params)));
  assert.equal(replies.filter(({ status }) => status === 'fulfilled').length, 20);
  assert.deepEqual([...new Set(replies.flatMap(({ reason }) => reason?.code ?? []))], [-32004]);
});
