// Who decides, in each mode. What the GUI itself shows is in gui-approvals.test.mjs.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getTask, startHeld, waitTask } from '../support/helpers.mjs';
import { escalate, tool, until, useHost } from '../support/host.mjs';

const host = useHost();
const QUESTION = tool('ask_user_question', {
  questions: [{ id: 'q', question: 'Which?', options: [{ label: 'A' }, { label: 'B' }] }],
});
const decide = (approvalId, decision) => host.rpc('dsh.approvals.resolve', { approvalId, decision });
const untilPending = (script, params) => host.ask(script, { returnOnPending: true, ...params });
const lastToolResult = () => JSON.stringify(host.requests.at(-1).body.messages.at(-1));

/** Approvals in a turn that a person started, and in one that they share with a task. */
async function assertPeopleKeepTheirApprovals() {
  const { sessionId, taskId, gate } = await startHeld(host, 'say:ours');
  await host.guiPrompt(sessionId, `${escalate('true')} say:steered`, 'steer');
  gate.open();
  const [shared] = (await waitTask(host, taskId, { returnOnPending: true })).pending;
  await assert.rejects(decide(shared.id, 'allow-once'), { code: -32002 });
  await host.guiCancel(sessionId);
  assert.equal((await waitTask(host, taskId)).refusals, undefined);

  await host.guiPrompt(sessionId, `${escalate('true')} say:theirs`);
  const behind = await host.ask('say:behind', { sessionId, wait: false, denyApprovals: true });
  const [theirs] = (await host.rpc('dsh.sessions.wait', { sessionId, returnOnPending: true })).pending;
  await assert.rejects(decide(theirs.id, 'allow-once'), ({ code }) => [-32002, -32003].includes(code));
  assert.deepEqual(await host.rpc('dsh.approvals.pending'), { pending: [] });
  const still = await host.rpc('dsh.sessions.wait', { sessionId, timeoutMs: 1000 });
  assert.deepEqual([still.status, still.pending], ['timeout', [theirs]]);
  await host.guiCancel(sessionId);
  assert.equal((await waitTask(host, behind.taskId)).text, 'behind');
}

test('off: a pending approval shows once, and no caller can decide it', async () => {
  const { status, pending, taskId, sessionId } = await untilPending(`${escalate('echo hi')} say:done`);
  const [{ id, kind, toolName, reason }] = pending;
  assert.deepEqual(
    [status, kind, toolName, JSON.parse(pending[0].arguments).command],
    ['running', 'approval', 'bash', 'echo hi'],
  );
  assert.match(reason, /escalate/);
  assert.deepEqual(await host.rpc('dsh.approvals.pending', { taskId }), {
    pending: [{ ...pending[0], taskId, sessionId }],
  });
  await assert.rejects(decide(id, 'allow-once'), { code: -32002 });
  await assert.rejects(host.rpc('dsh.questions.answer', { questionId: id, answers: [] }), { code: -32002 });
  const again = await waitTask(host, taskId, { returnOnPending: true, timeoutMs: 1000 });
  assert.deepEqual([again.status, again.pending], ['timeout', pending]);
  await host.rpc('dsh.tasks.cancel', { taskId });
  assert.equal((await getTask(host, taskId)).pending, undefined);
});

test('off: what the host rejects by itself is never pending', async () => {
  const child = tool('subagent', { description: 'child', prompt: `${escalate('true')} `.repeat(5) });
  const result = await untilPending(`${child} say:done`, { until: 'settled' });
  assert.deepEqual([result.status, result.refusals.length], ['completed', 5]);
});

test('deny: nothing hangs, in a subagent either', async () => {
  await host.configure({ approvals: { mode: 'deny' } });
  const child = tool('subagent', { description: 'child', prompt: `${escalate('true')} ${QUESTION} say:child` });
  const result = await untilPending(`${escalate('true')} ${QUESTION} ${child} say:done`, { until: 'settled' });
  assert.deepEqual([result.status, result.refusals.map(({ cause }) => cause)], ['completed', ['approval', 'approval']]);
  assert.equal(result.tools[1].error.code, 'ASK_CANCELLED');
});

