// Keys, projects, listing and following, on a host that stays up.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { collect, failure, getTask, guiHolds, range, startHeld, untilRuns, waitTask } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const host = useHost(withProbe());
const seqs = (lines) => lines.flatMap((line) => line.frame?.event?.seq ?? []);

test('50 concurrent asks with one key run once, and all get the answer', async () => {
  const before = (await host.rpc('dsh.sessions.list')).total;
  const results = await Promise.all(
    range(50).map(() => host.ask('say:only-once', { idempotencyKey: 'fifty', title: 'Fifty' })),
  );
  assert.deepEqual(
    [...new Set(results.map(({ text, taskId }) => `${text} ${taskId}`))],
    [`only-once ${results[0].taskId}`],
  );
  assert.equal(results.filter(({ replayed }) => replayed).length, 49);
  assert.equal(host.executions('only-once'), 1);
  assert.equal((await host.rpc('dsh.sessions.list')).total, before + 1);
  for (const name of ['ledger.sqlite', 'ledger.sqlite-wal']) {
    assert.ok(!readFileSync(join(host.state, name)).includes('say:only-once'), 'the prompt is not stored');
  }
});

test('a retry after a lost reply gets the first execution', async () => {
  const [gate, leave] = [host.model.gate(), new AbortController()];
  const send = (params, options) => host.ask(`${gate} say:lost-reply`, { idempotencyKey: 'lost', ...params }, options);
  const lost = failure(send({}, { signal: leave.signal }));
  await gate.reached;
  leave.abort();
  await Promise.all([lost, untilRuns(host, 0)]);
  const standing = await send({ wait: false, queue: true });
  assert.deepEqual([standing.status, standing.replayed], ['running', true]);
  gate.open();
  const retried = await send({ timeoutMs: 60_000 });
  assert.deepEqual([retried.text, retried.taskId, host.executions('lost-reply')], ['lost-reply', standing.taskId, 1]);

  const reused = await failure(host.ask('say:other', { idempotencyKey: 'lost', model: 'nope' }));
  assert.deepEqual(
    [reused.code, reused.data],
    [-32602, { kind: 'task/key-reused', taskId: retried.taskId, sessionId: retried.sessionId }],
  );
});

test('a refused request frees its key, and prompt takes one too', async () => {
  for (const bad of [{ model: 'nope' }, { agentPreset: 'nope' }]) {
    await assert.rejects(host.ask('say:no', { idempotencyKey: 'freed', ...bad }), { code: -32602 });
  }
  const { sessionId, replayed } = await host.ask('say:yes', { idempotencyKey: 'freed' });
  assert.equal(replayed, undefined);
  const prompt = () => host.rpc('dsh.sessions.prompt', { sessionId, text: 'say:p', idempotencyKey: 'prompted' });
  assert.deepEqual({ ...(await prompt()), replayed: true }, await prompt());
  await assert.rejects(host.ask('x', { idempotencyKey: '键'.repeat(201) }), { code: -32602, data: { limit: 200 } });
  await assert.rejects(host.rpc('dsh.tasks.get', { idempotencyKey: 'unused' }), { code: -32003 });
  await assert.rejects(host.rpc('dsh.tasks.get', {}), { code: -32602 });
});

test('a project is one lasting session, even when its first asks race', async () => {
  const cwd = host.dir();
  const results = await Promise.all(range(4).map((n) => host.ask(`say:${n}`, { project: '文档', cwd, queue: true })));
  assert.deepEqual(
    results.map(({ text }) => text),
    ['0', '1', '2', '3'],
  );
  assert.equal(new Set(results.map(({ sessionId }) => sessionId)).size, 1);
  assert.equal(results.filter(({ created }) => created).length, 1);
  assert.equal((await host.ask('say:again', { project: '文档' })).turn, 5);
  await assert.rejects(host.ask('x', { project: '文档', cwd: host.dir() }), { code: -32602, message: /`cwd`/ });
  await assert.rejects(host.ask('x', { project: '文档', sessionId: results[0].sessionId }), { code: -32602 });
});

