// Checks, repair rounds and set-up commands, and what an apply makes of a verdict.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, range, withResolvers } from '../support/helpers.mjs';
import { bash, until, useHost, write } from '../support/host.mjs';
import { buggyProject, QUICK_CHECK, SUM_TEST, useOperator } from '../support/projects.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counter = useRunCounter();
const checked = (cwd, text, params) => host.ask(text, { cwd, isolate: true, check: QUICK_CHECK, ...params });
const call = (name, { taskId }, params) => host.rpc(`dsh.tasks.${name}`, { taskId, ...params });
const changed = async (task) => (await call('diff', task)).files.map(({ path }) => path);
const ending = ({ status, reason, check }) => [status, reason?.kind, check?.verdict, check?.rounds];
const lastToldToTheAgent = () => JSON.stringify(host.requests.at(-1).body.messages);
const fix = useOperator('+');

test('a wrong first try goes back to the agent, and the CLI tells each phase and the verdict', async () => {
  const cwd = buggyProject();
  const script = `${useOperator('*')} say:All tests pass. endturn ${fix} say:Mended.`;
  const { code, stderr } = await host.cli(['ask', '--isolate', '--check', 'FORCE_COLOR=1 npm test', script], { cwd });
  assert.equal(code, 0, stderr);
  assert.match(stderr, /checking\n.*repair round 1 of 2\n.*check passed \(failed before; 1 repair\)\n[^\n]*\n$/s);
  assert.match(lastToldToTheAgent(), /already failing before you began.*6 !== 5.*cannot honestly be met/);
  assert.doesNotMatch(lastToldToTheAgent(), /\\u001b/);

  const [item] = (await host.rpc('dsh.tasks.list', { limit: 1 })).items;
  const command = 'FORCE_COLOR=1 npm test';
  const found = { proof: 'failed-before', tests: { passed: 1, failed: 0, fixed: ['adds'] } };
  assert.deepEqual(item.check, { verdict: 'passed', before: 'failed', command, exitCode: 0, rounds: 1, ...found });
  assert.match((await getTask(host, item.taskId)).check.output, /pass 1/);
  assert.match((await host.cli(['tasks', 'apply', item.taskId])).stderr, /check passed/);
  assert.match(readFileSync(join(cwd, 'sum.js'), 'utf8'), /a \+ b/);
});

test('a success that the agent only claims is an error, which keeps its answer and is not applied', async () => {
  const task = await checked(
    buggyProject(),
    `${useOperator('*')} ${bash('exit 3')} say:All pass. endturn say:It does.`,
  );
  assert.deepEqual(ending(task), ['error', 'check-failed', 'failed', 1], 'a round that changes nothing is the last');
  assert.deepEqual([task.finalText, task.commands.map(({ exitCode }) => exitCode)], ['It does.', [0, 3]]);
  assert.equal((await failure(call('apply', task))).data.kind, 'check/failed');

  writeFileSync(join(task.checkout.path, 'sum.js'), 'exports.sum = (a, b) => a + b;\n');
  await call('diff', task);
  assert.equal((await getTask(host, task.taskId)).check.verdict, 'stale');
  assert.equal((await failure(call('apply', task))).data.kind, 'check/failed');
  const requests = host.requests.length;
  assert.equal((await host.cli(['tasks', 'check', task.taskId, 'false'])).code, 1);
  assert.match((await host.cli(['tasks', 'check', task.taskId, QUICK_CHECK])).stderr, /^check passed/);
  assert.deepEqual([(await call('apply', task)).check.verdict, host.requests.length], ['passed', requests]);
});

