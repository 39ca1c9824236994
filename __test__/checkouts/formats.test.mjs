// What earlier releases stored about their private copies. Format 1's sample was written by 0.6.0, and format 2's by
// 0.7.0.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { CUT_SHORT_FILES, committed, layOutFormat2, tasks, USERS_FILES } from '../support/copies-of-format-2.mjs';
import { failure, getTask } from '../support/helpers.mjs';
import { until, useHost, write } from '../support/host.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counter = useRunCounter();
const sample = JSON.parse(readFileSync(new URL('../formats/private-copies/1.json', import.meta.url), 'utf8'));

/** Leaves the plugin off, and a task whose copy has been replaced by one of format 1. */
async function taskWithOldCopy(stored) {
  const cwd = makeRepository(sample.committed);
  const { taskId, sessionId, checkout } = await host.ask(write('x'), { cwd, isolate: true });
  await host.setEnabled(false);
  const folder = dirname(checkout.path);
  rmSync(folder, { recursive: true });
  writeFiles(folder, { ...stored, 'record.json': stored['record.json'].replace('"ORIGIN"', JSON.stringify(cwd)) });
  for (const name of ['objects', 'refs']) mkdirSync(join(folder, 'git', name));
  writeFiles(checkout.path, sample.copy);
  writeFiles(cwd, sample.users);
  return { cwd, taskId, sessionId };
}

test('a copy of format 1 is listed, keeps its step apart from a follow-up, applies and is undone', async () => {
  const { cwd, taskId, sessionId } = await taskWithOldCopy(sample.unapplied);
  assert.match((await host.cli(['tasks', 'list', '--review'])).stdout, new RegExp(`^${taskId} [^\\n]*\\n$`));
  await host.setEnabled(true);
  await host.ask(write('later'), { sessionId });
  await host.rpc('dsh.tasks.apply', { taskId });
  assert.deepEqual(readFiles(cwd), sample.applied);
  await host.rpc('dsh.tasks.undo', { taskId });
  assert.deepEqual(readFiles(cwd), sample.users);
});

test('an apply that 0.6.0 left half done is finished by the next start', async () => {
  const { cwd, taskId } = await taskWithOldCopy(sample.halfApplied);
  rmSync(join(cwd, 'gone'));
  writeFiles(cwd, { a: sample.applied.a });
  await host.setEnabled(true);
  await until(async () => (await getTask(host, taskId)).checkout.state === 'applied');
  assert.deepEqual(readFiles(cwd), sample.applied);
  await host.rpc('dsh.tasks.undo', { taskId });
  assert.deepEqual(readFiles(cwd), sample.users);
});

const call = (name, taskId, params) => host.rpc(`dsh.tasks.${name}`, { taskId, ...params });
const changed = async (taskId) => (await call('diff', taskId)).files.map(({ path }) => path);
const stateOf = async (taskId) => (await getTask(host, taskId)).checkout.state;
const verdictOf = async (taskId) => (await getTask(host, taskId)).check.verdict;
const titles = async (params) => (await host.rpc('dsh.tasks.list', params)).items.map(({ title }) => title);
const without = (files, names) => Object.fromEntries(Object.entries(files).filter(([name]) => !names.includes(name)));
const BEFORE_THE_CUT = { ...without(USERS_FILES, Object.keys(CUT_SHORT_FILES)), gone: committed.gone };

async function upgrade() {
  await host.setEnabled(true);
  await host.ready();
  await until(async () => (await stateOf(tasks.cutShort)) === 'applied');
}

async function openFormat2(editLedger) {
  const cwd = await layOutFormat2(host, editLedger);
  await upgrade();
  return cwd;
}

test('each copy of format 2 is listed as it stood, with its own diff and verdict', async () => {
  const cwd = await openFormat2();
  const standing = {};
  for (const { title, taskId, checkout, check } of (await host.rpc('dsh.tasks.list')).items) {
    standing[title] = [checkout.state, await changed(taskId), check?.verdict];
  }
  assert.deepEqual(standing, {
    unapplied: ['open', ['a'], 'passed'],
    followUp: ['open', ['a', 'more'], 'passed'],
    parent: ['open', ['chain'], undefined],
    child: ['open', ['chain'], undefined],
    appliedParent: ['applied', [], 'passed'],
    reworkingChild: ['open', ['reworked'], 'passed'],
    broughtParent: ['applied', [], undefined],
    appliedChild: ['applied', [], undefined],
    cutShort: ['applied', [], undefined],
  });
  assert.deepEqual(await titles({ review: true }), ['reworkingChild', 'child', 'parent', 'followUp']);
  assert.deepEqual(readFiles(cwd), USERS_FILES);
});

test('copies of format 2 are listed and applied while DSH is closed', async () => {
  const cwd = await layOutFormat2(host);
  const { stdout } = await host.cli(['tasks', 'list', '--review']);
  for (const name of ['followUp', 'parent', 'child', 'reworkingChild']) assert.ok(stdout.includes(tasks[name]), name);
  assert.equal((await host.cli(['tasks', 'apply', tasks.child])).code, 0);
  assert.deepEqual(readFiles(cwd), { ...USERS_FILES, chain: 'parent\nchild\n' });
  await upgrade();
});