test('a task keeps its own result whatever follows, and is listed newest first', async () => {
  const first = await host.ask('say:first');
  const { sessionId } = first;
  const second = await host.ask('fail:400', { sessionId });
  const third = await startHeld(host, 'say:third', { sessionId });
  assert.equal((await waitTask(host, first.taskId)).text, 'first');
  const list = async (params) => {
    const { items, hasMore } = await host.rpc('dsh.tasks.list', { sessionId, ...params });
    assert.ok(items.every((item) => !('text' in item)));
    return [items.map(({ taskId, status }) => [taskId, status]), hasMore];
  };
  assert.deepEqual(await list({ limit: 2 }), [
    [
      [third.taskId, 'running'],
      [second.taskId, 'error'],
    ],
    true,
  ]);
  assert.deepEqual(await list({ before: second.taskId }), [[[first.taskId, 'completed']], false]);
  assert.deepEqual(await list({ status: 'error' }), [[[second.taskId, 'error']], false]);
  await assert.rejects(list({ status: 'done' }), { code: -32602 });

  const expired = await waitTask(host, third.taskId, { timeoutMs: 1000 });
  assert.deepEqual([expired.status, (await getTask(host, third.taskId)).status], ['timeout', 'running']);
  assert.equal((await host.rpc('dsh.tasks.cancel', { taskId: third.taskId })).status, 'aborted');
  assert.equal((await host.rpc('dsh.tasks.cancel', { taskId: first.taskId })).status, 'completed');
  await assert.rejects(host.rpc('dsh.tasks.resolve', { taskId: first.taskId, status: 'error' }), { code: -32602 });
});

test('toggling the plugin in mid-turn loses nothing', async () => {
  const [during, after] = [host.model.gate(), host.model.gate()];
  const script = `say:before ${bash('true')} ${during} say:while-off ${bash('true')} ${after} say:after`;
  const { taskId, sessionId } = await host.ask(script, { wait: false });
  const queued = await host.ask('say:queued', { sessionId, wait: false });
  const held = await host.ask('say:held', { sessionId, wait: false, model: 'deepseek-flash', idempotencyKey: 'held' });
  await during.reached;
  await host.setEnabled(false);
  during.open();
  await after.reached;
  await host.setEnabled(true);
  await host.ready();
  assert.equal((await getTask(host, taskId)).status, 'running');
  after.open();
  const result = await waitTask(host, taskId);
  assert.deepEqual([result.status, result.text, result.tools.length], ['completed', 'before\n\nwhile-off\n\nafter', 2]);
  assert.equal((await waitTask(host, queued.taskId)).text, 'queued');
  const lost = await getTask(host, held.taskId);
  assert.deepEqual([lost.status, lost.reason], ['aborted', { kind: 'never-started' }]);
  assert.equal((await host.ask('say:held', { idempotencyKey: 'held' })).replayed, undefined);
});

test('a follower that is cut off 20 times sees each logged event exactly once', async () => {
  const sessionId = await host.session();
  const gates = [await guiHolds(host, sessionId), ...range(10).map(() => host.model.gate())];
  const script = gates.slice(1).map((gate) => `${gate} ${bash('true')}`);
  const { taskId } = await host.ask(`${script.join(' ')} say:done`, { sessionId, wait: false });
  const seen = [];
  for (const cut of range(20)) {
    gates[cut]?.open();
    const enough = seen.length + (cut === 0 ? 1 : 3);
    for await (const line of host.stream({ taskId, after: seen.at(-1) })) {
      assert.notEqual(line.type, 'result');
      if (seen.push(...seqs([line])) === enough) break;
    }
  }
  const rest = await collect(host.stream({ taskId, after: seen.at(-1) }));
  assert.equal(rest.at(-1).text, 'done');

  const { records } = await host.rpc('dsh.sessions.history', { sessionId, limit: 500 });
  const inserted = records.find(({ data }) => data.inserted?.[0]?.source.rpcId === taskId).seq;
  const started = records.findLast(({ type }) => type === 'turn/start').seq;
  const expected = [inserted, ...range(rest.at(-1).lastSeq - started + 1).map((n) => started + n)];
  assert.deepEqual([...seen, ...seqs(rest)], expected);
  assert.deepEqual(seqs(await collect(host.stream({ taskId }))), expected, 'and again once the task has ended');
});

test('a follower that stops reading is dropped with a cursor, and holds nobody up', async () => {
  const { taskId, sessionId, gate } = await startHeld(host, 'say:done');
  const headers = { authorization: `Bearer ${host.token}` };
  const [stalled] = await once(
    request(`${host.url}/stream`, { method: 'POST', headers }).end(JSON.stringify({ taskId })),
    'response',
  );
  await untilRuns(host, 1);
  await probe(host, 'flood', { sessionId, count: 600, bytes: 100_000 });
  await host.rpc('dsh.sessions.cancel', { sessionId });
  gate.open();
  const { lastSeq } = await waitTask(host, taskId);
  const lines = Buffer.concat(await stalled.toArray())
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { kind, data } = lines.at(-1).error;
  assert.deepEqual([kind, data.taskId, data.after], ['stream/too-slow', taskId, seqs(lines).at(-1)]);
  const resumed = seqs(await collect(host.stream({ taskId, after: data.after })));
  assert.deepEqual(
    resumed,
    range(lastSeq - data.after).map((n) => data.after + n + 1),
  );
  await until(async () => (await host.rpc('ping')).activeRuns.length === 0);
});