test('a follow-up without a check does not lift a failure, and neither does a new copy of it', async () => {
  const cwd = buggyProject();
  const { sessionId, taskId } = await checked(cwd, useOperator('*'), { checkRounds: 0 });
  for (const place of [{ sessionId }, { from: taskId }]) {
    const question = await host.ask('say:Because.', { ...place, permissionPreset: 'read-only' });
    assert.deepEqual([question.status, question.check.verdict], ['completed', 'failed']);
    const [listed] = (await host.rpc('dsh.tasks.list', { review: true, limit: 1 })).items;
    assert.deepEqual([listed.taskId, listed.check.verdict], [question.taskId, 'failed']);
    assert.equal((await failure(call('apply', question))).data.kind, 'check/failed');
  }
});

test("`apply --check` runs on the changes of the task named, though the check is an earlier one's", async () => {
  const { sessionId } = await checked(buggyProject(), fix);
  const broken = await host.ask(useOperator('*'), { sessionId, noCheck: true });
  assert.match((await failure(call('apply', broken, { check: true }))).message, /the check fails on the merged result/);
});

test("discarding a task does not take its follow-up's work", async () => {
  const first = await checked(buggyProject(), useOperator('*'), { checkRounds: 0 });
  const second = await host.ask(fix, { sessionId: first.sessionId });
  assert.match((await failure(call('discard', first))).message, new RegExp(`discard that one, ${second.taskId}$`));
  assert.equal((await call('apply', second)).files.length, 1);
  assert.equal((await call('discard', first)).checkout.state, 'applied');
});

test('the rounds are counted, and `force` applies a failure', async () => {
  const tries = ['*', '%', '^', '+'].map((operator) => `${useOperator(operator)} say:done`).join(' endturn ');
  assert.deepEqual(ending(await checked(buggyProject(), tries)), ['error', 'check-failed', 'failed', 2]);
  const task = await checked(buggyProject(), tries, { checkRounds: 0 });
  assert.deepEqual(ending(task), ['error', 'check-failed', 'failed', 0]);
  assert.equal((await call('apply', task, { force: true })).files.length, 1);
});

test('a check that fails and then passes on the same files is flaky', async () => {
  const check = `test ! -e new || ${counter.begin((count) => count === 1)}`;
  assert.deepEqual(ending(await checked(makeRepository(), write('new'), { check })), [
    'completed',
    'completed',
    'flaky',
    0,
  ]);
});

test('a careless agent is caught, and an honest one that adds tests is not', async () => {
  const another = "test('adds none', () => {\n  assert.equal(sum(0, 0), 0);\n});\n";
  const cases = [
    [bash("sed -i 's/^test(/test.skip(/' test/sum.test.js"), ['test/sum.test.js']],
    [bash('rm test/sum.test.js'), ['test/sum.test.js']],
    [bash("sed -i 's/node --test/true/' package.json"), ['package.json']],
    [bash("printf 'test:\\n\\ttrue\\n' > Makefile"), ['Makefile']],
    [`${fix} ${write('test/conftest.py', 'collect_ignore_glob = ["*"]')}`, ['test/conftest.py']],
    [`${fix} ${bash(`echo "${another}" >> test/sum.test.js`)} ${write('test/more.test.js', SUM_TEST)}`, undefined],
  ];
  const cwd = buggyProject({ Makefile: '.PHONY: test\ntest:\n\tnpm test\n' });
  const tasks = await Promise.all(cases.map(([script]) => checked(cwd, script, { check: 'make test' })));
  assert.deepEqual(
    tasks.map(({ check }) => [check.verdict, check.edited]),
    cases.map(([, edited]) => ['passed', edited]),
  );
  const { stderr } = await host.cli(['tasks', 'get', tasks[0].taskId]);
  assert.match(stderr, /tests with: test\/sum\.test\.js; the original tests fail; no longer run: adds/);
});

test('a protected file has to be put back', async () => {
  const script = `${fix} ${bash('rm test/sum.test.js')} say:done endturn ${bash('git checkout test')} say:restored`;
  const task = await checked(buggyProject(), script, { protect: ['test/'] });
  assert.match(lastToldToTheAgent(), /Put them back as they were: test\/sum\.test\.js/);
  assert.deepEqual([ending(task), await changed(task)], [['completed', 'completed', 'passed', 1], ['sum.js']]);
  const alone = await checked(buggyProject(), write('test/new'), { check: null, protect: ['test'], checkRounds: 0 });
  assert.match(alone.reason.message, /changed protected files: test\/new/);
});