test('deny: an approval raised while the plugin was off is shown, since only the GUI has it', async () => {
  const { taskId, gate } = await startHeld(host, `${escalate('true')} say:done`);
  await host.setEnabled(false);
  gate.open();
  await host.toggle();
  const { status, pending, refusals } = await waitTask(host, taskId, { returnOnPending: true });
  assert.deepEqual([status, pending.length, refusals], ['running', 1, undefined]);
  await host.rpc('dsh.tasks.cancel', { taskId });
});

test("deny: a person's approval is not ours to reject", assertPeopleKeepTheirApprovals);

test('delegate: an allowance covers one call, and a rejection is a refusal', async () => {
  await host.configure({ approvals: { mode: 'delegate' } });
  const cwd = host.dir();
  const first = await untilPending(`${escalate('echo > one')} ${escalate('echo > two')} say:done`, { cwd });
  assert.deepEqual(await decide(first.pending[0].id, 'allow-once'), { accepted: true, taskId: first.taskId });
  await assert.rejects(decide(first.pending[0].id, 'allow-once'), { code: -32003 });
  const second = await waitTask(host, first.taskId, { returnOnPending: true });
  await decide(second.pending[0].id, 'reject');
  const result = await waitTask(host, first.taskId);
  assert.deepEqual(result.refusals, [{ callId: result.tools[1].callId, name: 'bash', cause: 'approval' }]);
  assert.deepEqual(
    ['one', 'two'].map((name) => existsSync(join(cwd, name))),
    [true, false],
  );
});

test('delegate: a waiting command says what it waits for, and the CLI can respond', async () => {
  const asking = host.launchCli(['ask', `${escalate('true')} ${escalate('true')} ${QUESTION} say:done`]);
  const announced = (pattern, index) => until(() => [...asking.out.stderr.matchAll(pattern)][index]?.[1]);
  const approval = await announced(/dsh-rpc approve (\S+),/g, 0);
  assert.match(asking.out.stderr, /waiting for approval .* for bash .*\n {2}respond in DSH, in session-/);
  assert.match((await host.cli(['pending'])).stdout, new RegExp(`^rpc-\\S+ {2}approval ${approval}`));
  assert.equal((await host.cli(['approve', approval])).stdout, `approved ${approval}\n`);
  assert.equal((await host.cli(['reject', await announced(/dsh-rpc reject (\S+)/g, 1)])).code, 0);
  const questionId = await announced(/dsh-rpc answer (\S+)/g, 0);
  await assert.rejects(host.rpc('dsh.questions.answer', { questionId, answers: [{ id: 'x' }] }), { code: -32602 });
  assert.equal((await host.cli(['answer', questionId, 'B'])).code, 0);
  const { code, stdout, stderr } = await asking.done;
  assert.deepEqual([code, stdout], [0, 'done\n']);
  assert.match(stderr, /refused: bash \(its approval was rejected\)/);
  assert.match(lastToolResult(), /selected\\":\[\\"B/);
});

test("delegate: a person's approval is not the caller's to decide", assertPeopleKeepTheirApprovals);

test('delegate: expiry rejects', async () => {
  await host.configure({ approvals: { mode: 'delegate', deadlineMs: 200 }, allowedPermissionPresets: ['read-only'] });
  const result = await host.ask(`${escalate('true')} ${QUESTION} say:done`, { permissionPreset: 'read-only' });
  assert.deepEqual(
    [result.status, result.refusals[0].cause, result.tools[1].error.code],
    ['completed', 'approval', 'ASK_CANCELLED'],
  );
});

test('allowedPermissionPresets holds for a named preset, the default and a joined session', async () => {
  assert.equal((await host.ask('say:x', { sessionId: await host.session() })).text, 'x', 'a new one is read-only');
  const { sessionId } = (await host.rpc('dsh.tasks.list')).items.at(-1);
  const refused = { code: -32002, message: /allowedPermissionPresets/ };
  for (const params of [{ permissionPreset: 'danger-full-access' }, {}, { sessionId }]) {
    await assert.rejects(host.ask('say:no', params), refused);
  }
  await assert.rejects(
    host.rpc('dsh.sessions.configure', { sessionId, permissionPreset: 'danger-full-access' }),
    refused,
  );
  assert.equal((await host.ask('say:yes', { sessionId, permissionPreset: 'read-only' })).text, 'yes');
  assert.equal((await host.ask('say:still', { sessionId })).text, 'still');
});
