// Checks that run at the same time as each other, and as their agents.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { getTask, range, waitTask } from '../support/helpers.mjs';
import { bash, until, useHost, write } from '../support/host.mjs';
import { makeRepository } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counter = useRunCounter();
const checked = (cwd, text, check, params) => host.ask(text, { cwd, isolate: true, check, ...params });
const endings = (tasks) => tasks.map(({ check }) => [check.before, check.verdict, check.rounds]);

function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

test('right tasks whose suite binds one port all pass, and pay for no repair', async () => {
  const suite = `import socket, time\ns = socket.create_server(('127.0.0.1', ${await freePort()}))\ntime.sleep(0.4)\n`;
  const cwd = makeRepository({ 'suite.py': suite });
  const tasks = await Promise.all(range(4).map((n) => checked(cwd, write(`f${n}`), 'python3 suite.py')));
  assert.deepEqual(endings(tasks), Array(4).fill(['passed', 'passed', 0]));
});

test('a repository runs at most `checkParallel` checks at once, and waiting is not part of the time limit', async () => {
  let [running, most] = [0, 0];
  const runs = counter.begin(async () => {
    most = Math.max(most, ++running);
    await new Promise((resolve) => setTimeout(resolve, 700));
    running -= 1;
  });
  const cwd = makeRepository({ '.dsh-rpc.toml': 'checkParallel = 1\ncheckTimeoutMs = 3500' });
  const tasks = await Promise.all(range(7).map((n) => checked(cwd, write(`f${n}`), `${runs}`)));
  assert.deepEqual([endings(tasks), most, runs.count], [Array(7).fill(['passed', 'passed', 0]), 1, 8]);
});

test("a failure during an agent's command is repeated before it counts, and is no flakiness", async () => {
  const [cwd, busy] = [makeRepository(), latch()];
  const neighbour = counter.begin(() => busy.opened);
  const other = await host.ask(bash(`${neighbour}`), { cwd, isolate: true, wait: false });
  await until(() => neighbour.count === 1);
  const runs = counter.begin((count) => count === 2);
  assert.deepEqual(endings([await checked(cwd, write('a'), `${runs}`)]), [['passed', 'passed', 0]]);
  busy.open();
  await waitTask(host, other.taskId);
  const alone = counter.begin((count) => count === 2);
  assert.deepEqual(endings([await checked(cwd, write('a'), `${alone}`)]), [['passed', 'flaky', 0]]);
});

test('the agent does not wait for a slow first run, and its verdict still has that run', async () => {
  const slow = latch();
  const runs = counter.begin((count) => count === 1 && slow.opened.then(() => true));
  const { taskId } = await checked(makeRepository(), `${write('a')} say:done`, `${runs}`, { wait: false });
  await until(async () => {
    const { text, phase } = await getTask(host, taskId);
    return text === 'done' && phase === 'checking';
  });
  assert.equal(runs.count, 1);
  slow.open();
  assert.deepEqual(endings([await waitTask(host, taskId)]), [['failed', 'passed', 0]]);
});

test('a slow first run that cannot find its program stops the agent', async () => {
  const [slow, gate] = [latch(), host.model.gate()];
  const check = `${counter.begin(() => slow.opened)} && no-such-program`;
  const { taskId } = await checked(makeRepository(), `${gate} say:never`, check, { wait: false });
  await gate.reached;
  slow.open();
  const { status, reason } = await waitTask(host, taskId);
  assert.deepEqual([status, reason.kind], ['error', 'check-failed']);
  assert.match(reason.message, /cannot be found or run.*The agent was stopped/);
});
