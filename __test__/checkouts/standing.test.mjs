// What a task's row says of its change is true, whatever has happened around it.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, startHeld, untilTurnEnds, waitTask, withResolvers } from '../support/helpers.mjs';
import { bash, until, useHost, write } from '../support/host.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counter = useRunCounter();
const isolated = (cwd, text, params) => host.ask(text, { cwd, isolate: true, ...params });
const call = (name, { taskId }, params) => host.rpc(`dsh.tasks.${name}`, { taskId, ...params });
const stateOf = async ({ taskId }) => (await getTask(host, taskId)).checkout.state;
const awaiting = async (directory) => (await host.rpc('dsh.tasks.list', { review: true, directory })).items;
const idsOf = (tasks) => tasks.map(({ taskId }) => taskId);

test('an apply that an unload overtakes says that it was done', async () => {
  const cwd = makeRepository();
  const task = await isolated(cwd, bash('for n in $(seq 300); do echo $n > f$n; done'));
  const applying = call('apply', task);
  await until(() => readdirSync(cwd).length > 2);
  await host.toggle();
  assert.deepEqual([(await applying).files.length, await stateOf(task)], [300, 'applied']);
});

test('a task whose end could not be recorded is listed with the cause', async () => {
  const cwd = makeRepository();
  const task = await startHeld(host, 'say:done', { cwd, isolate: true });
  writeFileSync(join(task.checkout.path, 'work'), 'x');
  // The file through which the copy's records are written cannot be made, as on a full disk.
  const obstacle = join(dirname(task.checkout.path), 'copy.draft');
  mkdirSync(obstacle);
  task.gate.open();
  assert.equal((await waitTask(host, task.taskId)).status, 'completed');
  assert.match((await awaiting(cwd))[0].checkout.problem, /cannot write/);
  assert.match((await host.cli(['tasks', 'get', task.taskId])).stderr, /not recorded: .*cannot write/);
  rmSync(obstacle, { recursive: true });
  await call('apply', task);
  assert.deepEqual([readFiles(cwd).work, await awaiting(cwd)], ['x', []]);
});

test("what a person has an applied task's agent write awaits review", async () => {
  const cwd = makeRepository();
  const task = await isolated(cwd, write('a'));
  await call('apply', task);
  await host.guiPrompt(task.sessionId, write('b'));
  await untilTurnEnds(host, task.sessionId, 2);
  assert.deepEqual([idsOf(await awaiting(cwd)), await stateOf(task)], [[task.taskId], 'open']);
  assert.deepEqual((await call('apply', task)).files, [{ path: 'b', added: 1, deleted: 0 }]);
});

test('a task awaits review while its follow-up runs, and stays applied when that is discarded', async () => {
  const cwd = makeRepository();
  const first = await isolated(cwd, write('a'));
  const second = await startHeld(host, write('b'), { sessionId: first.sessionId });
  assert.deepEqual(idsOf(await awaiting(cwd)), [first.taskId]);
  await call('apply', first);
  second.gate.open();
  await waitTask(host, second.taskId);
  await call('discard', second);
  assert.deepEqual([await stateOf(first), await stateOf(second)], ['applied', 'discarded']);
  await call('undo', first);
  assert.deepEqual([await stateOf(second), idsOf(await awaiting(cwd))], ['discarded', [first.taskId]]);
});

test("a task's `changes` are its net change, after repairs and after a rebase", async () => {
  const name = host.model.alias(`${bash('echo both > alias-*')} say:Merged.`);
  const cwd = makeRepository({ [name]: '0\n' });
  const tries = [1, 2, 3].map((n) => `${bash(`echo ${n} | tee alias-*`)} say:done`).join(' endturn ');
  const task = await isolated(cwd, tries, { check: 'grep -E "3|both" alias-*' });
  const net = [{ path: name, added: 1, deleted: 1 }];
  assert.deepEqual([task.check.rounds, task.changes], [2, net]);
  writeFiles(cwd, { [name]: 'mine\n' });
  assert.deepEqual((await call('rebase', task)).changes, net);
});

test('a patch over the limit is refused at once, and a discard frees its snapshot', async () => {
  const task = await isolated(makeRepository(), bash('head -c 80000000 /dev/urandom > big'));
  assert.match((await failure(call('diff', task))).message, /larger than 64 MiB/);
  const bytes = () => Number.parseInt(execFileSync('du', ['-sb', join(host.state, 'checkouts', '.stores')]), 10);
  assert.ok(bytes() > 80e6);
  await call('discard', task);
  assert.ok(bytes() < 10e6);
});

test("a large file of the user's is stored once, however many tasks have it", async () => {
  const cwd = makeRepository();
  execFileSync('sh', ['-c', 'head -c 30000000 /dev/urandom > big'], { cwd });
  const root = join(host.state, 'checkouts');
  const bytes = () => Number.parseInt(execFileSync('du', ['-sb', root]), 10);
  await isolated(cwd, write('a'));
  const afterOne = bytes();
  const task = await isolated(cwd, bash('git clean -fdx; git checkout -- .; touch b'));
  assert.ok(bytes() - afterOne < 33e6, `${bytes() - afterOne}`);
  assert.equal(statSync(join(task.checkout.path, 'big')).size, 30e6);
});

test('a body that is far too large, and a wait that is out of range, are each told so', async () => {
  const text = 'x'.repeat(100 << 20);
  assert.match((await failure(host.ask(text))).message, /over the limit/);
  assert.match(
    (await host.cli(['call', 'ask', '-'], { input: JSON.stringify({ text: text.slice(0, 15 << 20) }) })).stderr,
    /over the limit/,
  );
  for (const timeoutMs of [5, 1e9]) {
    assert.match((await host.ask('say:x', { timeoutMs })).warnings.join(), /`timeoutMs` .* was taken as/);
  }
});

test('over MCP, an apply that outlasts the wait goes on, and the next call has its result', async (t) => {
  const mcp = await connect(transports.stdio(host, { args: ['--wait-ms', '1500'] }));
  t.after(() => mcp.close());
  const { promise: held, resolve: release } = withResolvers();
  const [cwd, runs] = [makeRepository(), counter.begin((count) => count === 3 && held)];
  const task = await isolated(cwd, write('a'), { check: `${runs}` });
  writeFiles(cwd, { mine: '' });
  const { next_call } = (await mcp.call('dsh_apply', { task_id: task.taskId })).structuredContent;
  release();
  await until(() => existsSync(join(cwd, 'a')));
  assert.match(texts(await mcp.call(next_call.tool, next_call.arguments))[0], /^Applied to 1 .*check passed/);
  assert.equal(runs.count, 3);
});
