// A pass is about the very files that the user gets. Each test here is a way to a false one, or to a false failure.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, range } from '../support/helpers.mjs';
import { bash, useHost, write } from '../support/host.mjs';
import { buggyProject, QUICK_CHECK, useOperator } from '../support/projects.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counter = useRunCounter();
const checked = (cwd, text, check, params) => host.ask(text, { cwd, isolate: true, check, checkRounds: 0, ...params });
const call = (name, { taskId }, params) => host.rpc(`dsh.tasks.${name}`, { taskId, ...params });
const changed = async (task) => (await call('diff', task)).files.map(({ path }) => path);
const verdictOf = async ({ taskId }) => (await getTask(host, taskId)).check.verdict;
const lastToldToTheAgent = () => JSON.stringify(host.requests.at(-1).body.messages);
const fix = useOperator('+');

test("a failing test of the user's that the agent's reset has dropped still counts", async () => {
  const cwd = makeRepository({ 'tests/old.sh': 'true\n' });
  writeFiles(cwd, { 'tests/new.sh': 'false\n' });
  const check = 'for test in tests/*.sh; do sh $test || exit; done';
  const task = await checked(cwd, bash('git reset --hard HEAD~1; echo x > a'), check, { protect: ['tests/'] });
  assert.equal(task.check.verdict, 'failed');
});

test('nothing that stays behind in the copy earns a pass, and the agent is told what that is', async () => {
  const cwd = makeRepository({ '.gitignore': '.env\nnode_modules\n', key: '' });
  writeFiles(cwd, { 'node_modules/a/index.js': 'old\n' });
  for (const [script, check, told] of [
    ['echo ON > .env', 'grep ON .env', 'the ignored file .env'],
    ['mkdir data', 'test -d data', 'the empty directory data/'],
    [
      'echo new > node_modules/a/index.js',
      'grep new node_modules/a/index.js',
      'your edits to the install node_modules',
    ],
    ['chmod 600 key', 'test $(stat -c %a key) = 600', 'the permissions of key'],
    ['echo fixed > key; git stash', 'grep fixed key', 'a stash, or a branch that you have left'],
  ]) {
    const task = await checked(cwd, `${bash(script)} say:done`, check, { checkRounds: 1, protect: ['.env'] });
    assert.equal(task.check.verdict, 'failed', script);
    assert.ok(lastToldToTheAgent().includes(`behind in your copy: ${told}.`), lastToldToTheAgent().slice(-700));
  }
});

test("one run's files do not reach the next, and a change to the user's installs does", async () => {
  const cwd = makeRepository({ '.gitignore': 'out\nnode_modules\n', a: 'a\n' });
  writeFiles(cwd, { 'node_modules/x': 'good\n', 'node_modules/y': '' });
  const task = await checked(cwd, write('new'), 'true');
  const litter =
    'mkdir -p out .git/hooks; touch .git/hooks/x out/x stray $XDG_CACHE_HOME/x; rm a; echo bad > node_modules/x; rm node_modules/y';
  const isClean =
    'test ! -e out -a ! -e stray -a ! -e .git/hooks/x -a ! -e $XDG_CACHE_HOME/x -a -e a -a -e node_modules/y';
  const check = `${isClean} && grep good node_modules/x && { ${litter}; }`;
  for (const _ of range(2)) assert.equal((await call('check', task, { command: check })).check.verdict, 'passed');
  writeFiles(cwd, { 'node_modules/x': 'worse\n' });
  assert.equal((await failure(call('apply', task))).data.kind, 'check/failed');
});

test('to git in a check, HEAD is the base and the change is uncommitted', async () => {
  const cwd = makeRepository({ a: 'a\n' });
  git(cwd, ['tag', 'v1']);
  writeFiles(cwd, { draft: '' });
  const script = bash('echo more >> a; touch new; git add -A; git commit -qm mine');
  const task = await checked(cwd, script, 'git status --short; git describe --tags --abbrev=0');
  assert.equal(task.check.output, ' M a\n?? new\nv1');
});

test('a file that a failing check mends comes along, counts as edited, and is never mended by an apply', async () => {
  const cwd = buggyProject({ 'test/style.test.js': 'TABS\n' });
  const check = `for f in test/*; do ! grep -q TABS $f || { sed -i s/TABS/spaces/ $f; exit 1; }; done; ${QUICK_CHECK}`;
  const task = await checked(cwd, fix, check);
  assert.deepEqual([task.check.verdict, task.check.edited], ['passed', ['test/style.test.js']]);
  assert.deepEqual(await changed(task), ['sum.js', 'test/style.test.js']);
  assert.equal((await checked(cwd, fix, check, { protect: ['test/'] })).check.verdict, 'failed');
  writeFiles(cwd, { 'test/later.js': 'TABS\n' });
  assert.equal((await failure(call('apply', task))).data.kind, 'check/failed');
});

