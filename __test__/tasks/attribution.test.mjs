// Our asks in a session that someone at the GUI is also using.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  collect,
  failure,
  getTask,
  guiHolds,
  range,
  seededRandom,
  startHeld,
  untilRuns,
  waitTask,
} from '../support/helpers.mjs';
import { until, useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const host = useHost(withProbe());
const lastTurn = (sessionId) => host.rpc('dsh.sessions.wait', { sessionId });

test('100 asks interleaved with a second party each get their own answer', async (t) => {
  const random = seededRandom(7);
  let theirsFirst = 0;
  for (const round of range(5)) {
    const sessionId = await host.session();
    for (const index of range(20)) {
      const label = `${round}-${index}`;
      const theirs = () => host.guiPrompt(sessionId, `sleep:${Math.floor(random() * 40)} say:theirs-${label}`);
      const order = random();
      if (order < 0.4) await theirs();
      const asking = host.ask(`say:ours-${label} sleep:30`, { sessionId });
      if (order >= 0.7) await until(() => host.executions(`ours-${label} `));
      const [result] = await Promise.all([asking, order >= 0.4 && theirs()]);
      assert.deepEqual([result.status, result.text, result.sharedTurn], ['completed', `ours-${label}`, undefined]);
      if (result.turn === index * 2 + 2) theirsFirst += 1;
      await until(async () => (await lastTurn(sessionId)).turn === index * 2 + 2);
    }
  }
  t.diagnostic(`the other party's turn came first in ${theirsFirst} of 100`);
  assert.ok(theirsFirst >= 30 && theirsFirst < 100);
});

for (const [ending, script] of [
  ['cancelled', 'say:theirs'],
  ['failed', 'tool:read:{"file_path":"x"} fail:401'],
]) {
  for (const mode of ['queue', 'steer']) {
    test(`our prompt (${mode}) still runs when the turn ahead of it is ${ending}`, async () => {
      const sessionId = await host.session();
      const gate = await guiHolds(host, sessionId, script);
      const { taskId, status } = await host.ask('say:ours', { sessionId, wait: false, mode });
      assert.equal(status, 'queued');
      if (ending === 'cancelled') await host.guiCancel(sessionId);
      gate.open();
      const result = await waitTask(host, taskId);
      assert.deepEqual([result.status, result.text], ['completed', 'ours']);
    });
  }
}

test('a turn cancelled before its user message is logged is aborted, and does not hang', async () => {
  const sessionId = await host.session();
  await probe(host, 'cancelOnClaim', { sessionId });
  const result = await host.ask('say:never', { sessionId });
  assert.deepEqual([result.status, result.turn], ['aborted', 1]);
  const { records } = await host.rpc('dsh.sessions.history', { sessionId });
  assert.ok(records.some(({ type }) => type === 'turn/end') && !records.some(({ type }) => type === 'user/message'));
});

test('a prompt that is discarded from the inbox is aborted at once', async () => {
  const sessionId = await host.session();
  const gate = await guiHolds(host, sessionId);
  const { taskId } = await host.ask('say:never', { sessionId, wait: false });
  await probe(host, 'clearInbox', { sessionId });
  const result = await waitTask(host, taskId);
  assert.deepEqual([result.status, result.turn, result.reason], ['aborted', 0, { kind: 'discarded' }]);
  gate.open();
});

test('a turn that takes in a steer is shared, and no longer ours to cancel', async () => {
  const { sessionId, taskId, gate } = await startHeld(host, 'say:ours');
  const steered = host.model.gate();
  await host.guiPrompt(sessionId, `${steered} say:steered`, 'steer');
  gate.open();
  await steered.reached;
  const refusal = await failure(host.rpc('dsh.tasks.cancel', { taskId }));
  assert.deepEqual([refusal.code, refusal.data.taskId], [-32004, taskId]);
  steered.open();
  const result = await waitTask(host, taskId);
  assert.deepEqual([result.status, result.text, result.sharedTurn], ['completed', 'ours\n\nsteered', true]);
});

test('cancelling a task that is queued behind someone else leaves their turn alone', async () => {
  const sessionId = await host.session();
  const gate = await guiHolds(host, sessionId);
  for (const held of [{}, { permissionPreset: 'read-only' }]) {
    const { taskId } = await host.ask('say:cancelled-in-line', { sessionId, wait: false, ...held });
    const cancelled = await host.rpc('dsh.tasks.cancel', { taskId });
    assert.deepEqual([cancelled.status, cancelled.turn, cancelled.reason], ['aborted', 0, { kind: 'cancelled' }]);
  }
  gate.open();
  const theirs = await lastTurn(sessionId);
  assert.deepEqual([theirs.status, theirs.text, theirs.turn], ['completed', 'theirs', 1]);
  assert.equal(host.executions('cancelled-in-line'), 0);
});

test('a stream shows other turns too, and marks its own', async () => {
  const sessionId = await host.session();
  const gate = await guiHolds(host, sessionId);
  const streaming = collect(host.stream({ text: 'say:ours', sessionId }));
  await until(async () =>
    (await host.rpc('dsh.sessions.history', { sessionId })).records.some((r) => JSON.stringify(r).includes('say:ours')),
  );
  gate.open();
  const deltas = (await streaming).filter((line) => line.frame?.frame?.chunk?.type === 'text-delta');
  assert.deepEqual(
    deltas.map((line) => [line.frame.frame.chunk.text, line.own]),
    [
      ['theirs', undefined],
      ['ours', true],
    ],
  );
});

test('a caller that disconnects frees its slot, stops no task, and skips the rest of its batch', async () => {
  const [sessionId, gate, leave] = [await host.session(), host.model.gate(), new AbortController()];
  const ask = (id, text) => ({ id, method: 'ask', params: { sessionId, text, idempotencyKey: `batch-${id}` } });
  const batch = failure(
    host.post([ask(1, `${gate} say:first`), ask(2, 'say:rest-of-batch')], { signal: leave.signal }),
  );
  await gate.reached;
  const inLine = failure(host.ask('say:left-the-line', { sessionId, queue: true }, { signal: leave.signal }));
  await untilRuns(host, 2);
  leave.abort();
  await Promise.all([batch, inLine, untilRuns(host, 0)]);
  const next = await until(() => host.ask('say:next', { sessionId, wait: false }));
  gate.open();
  assert.equal((await waitTask(host, next.taskId)).text, 'next');
  const first = await host.rpc('dsh.tasks.get', { idempotencyKey: 'batch-1' });
  assert.deepEqual([first.status, first.text, host.executions('rest-of-batch')], ['completed', 'first', 0]);
  const [left] = (await host.rpc('dsh.tasks.list', { sessionId, status: 'aborted' })).items;
  assert.equal((await getTask(host, left.taskId)).reason.kind, 'never-started');
});

test('an archived session blocks an ask, and a project moves on from it', async () => {
  const first = await host.ask('say:ok', { project: 'archived', cwd: host.dir() });
  await probe(host, 'archive', { sessionId: first.sessionId });
  assert.equal((await host.ask('say:no', { sessionId: first.sessionId })).status, 'blocked');
  const second = await host.ask('say:ok', { project: 'archived' });
  assert.deepEqual([second.status, second.created, second.cwd], ['completed', true, first.cwd]);
});
