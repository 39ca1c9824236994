// The main job, as a user does it: ask with a check, read the diff, apply it, and undo that. Then a checked plan.
// It must run on Windows, macOS and Linux, so the agent uses no shell and the check is `npm test`.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tool, write } from './host.mjs';
import { buggyProject } from './projects.mjs';

const edit = (old_string, new_string) => tool('edit', { file_path: 'sum.js', old_string, new_string });
const WRONG_THEN_RIGHT = [
  `${tool('read', { file_path: 'sum.js' })} ${edit('a - b', 'a * b')} say:Fixed.`,
  `${edit('a * b', 'a + b')} say:Mended.`,
].join(' endturn ');

const read = (file_path) => tool('read', { file_path });
const DOUBLE = "exports.double = (n) => require('./sum.js').sum(n, n);\n";
const DOUBLE_TEST = "require('node:assert').equal(require('../double.js').double(4), 8);\n";
/** The last step can only do its edit if it starts from the first one's work, and its test needs all three. */
const STEPS = [
  { id: 'double', text: `${write('double.js', DOUBLE.replace('n, n', 'n, 0'))} say:Added.` },
  { id: 'sum', text: `${read('sum.js')} ${edit('a - b', 'a + b')} say:Fixed.` },
  {
    id: 'test',
    after: ['double'],
    text: [
      read('double.js'),
      tool('edit', { file_path: 'double.js', old_string: 'n, 0', new_string: 'n, n' }),
      write('test/double.test.js', DOUBLE_TEST),
    ].join(' '),
  },
];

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

  const stepsFile = join(host.dir(), 'steps.jsonl');
  writeFileSync(stepsFile, STEPS.map((step) => JSON.stringify(step)).join('\n'));
  const plan = JSON.parse(await cli('plan', stepsFile, '--check', 'npm test', '--json'));
  assert.deepEqual(
    [plan.status, plan.check?.before, plan.check?.verdict, plan.steps.map(({ outcome }) => outcome)],
    ['completed', 'failed', 'passed', ['merged', 'merged', 'merged']],
    JSON.stringify(plan, null, 2),
  );
  assert.equal(readSum(), buggy);
  await cli('tasks', 'apply', plan.taskId);
  assert.deepEqual(
    ['sum.js', 'double.js', 'test/double.test.js'].map((name) => readFileSync(join(cwd, name), 'utf8')),
    [buggy.replace('a - b', 'a + b'), DOUBLE, DOUBLE_TEST],
  );
  return needsTrust;
}