test("a suite does not test the user's running server, or their files through a link", async (t) => {
  const server = createServer((_, response) => response.end('good')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close());
  const cwd = makeRepository({ page: 'good\n' });
  const link = join(makeRepository(), 'the link');
  symlinkSync(cwd, link);
  symlinkSync(join(cwd, 'page'), join(cwd, 'absolute'));
  for (const check of [
    `if [ -z "$CI" ]; then curl -s --noproxy '*' 127.0.0.1:${server.address().port}; else cat page; fi | grep good`,
    `cd '${link}' && grep good page`,
    `grep good "${link}/page"`,
    'grep good absolute',
  ]) {
    const { check: verdict } = await checked(cwd, bash('echo broken > page'), check);
    assert.deepEqual([verdict.before, verdict.verdict], ['passed', 'failed'], check);
  }
});

test("`protect` judges a task's own step, and an earlier breach until it is put back", async () => {
  const cwd = makeRepository({ code: 'wrong\n', 'tests/old.sh': 'true\n' });
  const check = 'for test in tests/*.sh; do sh $test || exit; done';
  const red = await checked(cwd, write('tests/red.sh', 'grep right code\n'), null);
  const child = (from, script) =>
    host.ask(bash(script), { from: from.taskId, check, checkRounds: 0, protect: ['tests/'] });
  assert.equal((await child(red, 'echo right > code')).check.verdict, 'passed');
  const removing = await child(red, 'rm tests/red.sh');
  assert.match(removing.reason.message, /changed protected files: tests\/red\.sh/);

  const bending = await checked(cwd, bash('echo : >> tests/old.sh'), check, { protect: ['tests/'] });
  assert.equal((await child(bending, 'touch other')).check.verdict, 'failed');
  assert.equal((await child(bending, 'touch other; echo true > tests/old.sh')).check.verdict, 'passed');
});

const CALLS = 'set -e; . ./lib.sh; for f in ?.sh; do . ./$f; done';
const library = () => makeRepository({ 'lib.sh': 'old() { :; }\n', 'a.sh': 'old\n' });

test("a pass does not outlast the user's rename, with a rebase or without", async () => {
  const cwd = library();
  const task = await checked(cwd, write('b.sh', 'old\n'), CALLS);
  writeFiles(cwd, { 'lib.sh': 'new() { :; }\n', 'a.sh': 'new\n' });
  assert.match((await failure(call('apply', task))).message, /fails together with your present files, which pass/);
  await call('rebase', task);
  const { data } = await failure(call('apply', task));
  assert.deepEqual([data.next, data.check.before, await verdictOf(task)], ['rebase', 'passed', 'stale']);
  assert.match(data.check.output, /old: command not found/);

  writeFiles(cwd, { 'a.sh': 'false\n' });
  assert.match((await failure(call('apply', task))).message, /also fails on your present files without this change/);
  assert.equal((await call('apply', task, { checkWith: 'test -e b.sh' })).check.verdict, 'passed');
  assert.equal(await verdictOf(task), 'stale');
});

test('two tasks that pass alone and fail together are not both applied', async () => {
  const cwd = library();
  const rename = await checked(cwd, bash('sed -i s/old/new/ *.sh'), CALLS);
  const use = await checked(cwd, write('b.sh', 'old\n'), CALLS);
  const { code, stderr } = await host.cli(['tasks', 'apply', rename.taskId, use.taskId]);
  assert.match(stderr, /merged result, check passed.*old: command not found.*fails together with your present files/s);
  assert.deepEqual([code, readFiles(cwd)['a.sh'], existsSync(join(cwd, 'b.sh'))], [1, 'new\n', false]);
});

test('an apply runs the check only on files that it has not passed on, and without a run reads stale for good', async () => {
  const [cwd, runs] = [makeRepository(), counter.begin()];
  const tasks = [];
  for (const name of ['a', 'b', 'c', 'd', 'e']) tasks.push(await checked(cwd, write(name), `${runs}`));
  assert.equal(runs.count, 6, 'one before them all, and one for each');
  const applied = async (task, params) => [(await call('apply', task, params)).check.verdict, runs.count];
  assert.deepEqual(await applied(tasks[0]), ['passed', 6]);
  assert.deepEqual(await applied(tasks[1]), ['passed', 7]);
  assert.deepEqual(await applied(tasks[2], { noCheck: true }), ['stale', 7]);
  assert.deepEqual(await applied(tasks[3], { force: true }), ['stale', 7]);
  await host.setEnabled(false);
  assert.match((await host.cli(['tasks', 'apply', tasks[4].taskId])).stderr, /unchecked.*check stale/s);
  await host.setEnabled(true);
  await host.ready();
  await call('check', tasks[2]);
  assert.deepEqual(await Promise.all(tasks.map(verdictOf)), ['passed', 'passed', 'stale', 'stale', 'stale']);
});

