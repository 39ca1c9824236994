// Where work happens, and finding, correcting, counting and clearing away tasks.

import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, go, guiHolds, startHeld, untilTurnEnds, waitTask } from '../support/helpers.mjs';
import { bash, subagent, tool, until, untilGo, useHost, write } from '../support/host.mjs';

const host = useHost();
const steer = (taskId, text, params) => host.rpc('dsh.tasks.steer', { taskId, text, ...params });
const askIn = async (cwd, ...args) => JSON.parse((await host.cli(['ask', '--json', ...args], { cwd })).stdout);
const titles = async (params) => (await host.rpc('dsh.tasks.list', params)).items.map(({ title }) => title);
const session = async (id) =>
  (await host.rpc('dsh.sessions.list', { limit: 500 })).items.find((it) => it.sessionId === id);

test('a new session goes to the directory of the CLI, which is no part of a key or a project', async () => {
  const [first, second] = [host.dir('项目 one'), host.dir()];
  const made = await askIn(first, '--idempotency-key', 'where', '--project', 'where', write('where.txt'));
  assert.deepEqual([made.directory, made.warnings, existsSync(join(first, 'where.txt'))], [first, undefined, true]);
  assert.ok((await askIn(second, '--idempotency-key', 'where', '--project', 'where', write('where.txt'))).replayed);
  assert.equal((await askIn(second, '--project', 'where', 'say:x')).directory, first);
  const created = await host.cli(['create', '--json'], { cwd: second });
  assert.equal(JSON.parse(created.stdout).cwd, second);
});

test("DSH's own directory is used only with a warning that names it", async () => {
  const own = host.dir('cwd');
  const unseen = { headers: { 'x-dsh-rpc-directory': '/no/such/place' } };
  const results = [
    await host.ask('say:x'),
    (await (await host.post({ id: 1, method: 'ask', params: { text: 'say:x' } }, unseen)).json()).result,
  ];
  for (const { directory, warnings } of results) assert.ok(directory === own && warnings[0].includes(own), warnings);
});

