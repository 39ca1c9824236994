// A fault that passes leaves no false or final status behind, and costs no more than it must.

import assert from 'node:assert/strict';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import {
  failure,
  getTask,
  go,
  openLedger,
  range,
  startHeld,
  untilRuns,
  untilTurnEnds,
  waitTask,
} from '../support/helpers.mjs';
import { bash, tool, until, untilGo, useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

describe('passing faults', { concurrency: true }, () => {
  describe('a host that is frozen', () => {
    const hostTimeoutMs = 4000;
    const host = useHost({ ...withProbe(), config: { hostTimeoutMs } });

    test('for longer than a call may take leaves its handover never-started, and the key free', async () => {
      const path = join(host.dir(), 'notes.txt');
      writeFileSync(path, 'notes');
      const ask = () => host.ask('say:thawed', { attachments: [{ path }], idempotencyKey: 'frozen' });
      const stalled = probe(host, 'stallUpload');
      await host.session();
      const asking = ask();
      await stalled;
      process.kill(host.pid, 'SIGSTOP');
      // The length of the freeze is the fault itself.
      await delay(hostTimeoutMs + 500);
      process.kill(host.pid, 'SIGCONT');
      await until(() => probe(host, 'finishUpload').then(() => true));
      const { kind, message } = (await asking).reason;
      assert.deepEqual([kind, /did not answer|too slow/.test(message)], ['never-started', true]);
      const retry = await ask();
      assert.deepEqual([retry.text, retry.replayed, host.executions('thawed')], ['thawed', undefined, 1]);
    });
  });

  describe('on one host', { concurrency: false }, () => {
    const host = useHost(withProbe());
    const ledgerFile = (suffix = '') => join(host.state, `ledger.sqlite${suffix}`);

    test('an answer that has been reported is in its session after a kill', async () => {
      const { sessionId } = await host.ask('say:reported');
      await host.restart('SIGKILL');
      const { status, text } = await host.rpc('dsh.sessions.wait', { sessionId });
      assert.deepEqual([status, text], ['completed', 'reported']);
    });

    test('600 queued prompts of 20 KB are all never-started after a kill', async () => {
      const cut = host.model.gate();
      const { sessionId, gate } = await startHeld(host, `${bash('true')} ${cut} say:cut`);
      const text = `say:long-queue ${'x'.repeat(20_000)}`;
      const ids = [];
      for (const _ of range(600)) ids.push((await host.rpc('dsh.sessions.prompt', { sessionId, text })).taskId);
      gate.open();
      await cut.reached;
      await host.restart('SIGKILL');
      for (const taskId of ids) assert.deepEqual((await getTask(host, taskId)).reason, { kind: 'never-started' });
      assert.deepEqual([(await host.ask('say:next', { sessionId })).turn, host.executions('long-queue')], [2, 0]);
    });

    test('a kill interrupts a task that was waiting for a job or a goal', async () => {
      const round = host.model.gate();
      const scripts = [
        untilGo({ timeoutMs: 300 }),
        `${tool('create_goal', { objective: 'x' })} say:a on:goal ${round}`,
      ];
      const cwd = host.dir();
      const tasks = await Promise.all(scripts.map((text) => host.ask(text, { until: 'settled', wait: false, cwd })));
      await round.reached;
      await untilTurnEnds(host, tasks[0].sessionId, 1);
      await host.ask('say:flushed', { sessionId: tasks[0].sessionId });
      await host.restart('SIGKILL');
      go(cwd);
      for (const { taskId } of tasks) assert.equal((await getTask(host, taskId)).status, 'interrupted');
    });

    test('a read that fails is tried again', async () => {
      const { taskId, gate } = await startHeld(host, 'say:read-again');
      await host.setEnabled(false);
      await probe(host, 'breakReads', { times: 2 });
      await host.toggle();
      assert.equal((await getTask(host, taskId)).status, 'running');
      gate.open();
      assert.equal((await waitTask(host, taskId)).text, 'read-again');
    });

    test('an ending is stored once a locked ledger is free, and doctor says so meanwhile', async () => {
      const { taskId, gate } = await startHeld(host, 'say:stored-late');
      const lock = await openLedger(host, 'BEGIN IMMEDIATE');
      gate.open();
      assert.equal((await waitTask(host, taskId)).text, 'stored-late');
      assert.match((await host.cli(['doctor'])).stdout, /FAIL +ledger .*locked/);
      await lock.close();
      await until(async () => (await host.rpc('dsh.tasks.list', { status: 'completed' })).items[0].taskId === taskId);
      await until(async () => (await host.rpc('dsh.diagnose')).ledgerProblem === null);
    });

    test("a locked ledger does not hold up DSH's own calls", async () => {
      const lock = await openLedger(host, 'BEGIN IMMEDIATE');
      let refused = 0;
      const asks = range(8).map(() => failure(host.ask('say:locked-out')).finally(() => refused++));
      await untilRuns(host, 8);
      const panel = () => fetch(`${host.webOrigin}/dsh-rpc/status`, { headers: { cookie: host.cookie } });
      await Promise.all([...range(8).map(panel), host.web('session/create', { request: {} })]);
      assert.equal(refused, 0, 'the asks were still waiting for the ledger');
      for (const { data } of await Promise.all(asks)) assert.equal(data.kind, 'ledger/unavailable');
      await lock.close();
    });

    test('a ledger that is deleted under a running host forgets no key', async () => {
      const ask = (idempotencyKey) => host.ask(`say:${idempotencyKey}`, { idempotencyKey });
      for (const [key, suffixes] of [
        ['lost-file', ['']],
        ['lost-all', ['', '-wal', '-shm']],
      ]) {
        await ask(`before-${key}`);
        for (const suffix of suffixes) rmSync(ledgerFile(suffix));
        await ask(`after-${key}`);
        await host.toggle();
        for (const again of [`before-${key}`, `after-${key}`]) {
          assert.deepEqual([(await ask(again)).replayed, host.executions(again)], [true, 1], again);
        }
      }
    });

    test('an output that is nested too deep to be read back is invalid', async () => {
      const nested = (depth) => `say:${'['.repeat(depth)}${']'.repeat(depth)}`;
      for (const [depth, status] of [
        [120, 'completed'],
        [127, 'error'],
      ]) {
        const { taskId } = await host.ask(nested(depth), { outputSchema: { type: 'array' } });
        assert.equal(JSON.parse((await host.cli(['tasks', 'get', '--json', taskId])).stdout).status, status);
      }
    });

    test('an answer is judged against a recursive schema whatever its depth', async () => {
      const node = { $ref: '#/$defs/node' };
      const operator = (op) => ({
        type: 'object',
        properties: { left: node, right: node, op: { const: op } },
        required: ['op'],
      });
      const outputSchema = { ...node, $defs: { node: { oneOf: [{ type: 'number' }, ...[...'+-*/'].map(operator)] } } };
      const tree = (leaf) => range(40).reduce((left) => ({ op: '+', left, right: 1 }), leaf);
      const answers = `say:${JSON.stringify(tree('wrong'))} endturn say:${JSON.stringify(tree(2))}`;
      assert.deepEqual((await host.ask(answers, { outputSchema })).output, tree(2));
      assert.match(JSON.stringify(host.requests.at(-1).body.messages.at(-1)), /was not accepted/);
    });

    test('pruning returns the space, and the answers are gone from the file', async () => {
      for (const _ of range(3)) await host.ask(`${' '.repeat(80)}repeat:100000 say:prunable`, { title: 'Old' });
      await host.setEnabled(false);
      await (await openLedger(host, 'UPDATE tasks SET updated_at = 0')).close();
      const before = statSync(ledgerFile()).size;
      await host.toggle();
      await until(() => statSync(ledgerFile()).size < before / 4);
      await until(() => ['', '-wal'].every((suffix) => !readFileSync(ledgerFile(suffix)).includes('prunable')));
    });
  });
});