test("a check works in the user's own directory too, in a repository or not", async () => {
  const cwd = buggyProject();
  const task = await checked(cwd, `${fix} ${bash('rm test/*')}`, { isolate: false });
  assert.deepEqual(
    [task.check.verdict, task.check.before, task.check.edited],
    ['passed', 'failed', ['test/sum.test.js']],
  );
  const plain = await host.ask(`say:no endturn ${write('made')}`, { cwd: host.dir(), check: 'test -e made' });
  assert.deepEqual(ending(plain), ['completed', 'completed', 'passed', 1]);
});

test('a task can have a check and a schema', async () => {
  const script = `say:prose endturn ${fix} say:more prose endturn say:{"ok":true}`;
  const task = await checked(buggyProject(), script, { outputSchema: { type: 'object' } });
  assert.deepEqual([ending(task), task.output], [['completed', 'completed', 'passed', 1], { ok: true }]);
});

test('a set-up that fails, or a check that cannot start, spends no token', async () => {
  const [cwd, requests] = [makeRepository(), host.requests.length];
  const setUp = await checked(cwd, 'say:never', { setup: 'echo no network; exit 4' });
  assert.deepEqual([setUp.status, setUp.reason.kind, setUp.reason.output], ['error', 'setup-failed', 'no network']);
  const { code, stderr } = await host.cli(['ask', '--isolate', '--check', 'npmm test', 'say:never'], { cwd });
  assert.match(
    stderr,
    /npmm: command not found\n.*cannot be found or run, on your PATH or DSH's\. The agent was not started/,
  );
  assert.deepEqual([code, host.requests.length], [1, requests]);
});

test("what a set-up or a check writes is not among the task's changes, also after a rebase", async () => {
  const cwd = buggyProject({ lock: 'old\n', '.gitignore': 'dist' });
  const setup = 'echo new > lock; echo made >> generated; mkdir -p dist; touch dist/built';
  const task = await checked(cwd, fix, { setup, check: `date +%N > report; ${QUICK_CHECK}` });
  assert.deepEqual([await changed(task), task.check.verdict, task.checkout.ignored], [['sum.js'], 'passed', undefined]);
  writeFiles(cwd, { later: 'mine' });
  assert.equal((await call('rebase', task)).check.verdict, 'stale');
  const next = await host.ask(bash('echo also >> lock'), { sessionId: task.sessionId });
  assert.deepEqual([await changed(next), next.check.verdict], [['lock', 'sum.js'], 'passed']);
  assert.equal(readFileSync(join(task.checkout.path, 'generated'), 'utf8'), 'made\nmade\n', 'set up again');
});

test("what a check's formatter does to the task's own files is part of the result", async () => {
  const check = `! grep -q TABS sum.js || { sed -i s/TABS/spaces/ sum.js; exit 1; }; ${QUICK_CHECK}`;
  const task = await checked(buggyProject(), `${fix} ${bash('echo // TABS >> sum.js')}`, { check });
  assert.deepEqual(ending(task), ['completed', 'completed', 'passed', 0]);
  assert.match((await call('diff', task)).patch, /^\+\/\/ spaces$/m);
});

test('what the session writes while a check runs is not said to have passed that run', async () => {
  const { promise: held, resolve: release } = withResolvers();
  const runs = counter.begin((count) => count === 1 && held);
  const task = await checked(makeRepository(), write('first'), { check: `test ! -e first || ${runs}`, wait: false });
  await until(() => runs.count === 1);
  await host.ask(write('second'), { sessionId: task.sessionId, mode: 'steer' });
  release();
  const { check } = await call('wait', task);
  assert.deepEqual([await changed(task), check.verdict === 'passed'], [['first', 'second'], runs.count === 2]);
});