test("a session's own cwd is accepted, and another is refused", async () => {
  const cwd = host.dir();
  const sessionId = await host.session({ cwd });
  assert.equal((await host.ask('say:ok', { sessionId, cwd: `${cwd}/.` })).text, 'ok');
  const { stderr } = await host.cli(['ask', '--session', sessionId, '--cwd', host.root, 'x']);
  assert.ok(stderr.includes(cwd) && /`--cwd`.*`--session`/.test(stderr) && !/sessionId|\{/.test(stderr), stderr);
});

test('a project whose directory is gone says what to do, and that works', async () => {
  const [gone, cwd] = [host.dir(), host.dir()];
  const { sessionId } = await host.ask('say:x', { project: 'gone', cwd: gone });
  rmSync(gone, { recursive: true });
  await assert.rejects(host.ask('say:x', { project: 'gone' }), /no longer exists; pass `cwd`/);
  await assert.rejects(host.ask('say:x', { sessionId }), /no longer exists; restore it/);
  assert.equal((await host.ask('say:x', { project: 'gone', cwd })).directory, cwd);
});

test("another door's name for a param is honoured", async () => {
  const cwd = host.dir();
  const result = await host.rpc('ask', { prompt: write('a'), cwd, permission: 'read-only', max_tokens: 9000 });
  assert.deepEqual(
    [result.permissionPreset, result.warnings, existsSync(join(cwd, 'a'))],
    ['read-only', undefined, false],
  );
});

test('a correction joins the task, once, and leaves it unshared', async () => {
  const { taskId, gate } = await startHeld(host, 'say:first');
  const sent = await Promise.all([1, 2].map(() => steer(taskId, 'say:corrected', { idempotencyKey: 'k' })));
  assert.deepEqual(
    sent.map(({ status }) => status),
    ['running', 'running'],
  );
  assert.equal((await failure(steer(taskId, 'say:other', { idempotencyKey: 'k' }))).data.kind, 'task/key-reused');
  gate.open();
  const { text, finalText, sharedTurn } = await waitTask(host, taskId);
  assert.deepEqual([text, finalText, sharedTurn], ['first\n\ncorrected', 'corrected', undefined]);
  assert.ok((await steer(taskId, 'say:corrected', { idempotencyKey: 'k' })).replayed);
  const late = await failure(steer(taskId, 'say:late'));
  assert.deepEqual([late.code, late.data.kind, host.executions('say:corrected')], [-32004, 'task/ended', 1]);
});

test('a corrected task keeps its budget', async () => {
  const { taskId, gate } = await startHeld(host, 'say:first', { maxTokens: 300 });
  await steer(taskId, `${bash('true')} ${bash('true')} ${host.model.gate()}`);
  gate.open();
  assert.deepEqual((await waitTask(host, taskId)).reason, { kind: 'budget', maxTokens: 300 });
});

test("a correction waits for its task's own turn, also across a reload", async () => {
  const sessionId = await host.session();
  const theirs = await guiHolds(host, sessionId);
  const { taskId } = await host.ask('sleep:300 say:ours', { sessionId, wait: false });
  assert.equal((await steer(taskId, 'say:amended')).status, 'queued');
  await host.toggle();
  theirs.open();
  const { turn, finalText } = await waitTask(host, taskId);
  assert.deepEqual([turn, finalText], [2, 'amended']);
  assert.ok(
    !JSON.stringify((await untilTurnEnds(host, sessionId, 1)).filter(({ data }) => data.turn === 1)).includes(
      'amended',
    ),
  );
});

test('a task that is waiting for its subagent takes a correction too', async () => {
  const cwd = host.dir();
  const { taskId, sessionId } = await host.ask(`${subagent(untilGo())} say:waiting`, {
    cwd,
    until: 'settled',
    wait: false,
  });
  await untilTurnEnds(host, sessionId, 1);
  await steer(taskId, 'say:heard');
  await until(async () => (await getTask(host, taskId)).text.includes('heard'));
  go(cwd);
  assert.equal((await waitTask(host, taskId)).status, 'completed');
});

test('tasks are found by title, project, key, time, directory and client', async () => {
  const cwd = host.dir();
  await host.ask('say:x', { title: 'Réviser 解析器 100%', cwd });
  await askIn(cwd, '--title', 'second', '--project', 'Needle', 'say:x');
  await host.ask('say:x', { title: 'third', idempotencyKey: 'a-NEEDLE' });
  for (const search of ['RÉVISER', '解析', '%']) assert.deepEqual(await titles({ search }), ['Réviser 解析器 100%']);
  assert.deepEqual(await titles({ search: 'needle', since: '1h' }), ['third', 'second']);
  assert.deepEqual(await titles({ directory: cwd, client: 'cli' }), ['second']);
  assert.deepEqual(await titles({ since: Date.now() + 1000 }), []);
  await assert.rejects(titles({ since: 'soon' }), /`since` takes/);
});

test('usage adds up, and a shared turn counts once', async () => {
  const usage = (params) => host.rpc('dsh.usage', { since, ...params });
  const since = Date.now();
  const { taskId, sessionId, gate } = await startHeld(host, 'say:a', { cwd: host.dir() });
  const second = await host.rpc('dsh.sessions.prompt', { sessionId, text: 'say:b', mode: 'steer' });
  gate.open();
  const [first] = await Promise.all([taskId, second.taskId].map((id) => waitTask(host, id)));
  const other = await askIn(host.root, '--model', 'deepseek-v4-pro', 'say:c');
  const { total, groups } = await usage();
  assert.deepEqual([total.tasks, total.totalTokens], [3, first.usage.totalTokens + other.usage.totalTokens]);
  assert.equal(groups.at(-1).key, new Date().toLocaleDateString('sv'));
  const keys = async (by) => (await usage({ by })).groups.map(({ key }) => key);
  assert.deepEqual(await keys('client'), [null, 'cli']);
  assert.deepEqual(await keys('directory'), [first.directory, host.root]);
  assert.ok((await keys('model')).includes('deepseek-v4-pro'));
});

test('a title names the new session, and archive puts it away at the end', async () => {
  const { sessionId } = await host.ask('say:x', { title: '整理文档', archive: true });
  const { title, archived } = await session(sessionId);
  assert.deepEqual([title, archived], ['整理文档', true]);
  const kept = await host.session();
  await host.ask('say:x', { sessionId: kept, archive: true });
  assert.equal((await session(kept)).archived, undefined);
  const detached = await host.ask('say:x', { archive: true, wait: false });
  await until(async () => (await session(detached.sessionId)).archived);
});

test('clean archives only idle sessions that the bridge made and nobody typed in', async () => {
  const [ours, typedIn] = [await host.ask('say:x'), await host.ask('say:x')];
  await host.guiPrompt(typedIn.sessionId, 'say:mine');
  await untilTurnEnds(host, typedIn.sessionId, 2);
  const theirs = await host.web('session/create', { request: {} });
  await host.ask('say:x', { sessionId: theirs.sessionId });
  const busy = await startHeld(host, tool('get_goal', {}));
  assert.equal((await failure(host.rpc('dsh.sessions.archive', { sessionId: busy.sessionId }))).code, -32004);
  const states = () =>
    Promise.all([ours, typedIn, theirs, busy].map(async (it) => !!(await session(it.sessionId)).archived));

  assert.equal((await host.cli(['clean', '--older-than', '1h'])).stdout, '');
  assert.ok((await host.cli(['clean', '--older-than', '0', '--dry-run'])).stdout.includes(ours.sessionId));
  assert.deepEqual(await states(), [false, false, false, false]);
  await host.cli(['clean', '--older-than', '0']);
  assert.deepEqual(await states(), [true, false, false, false]);
  await host.rpc('dsh.sessions.archive', { sessionId: typedIn.sessionId });
  assert.deepEqual(await states(), [true, true, false, false]);
});