for (const [earlier, later, ofEarlier, ofLater] of [
  ['unapplied', 'followUp', { a: USERS_FILES.a.replace('1', 'task') }, { more: 'more\n' }],
  ['parent', 'child', { chain: 'parent\n' }, { chain: 'parent\nchild\n' }],
]) {
  test(`format 2: ${earlier} and ${later} apply and are undone, in turn or together`, async () => {
    const cwd = await openFormat2();
    const withBoth = { ...USERS_FILES, ...ofEarlier, ...ofLater };
    await call('apply', tasks[earlier]);
    assert.deepEqual(readFiles(cwd), { ...USERS_FILES, ...ofEarlier });
    assert.deepEqual(await changed(tasks[later]), Object.keys(ofLater));
    await call('apply', tasks[later]);
    assert.deepEqual(readFiles(cwd), withBoth);
    await call('undo', tasks[later]);
    assert.deepEqual(readFiles(cwd), { ...USERS_FILES, ...ofEarlier });
    await call('undo', tasks[earlier]);
    assert.deepEqual(readFiles(cwd), USERS_FILES);

    await call('apply', tasks[later]);
    assert.deepEqual([readFiles(cwd), await stateOf(tasks[earlier])], [withBoth, 'applied']);
    await call('undo', tasks[later]);
    assert.deepEqual([readFiles(cwd), await stateOf(tasks[earlier])], [USERS_FILES, 'open']);
  });
}

test('format 2: a new task goes on from an old one', async () => {
  const cwd = await openFormat2();
  const { taskId } = await host.ask(write('new'), { from: tasks.child });
  await call('apply', taskId);
  assert.deepEqual(readFiles(cwd), { ...USERS_FILES, chain: 'parent\nchild\n', new: 'x' });
  assert.deepEqual([await stateOf(tasks.parent), await stateOf(tasks.child)], ['applied', 'applied']);
});

test("format 2: a child reworks its applied parent's file, and brings that file once the parent is undone", async () => {
  const cwd = await openFormat2();
  await call('apply', tasks.reworkingChild);
  assert.deepEqual(readFiles(cwd), { ...USERS_FILES, reworked: 'second\n' });
  await call('undo', tasks.reworkingChild);
  await call('undo', tasks.appliedParent);
  assert.deepEqual(readFiles(cwd), without(USERS_FILES, ['reworked']));
  assert.deepEqual(await changed(tasks.appliedParent), ['reworked']);

  await call('apply', tasks.reworkingChild);
  assert.deepEqual(readFiles(cwd), { ...USERS_FILES, reworked: 'second\n' });
  assert.equal(await stateOf(tasks.appliedParent), 'applied');
});

test('format 2: the undo of a child takes back the parent that it brought, and both can be applied again', async () => {
  const cwd = await openFormat2();
  assert.ok((await failure(call('undo', tasks.broughtParent))).message.includes(tasks.appliedChild));
  await call('undo', tasks.appliedChild);
  assert.deepEqual(readFiles(cwd), { ...without(USERS_FILES, ['z']), '文档/b': committed['文档/b'] });
  assert.deepEqual(await changed(tasks.appliedChild), ['z', '文档/b']);

  await call('apply', tasks.broughtParent);
  assert.deepEqual(readFiles(cwd), without(USERS_FILES, ['z']));
  assert.deepEqual(await changed(tasks.appliedChild), ['z']);
  await call('apply', tasks.appliedChild);
  assert.deepEqual(readFiles(cwd), USERS_FILES);
});

for (const written of [60, 30]) {
  test(`an apply that 0.7.0 left with ${written} of 60 files written is finished, and can be undone`, async () => {
    const cwd = await layOutFormat2(host);
    const missing = Object.keys(CUT_SHORT_FILES).slice(written);
    for (const name of missing) rmSync(join(cwd, name));
    if (missing.length > 0) writeFiles(cwd, { gone: committed.gone });
    await upgrade();
    assert.deepEqual(readFiles(cwd), USERS_FILES);
    await call('undo', tasks.cutShort);
    assert.deepEqual(readFiles(cwd), BEFORE_THE_CUT);
    assert.equal((await changed(tasks.cutShort)).length, 61);
    await call('apply', tasks.cutShort);
    assert.deepEqual(readFiles(cwd), USERS_FILES);
  });
}

test('a pass that 0.7.0 stored is no evidence for an apply, even of the very files that it was for', async () => {
  const runs = counter.begin();
  const cwd = await openFormat2((dump) => dump.replaceAll('grep task a', `${runs}`.replaceAll("'", "''")));
  for (const name of ['cutShort', 'appliedChild', 'appliedParent']) await call('undo', tasks[name]);
  writeFiles(cwd, { a: committed.a });
  assert.deepEqual(readFiles(cwd), { ...committed, draft: USERS_FILES.draft });
  assert.equal(await verdictOf(tasks.unapplied), 'passed');

  assert.equal((await call('apply', tasks.unapplied, { noCheck: true })).check.verdict, 'stale');
  assert.deepEqual([await verdictOf(tasks.unapplied), runs.count], ['stale', 0]);
  await call('undo', tasks.unapplied);
  assert.deepEqual([(await call('apply', tasks.unapplied)).check.verdict, runs.count], ['passed', 1]);
});
