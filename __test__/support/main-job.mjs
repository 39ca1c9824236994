// The main job, as a user does it: ask with a check, read the diff, apply it, and undo that.
// It must run on Windows, macOS and Linux, so the agent uses no shell and the check is `npm test`.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from './host.mjs';
import { buggyProject } from './projects.mjs';

const edit = (old_string, new_string) => tool('edit', { file_path: 'sum.js', old_string, new_string });
const WRONG_THEN_RIGHT = [
  `${tool('read', { file_path: 'sum.js' })} ${edit('a - b', 'a * b')} say:Fixed.`,
  `${edit('a * b', 'a + b')} say:Mended.`,
].join(' endturn ');

/** Resolves to whether the repository had to be trusted, which only Windows' sandbox may call for. */
export async function doTheMainJob(host, cwd = buggyProject()) {
  const readSum = () => readFileSync(join(cwd, 'sum.js'), 'utf8');
  const buggy = readSum();
  async function cli(...args) {
    const { code, stdout, stderr } = await host.cli(args, { cwd });
    assert.equal(code, 0, `dsh-rpc ${args.join(' ')}\n${stdout}${stderr}`);
    return stdout;
  }
  async function ask() {
    const args = ['ask', '--isolate', '--check', 'npm test', '--json', '-'];
    const { stdout, stderr } = await host.cli(args, { cwd, input: WRONG_THEN_RIGHT });
    assert.ok(stdout, stderr);
    return JSON.parse(stdout);
  }

  const requestsBefore = host.requests.length;
  let task = await ask();
  const needsTrust = process.platform === 'win32' && task.reason?.kind === 'check-blocked';
  if (needsTrust) {
    assert.equal(host.requests.length, requestsBefore, 'a blocked check spends no token');
    await cli('trust');
    task = await ask();
  }
  const { status, check, taskId } = task;
  assert.deepEqual(
    [status, check?.before, check?.rounds, check?.verdict],
    ['completed', 'failed', 1, 'passed'],
    JSON.stringify(task, null, 2),
  );
  assert.equal(readSum(), buggy);

  assert.match(await cli('tasks', 'diff', taskId), /^-.*a - b;\r?\n\+.*a \+ b;/m);
  await cli('tasks', 'apply', taskId);
  assert.equal(readSum(), buggy.replace('a - b', 'a + b'));
  await cli('tasks', 'undo', taskId);
  assert.equal(readSum(), buggy);
  return needsTrust;
}
