// What a delegating model does with five tasks, using only what each result shows it.

import assert from 'node:assert/strict';
import { bash } from './host.mjs';
import { buggyProject, QUICK_CHECK, useOperator } from './projects.mjs';
import { readFiles, writeFiles } from './repositories.mjs';
import { serveRunCounters } from './run-counter.mjs';

const NAMES = ['parser', 'lexer', 'printer', 'loader', 'cache'];
const MOST_CALLS = 4;
const MOST_BYTES = 6000;

/** Yields the tool calls of each message, and is given the texts that the model is shown for them. */
export async function* fanOutOfFive(cwd) {
  const tally = { calls: 0, bytes: 0, diffBytes: 0 };
  async function* call(name, input) {
    const [shown] = yield [[name, input]];
    tally.calls += 1;
    tally.bytes += Buffer.byteLength(shown);
    return shown;
  }
  const tasks = NAMES.map((name) => ({
    title: `Mend the ${name}`,
    prompt: `${bash(`echo ${name === 'loader' ? 'wrong' : 'right'} > ${name}`)} say:I mended the ${name}, and it now handles empty input.`,
    check: `grep right ${name} || { echo "not ok 1 - ${name} handles empty input"; exit 1; }`,
  }));
  const read = (shown) => JSON.parse(shown.match(/\{.*\}/s)[0]);
  let view = read(yield* call('dsh_ask', { cwd, isolate: true, tasks }));
  while (view.next_call) view = read(yield* call(view.next_call.tool, view.next_call.arguments));

  const passed = view.tasks.filter(({ check }) => check.startsWith('check passed'));
  for (const { diff } of passed) {
    assert.match(diff, /^\+right$/m);
    tally.diffBytes += Buffer.byteLength(JSON.stringify(diff));
  }
  assert.match(view.tasks[3].check_output, /not ok 1 - loader/);
  assert.equal(view.advice.match(/then call dsh_apply/g).length, 1);
  assert.match(yield* call('dsh_apply', { task_ids: passed.map(({ task_id }) => task_id) }), /Done for 4 of 4/);
  assert.deepEqual(Object.keys(readFiles(cwd)).sort(), ['README.md', 'cache', 'lexer', 'parser', 'printer']);
  const { calls, bytes, diffBytes } = tally;
  assert.ok(calls <= MOST_CALLS && bytes - diffBytes <= MOST_BYTES, JSON.stringify(tally));
  return { calls, bytes: bytes - diffBytes };
}

/** A failed check, a flaky one, an edited test and a conflict. What the model is shown must name its next step. */
export async function* doubtfulResults() {
  const fix = useOperator('+');
  const checked = (prompt, args) => [
    ['dsh_ask', { prompt, cwd: buggyProject(), isolate: true, check: QUICK_CHECK, check_rounds: 0, ...args }],
  ];
  assert.match((yield checked(`${useOperator('*')} say:All fixed.`))[0], /check failed.*session_id.*discard: true/s);
  const counters = await serveRunCounters();
  const once = `(grep -q 'a - b' sum.js || ${counters.begin((count) => count === 1)}) && ${QUICK_CHECK}`;
  assert.match((yield checked(fix, { check: once }))[0], /check flaky.*dsh_apply with check: true/s);
  counters.close();
  const skip = bash("sed -i 's/^test(/test.skip(/' test/sum.test.js");
  assert.match(
    (yield checked(skip, { check: 'node --test' }))[0],
    /edited what it tests with: test\/sum.*may be hollow.*test\.skip/s,
  );
  const cwd = buggyProject();
  const [task_id] = (yield checked(fix, { cwd }))[0].match(/rpc-[\da-f-]{36}/);
  writeFiles(cwd, { 'sum.js': 'mine\n' });
  assert.match((yield [['dsh_apply', { task_id }]])[0], /collides .* in sum\.js.*rebase: true/s);
}