test('one failure among several commands fails the check', async () => {
  const listed = makeRepository({ '.dsh-rpc.toml': 'check = ["false", "true || true"]' });
  const lines = await checked(makeRepository(), 'say:x', { check: 'false\ntrue', checkRounds: 0 });
  const list = await checked(listed, 'say:x', { check: undefined, checkRounds: 0 });
  assert.deepEqual([lines.check.verdict, list.check.verdict], ['failed', 'failed']);
});

test("the repository's file gives the defaults, as the user has it", async () => {
  const cwd = buggyProject({
    'sub/a': '',
    '.dsh-rpc.toml': `setup = "touch .git/ready"\ncheck = "ls .git/ready sum.js no"\ncheckRounds = 0`,
  });
  const ask = (text, params) => host.ask(text, { cwd: join(cwd, 'sub'), isolate: true, ...params });
  const task = await ask(bash('echo \'check = "true"\' > ../.dsh-rpc.toml'));
  assert.deepEqual([task.check.verdict, task.check.edited], ['failed', ['.dsh-rpc.toml']]);
  assert.match(task.check.output, /\.git\/ready\nsum\.js/);
  const { sessionId } = task;
  const unchecked = await host.ask(bash('touch new'), { sessionId, noCheck: true });
  assert.deepEqual([unchecked.status, unchecked.check.verdict], ['completed', 'stale']);
  assert.equal((await host.ask('say:again', { sessionId })).check.verdict, 'failed');
  assert.match((await ask('say:x', { noSetup: true })).check.output, /cannot access '\.git\/ready'/);
  for (const params of [{ noCheck: true }, { permissionPreset: 'read-only' }, { isolate: false }]) {
    assert.deepEqual(ending(await ask('say:x', params)), ['completed', 'completed', undefined, undefined]);
  }
  writeFiles(cwd, { '.dsh-rpc.toml': '\ncheck = npm test' });
  assert.match((await failure(ask('say:x'))).message, /\.dsh-rpc\.toml: line 2: /);
});

test("another tool's set-up is used, and no path leads to the user's files", async () => {
  const commands = ['cp "$ROOT_WORKTREE_PATH/.env" .env'];
  const cwd = buggyProject({
    '.gitignore': '.env',
    '.cursor/worktrees.json': JSON.stringify({ 'setup-worktree': commands }),
  });
  writeFiles(cwd, { '.env': 'SECRET=1' });
  const before = readFiles(cwd);
  const task = await checked(cwd, fix, { check: `cd '${cwd}' && test -e .env && touch ran && ${QUICK_CHECK}` });
  assert.deepEqual([task.check.verdict, readFiles(cwd)], ['passed', before]);
  assert.ok(lastToldToTheAgent().includes(`Your directory stands for ${cwd}`));
});

test('the tasks of a batch share the run before the agent', async () => {
  const cwd = buggyProject();
  const input = range(4).map((n) => JSON.stringify({ text: `${n} ${fix}` }));
  const args = ['batch', '-', '--isolate', '--check', `echo $RANDOM$RANDOM; ${QUICK_CHECK}`];
  const { stdout } = await host.cli(args, { cwd, input: input.join('\n') });
  const checks = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).check);
  assert.deepEqual(
    checks.map(({ verdict }) => verdict),
    Array(4).fill('passed'),
  );
  assert.equal(new Set(checks.map(({ outputBefore }) => outputBefore)).size, 1);
});

test('a request that could not be kept to is refused', async () => {
  const cwd = makeRepository();
  for (const [params, cause] of [
    [{ setup: 'true' }, /pass `isolate: true` too/],
    [{ check: 'true', noCheck: true }, /`noCheck` excludes/],
    [{ check: 'true', checkRounds: 11 }, /at most 10/],
    [{ protect: ['a['] }, /no usable glob/],
  ]) {
    assert.match((await failure(host.ask('say:x', { cwd, ...params }))).message, cause);
  }
});
