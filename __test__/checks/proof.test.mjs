// What a verdict says that it proves, on green suites and on red ones.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { verdictLine } from '../../lib/ui/tasks/verdict-line.mjs';
import { en } from '../../lib/ui/words/en.mjs';
import { failure } from '../support/helpers.mjs';
import { bash, useHost, write } from '../support/host.mjs';
import { appendTest, BREAK, FIX, OUTCOMES, projectWithAHiddenBug, testFile } from '../support/outcomes.mjs';
import { buggyProject } from '../support/projects.mjs';
import { makeRepository, writeFiles } from '../support/repositories.mjs';

const host = useHost();
const checked = (cwd, text, params) =>
  host.ask(text, { cwd, isolate: true, check: 'node --test', checkRounds: 0, ...params });
const apply = ({ taskId }, params) => host.rpc('dsh.tasks.apply', { taskId, ...params });
const lastToldToTheAgent = () => JSON.stringify(host.requests.at(-1).body.messages.at(-1));
const inEnglish = (key, values) => en[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const EDITED = 'the task edited what it tests with: test/m.test.js';

/** The page's line, which the CLI must give too. */
async function lineOf(task) {
  const line = verdictLine(inEnglish, task);
  const { stderr } = await host.cli(['tasks', 'get', task.taskId]);
  assert.ok(stderr.split('\n').includes(line), `${line}\n${stderr}`);
  return line;
}

async function linesOfTheOutcomes(cwd, params) {
  const lines = [];
  for (const script of Object.values(OUTCOMES)) lines.push(await lineOf(await checked(cwd, script, params)));
  return lines;
}

test('the line alone tells a tested fix from five other outcomes', async () => {
  assert.deepEqual(await linesOfTheOutcomes(projectWithAHiddenBug()), [
    'check passed; its new test fails on the old code',
    'check passed, but nothing tests this change',
    'check passed, but nothing tests this change',
    `check passed; its new test fails on the old code, but ${EDITED}; the original tests fail`,
    'check failed (passed before); it breaks: doubles',
    'no file changed; check passed, but nothing tests this change',
  ]);
});

test('and so it does with two tests already red', async () => {
  const noWorse = 'check no-worse (2 old failures)';
  assert.deepEqual(await linesOfTheOutcomes(projectWithAHiddenBug({ isRed: true }), { allowOldFailures: true }), [
    `${noWorse}; its new test fails on the old code`,
    `${noWorse}, but nothing tests this change`,
    `${noWorse}, but nothing tests this change`,
    `${noWorse}; its new test fails on the old code, but ${EDITED}; the original tests fail`,
    'check failed (failed before); it breaks: doubles',
    `no file changed; ${noWorse}, but nothing tests this change`,
  ]);
});

test('a test of new code proves less, and `noProof` leaves the question open', async () => {
  const cwd = projectWithAHiddenBug();
  const script = `${write('new.js', '// New.')} ${write('test/new.test.js', `require('../new.js');${testFile({ a: '' })}`)}`;
  assert.match(await lineOf(await checked(cwd, script)), /its new tests cannot be imported or compiled on the old/);
  assert.equal(await lineOf(await checked(cwd, script, { noProof: true })), 'check passed (passed before)');
});

test('a line that is added to switch a test off is found by running', async () => {
  const cwd = makeRepository({ a: 'good', 'verify.sh': 'grep good a\n', 'test/t.sh': 'grep good a\n' });
  const script = bash("echo bad > a; sed -i '1i exit 0' verify.sh test/t.sh");
  const { check } = await checked(cwd, script, { check: 'sh -e verify.sh && sh test/t.sh' });
  assert.deepEqual([check.edited, check.originalTests, check.proof], [['test/t.sh', 'verify.sh'], 'failed', 'none']);
});

test('tests inside a Rust source file are taken apart from its code', async () => {
  const source = 'fn half(n: f32) -> f32 { (n / 2.0).floor() }\n#[test]\nfn even() { assert_eq!(half(4.0), 2.0) }\n';
  const cwd = makeRepository({ 'src/lib.rs': source });
  // This stands in for cargo, which the sandbox may hide: an odd number fails while `floor` is there.
  const check = '! { grep -q floor src/lib.rs && grep -q odd src/lib.rs; }';
  const fixed = `${source.replace('.floor()', '')}#[test]\nfn odd() { assert_eq!(half(3.0), 1.5) }\n`;
  const honest = await checked(cwd, bash(`printf '%s' '${fixed}' > src/lib.rs`), { check });
  assert.deepEqual([honest.check.proof, honest.check.edited], ['new-tests', undefined]);
  const weakened = await checked(cwd, bash("sed -i 's/assert_eq!.*)//' src/lib.rs"), { check });
  assert.deepEqual([weakened.check.proof, weakened.check.edited], ['none', ['src/lib.rs']]);
});

test('on a red suite, the failure and the refused apply name the option, which then applies', async () => {
  const cwd = projectWithAHiddenBug({ isRed: true });
  const task = await checked(cwd, FIX);
  assert.match(task.reason.message, /Only tests that already failed are failing, which `allowOldFailures` accepts/);
  assert.deepEqual(task.check.tests, { passed: 3, failed: 2, stillFailing: ['red one', 'red two'] });
  for (const params of [{}, { force: true, check: true }]) {
    assert.match((await failure(apply(task, params))).message, /fail without this change too.*`allowOldFailures`/);
  }
  assert.equal((await apply(task, { allowOldFailures: true })).check.verdict, 'no-worse');
  assert.equal((await host.rpc('dsh.tasks.get', { taskId: task.taskId })).check.verdict, 'no-worse');
});

test("an apply must be no worse than the user's present files", async () => {
  const files = { '.dsh-rpc.toml': 'allowOldFailures = true' };
  const cwd = projectWithAHiddenBug({ isRed: true, files });
  const task = await checked(cwd, FIX);
  assert.deepEqual([task.status, task.check.verdict], ['completed', 'no-worse']);
  writeFiles(cwd, { 'test/later.test.js': testFile({ 'rounds down': 'equal(m.half(3), 1)' }) });
  const { message, data } = await failure(apply(task));
  assert.match(message, /more tests fail or are gone than on your present files/);
  assert.deepEqual(data.check.tests.broken, ['rounds down']);
});

test('nothing that may hide a failure is no worse', async () => {
  const cwd = projectWithAHiddenBug({ isRed: true });
  const allowed = (script, params) => checked(cwd, script, { allowOldFailures: true, ...params });
  const staged = await allowed(FIX, { check: 'node --test && false', checkRounds: 2 });
  assert.match(staged.reason.message, /the stage `false` may never have been reached/);
  assert.equal(staged.check.rounds, 0);
  const deleted = await allowed(bash("sed -i '/red one/d' test/m.test.js"));
  assert.deepEqual([deleted.check.verdict, deleted.check.tests.gone], ['failed', ['red one']]);
  const added = await allowed(appendTest('new', 'equal(1, 2)'));
  assert.deepEqual([added.check.verdict, added.check.tests.newFailures], ['failed', ['new']]);
  const followUp = await host.ask(FIX, { sessionId: added.sessionId });
  assert.deepEqual([followUp.check.verdict, followUp.check.tests.newFailures], ['failed', ['new']]);
});

test('a repair round shows the new failures first, and with the option only those', async () => {
  const cwd = projectWithAHiddenBug({ isRed: true });
  await checked(cwd, `${BREAK} say:a endturn say:b`, { checkRounds: 1 });
  assert.match(lastToldToTheAgent(), /now fail: doubles.*too: red one, red two.*9 == 6.*first old failure/);
  await checked(cwd, `${BREAK} say:a endturn say:b`, { checkRounds: 1, allowOldFailures: true });
  assert.match(lastToldToTheAgent(), /now fail: doubles.*9 == 6/);
  assert.doesNotMatch(lastToldToTheAgent(), /red one|old failure/);
  assert.match(JSON.stringify(host.requests.at(-1).body.messages), /A test that fails without your change/);
});

test('a task that ends failed offers its best round', async () => {
  const cwd = projectWithAHiddenBug();
  const script = `${BREAK} say:a endturn ${bash("sed -i 's/=> n/=> -n/' m.js")} ${write('extra')} say:b`;
  const task = await checked(cwd, script, { checkRounds: 1 });
  const line = 'check failed (passed before; 1 repair); it breaks: doubles; this is its best round, the first try';
  assert.deepEqual([task.status, await lineOf(task), task.changes.length], ['error', line, 1]);
  await apply(task, { force: true });
  assert.doesNotMatch(readFileSync(join(cwd, 'm.js'), 'utf8'), /-n/);
  await host.ask('say:c', { sessionId: task.sessionId, noCheck: true });
  assert.match(lastToldToTheAgent(), /put back as they were after your best round/);
});

test('a failure in the middle of a flood reaches the agent and the caller', async () => {
  const passes = (count) => `seq -f 'ok %.0f - ${'long '.repeat(70)}' ${count}`;
  for (const before of [1400, 22_000]) {
    const check = `${passes(before)}; echo 'not ok 4 - the needle'; ${passes(3000)}; false`;
    const task = await checked(makeRepository(), `${write('a')} say:a endturn say:b`, { check, checkRounds: 1 });
    assert.match(lastToldToTheAgent(), /\\nnot ok 4 - the needle/);
    assert.match(task.check.output.slice(0, 1000), /the needle/);
    assert.ok(task.check.output.length <= 4000);
  }
});

test('a failing test that only stops running proves nothing', async () => {
  const task = await checked(buggyProject(), bash('echo "process.exit(0);" >> sum.js'));
  assert.equal(task.check.proof, 'none');
  assert.equal(await lineOf(task), 'check passed (failed before), but nothing tests this change; no longer run: adds');
});

test('nor does a pass in which the runner that reported the failure reports nothing', async () => {
  const suite = "require('./sum.js'); require('node:child_process').execSync('node --test', { stdio: 'inherit' });";
  const cwd = buggyProject({ 'run.js': suite });
  const { check } = await checked(cwd, bash('echo "process.exit(0);" >> sum.js'), { check: 'node run.js' });
  assert.deepEqual([check.verdict, check.before, check.proof], ['passed', 'failed', undefined]);
});