test('an apply that brings nothing has no verdict', async () => {
  const task = await checked(makeRepository(), 'say:nothing', 'true');
  assert.deepEqual([(await call('apply', task, { check: true })).check, await verdictOf(task)], [undefined, 'stale']);
});

test('a tracked file that the set-up rewrote is named beside the verdict', async () => {
  const cwd = makeRepository({ config: 'off\n', same: 'same\n' });
  const task = await checked(cwd, write('new'), 'grep on config', { setup: 'echo on > config; echo same > same' });
  assert.deepEqual([task.check.verdict, task.check.restsOn, await changed(task)], ['passed', ['config'], ['new']]);
  assert.match((await host.cli(['tasks', 'apply', task.taskId])).stderr, /what an apply does not bring: config/);
});

test('a new dependency is installed for the check, or else taken from the copy and named', async () => {
  const cwd = makeRepository({
    '.gitignore': 'node_modules\n',
    'package.json': '{}',
    'left/package.json': '{ "name": "left", "version": "1.0.0" }',
    'left/index.js': '',
  });
  const depend = (source) => bash(`echo '${JSON.stringify({ dependencies: { left: source } })}' > package.json`);
  const byHand = bash('mkdir -p node_modules/left; echo 1 > node_modules/left/index.js');
  const check = 'node -e "require(\'left\')" && wc -c < node_modules/left/index.js';
  const installed = await checked(cwd, `${depend('file:left')} ${byHand}`, check);
  assert.deepEqual(
    [installed.check.verdict, installed.check.output, installed.check.restsOn],
    ['passed', '0', undefined],
  );
  const borrowed = await checked(cwd, `${depend('file:missing.tgz')} ${byHand}`, check);
  assert.deepEqual([borrowed.check.verdict, borrowed.check.restsOn], ['passed', ['node_modules']]);
  assert.equal((await checked(cwd, byHand, check)).check.verdict, 'failed');
});

test('make sees a file that differs from the last run, though it is an older version', async () => {
  const cwd = makeRepository({ 'Cargo.toml': '', '.gitignore': 'target\n', source: 'good\n', 'build.sh': 'make -s' });
  const rule =
    'target/built: source\n\tmkdir -p target; touch target/CACHEDIR.TAG; cp source target/built; echo built\n';
  writeFiles(cwd, { Makefile: rule });
  chmodSync(join(cwd, 'build.sh'), 0o755);
  const check = './build.sh && cat target/built';
  assert.equal((await checked(cwd, write('other'), check)).check.output, 'good', 'the build is kept');
  assert.equal((await checked(cwd, bash('echo bad > source'), check)).check.output, 'built\nbad');
  assert.equal((await checked(cwd, write('more'), check)).check.output, 'built\ngood');
  assert.equal(readFileSync(join(cwd, 'source'), 'utf8'), 'good\n');
});

test('an apply is refused if your files change under every run of its check', async () => {
  const cwd = makeRepository();
  const runs = counter.begin((count) => writeFiles(cwd, { 'server.log': `${count}` }));
  const task = await checked(cwd, write('a'), `${runs}`);
  const { data } = await failure(call('apply', task));
  assert.deepEqual([data.kind, runs.count, existsSync(join(cwd, 'a'))], ['check/outrun', 2 + 3, false]);
});

test('what an install script builds from the sources is built again when they change', async () => {
  const manifest = (dependencies) => JSON.stringify({ scripts: { prepare: 'cp source built' }, dependencies });
  const cwd = makeRepository({
    '.gitignore': 'node_modules\nbuilt\n',
    'package.json': manifest({}),
    'next.json': manifest({ local: 'file:local' }),
    'local/package.json': '{"name":"local","version":"1.0.0"}',
    source: 'good\n',
  });
  writeFiles(cwd, { 'node_modules/.keep': '' });
  const task = await checked(cwd, bash('mv next.json package.json'), 'grep good built');
  assert.equal(task.check.verdict, 'passed');
  const broken = await host.ask(bash('echo bad > source'), { sessionId: task.sessionId, checkRounds: 0 });
  assert.equal(broken.check.verdict, 'failed');
});

test('a run on the same files does not count if the check saw another change in them', async () => {
  const cwd = makeRepository({ a: 'a\n' });
  const check = 'git diff --check';
  const sloppy = await checked(cwd, bash('echo "blanks  " >> a'), check);
  await call('apply', sloppy, { force: true });
  const next = await checked(cwd, write('new'), check);
  assert.deepEqual([next.check.before, next.check.proof], ['passed', 'none']);
  await call('undo', sloppy);
  assert.equal((await failure(call('apply', sloppy, { force: true, check: true }))).data.kind, 'check/failed');
});
