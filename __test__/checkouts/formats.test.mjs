// What earlier releases stored about their private copies. The sample was written by 0.6.0.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { getTask } from '../support/helpers.mjs';
import { until, useHost, write } from '../support/host.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const host = useHost();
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
