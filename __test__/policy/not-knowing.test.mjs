// While no bridge can say what became of something, nobody is told that it has ended.

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { afterEach, test } from 'node:test';
import { killBackgroundHosts } from '../support/background.mjs';
import { git, makeRepository } from '../support/git.mjs';
import { getTask, startHeld } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';
import { rawStdio } from '../support/mcp.mjs';

const host = useHost();
afterEach(() => killBackgroundHosts(host));
const json = async (...args) => JSON.parse((await host.cli([...args, '--json'])).stdout);

test('a task whose plugin is off keeps its last status, and is stale', async () => {
  const { taskId, gate } = await startHeld(host, 'say:later');
  await until(async () => (await host.rpc('dsh.tasks.list', { status: 'running' })).items.length === 1);
  await host.setEnabled(false);
  for (const task of [await json('tasks', 'get', taskId), (await json('tasks', 'list')).items[0]]) {
    assert.deepEqual([task.status, task.stale], ['running', true]);
  }
  assert.equal((await host.cli(['tasks', 'wait', taskId])).code, 3);
  const mcp = rawStdio(host);
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
    'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
  };
  const reply = await mcp.request('tasks/get', { taskId, _meta });
  await mcp.close();
  assert.equal(reply.result?.status, 'working', JSON.stringify(reply));
  gate.open();
  await host.toggle();
  const { text, stale } = await json('tasks', 'wait', taskId);
  assert.deepEqual([text, stale], ['later', undefined]);
});

test('an apply that a kill cuts short is shown, and the next start finishes it', async () => {
  const cwd = makeRepository(host.dir());
  const { taskId } = await host.ask(bash('for n in $(seq 3000); do echo $n > f$n; done'), { cwd, isolate: true });
  host.rpc('dsh.tasks.apply', { taskId }).catch(() => {});
  while (!readdirSync(cwd).some((name) => /^f\d+$/.test(name))) await new Promise(setImmediate);
  await host.stop('SIGKILL');
  assert.equal((await json('tasks', 'list')).items[0].checkout.state, 'applying');
  assert.match((await host.cli(['tasks', 'get', taskId])).stderr, /half applied/);
  assert.match((await host.cli(['doctor'])).stdout, /FAIL +copies +half applied/);
  await host.start();
  await until(async () => (await getTask(host, taskId)).checkout.state === 'applied');
  assert.equal(git(cwd, 'status', '--porcelain').trim().split('\n').length, 3000);
});

test('a wait that may start DSH does so, and prints the true result', async () => {
  const gate = host.model.gate();
  const { taskId } = await host.ask(`${bash('true')} ${gate} say:never`, { wait: false });
  await gate.reached;
  await host.stop('SIGKILL');
  assert.equal((await json('tasks', 'wait', '--start', taskId)).status, 'interrupted');
});
