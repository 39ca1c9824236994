// Ways in which a user's or an agent's work could be lost, and is not.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, range, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, launch, until, useHost, write } from '../support/host.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const host = useHost();
const isolated = (cwd, text, params) => host.ask(text, { cwd, isolate: true, ...params });
const call = (name, { taskId }, params) => host.rpc(`dsh.tasks.${name}`, { taskId, ...params });
const paths = ({ files }) => files.map(({ path }) => path);
const LINES = range(60)
  .map((n) => `line ${n}\n`)
  .join('');

test('a task that goes on from another cannot tidy its work away', async () => {
  for (const tidy of ['git checkout -- .; git clean -fd', 'git stash -u', 'git reset --hard HEAD~1']) {
    const cwd = makeRepository({ app: 'app\n' });
    const first = await isolated(cwd, bash('echo feature >> app; echo new > new'));
    const second = await host.ask(bash(`${tidy}; echo docs > docs`), { from: first.taskId });
    assert.equal((await host.cli(['tasks', 'apply', first.taskId, second.taskId])).code, 0);
    assert.deepEqual(readFiles(cwd), { app: 'app\nfeature\n', new: 'new\n', docs: 'docs\n' }, tidy);
  }
});

test('a file behind a filter whose key is in .git stays, and git works in the copy', async () => {
  const cwd = makeRepository();
  writeFiles(cwd, { '.git/key': '', '.gitattributes': 'secret filter=crypt\n', secret: 'plain\n' });
  const crypt = 'test -e "$(git rev-parse --git-dir)/key" && tr a-z n-za-m';
  for (const [key, value] of Object.entries({ clean: crypt, smudge: crypt, required: 'true' })) {
    git(cwd, ['config', `filter.crypt.${key}`, value]);
  }
  git(cwd, ['add', '--all']);
  git(cwd, ['commit', '--quiet', '--message', 'Encrypt']);
  const tidy = 'echo x >> secret && git checkout -- . && grep -x plain secret && test -z "$(git status -s)"';
  const task = await isolated(cwd, `${bash(tidy)} ${bash('git reset --hard HEAD~1 && touch new')}`);
  assert.deepEqual(
    [task.commands.map(({ exitCode }) => exitCode), paths(await call('apply', task))],
    [[0, 0], ['new']],
  );
  assert.equal(readFiles(cwd).secret, 'plain\n');
});

test('an ignored result is kept and named whatever it is called, and a cache is kept for a while', async () => {
  const cwd = makeRepository({ '.gitignore': '.reports\n.env\n.pytest_cache\n', '.worktreeinclude': '.env' });
  writeFiles(cwd, { '.env': 'A=1\n' });
  const [report, edit, cache] = await Promise.all([
    isolated(cwd, bash('mkdir .reports; echo found > .reports/report.md')),
    isolated(cwd, bash('echo B=2 >> .env')),
    isolated(cwd, bash('mkdir .pytest_cache; touch .pytest_cache/x')),
  ]);
  const named = ({ checkout }) => checkout.ignored?.map((path) => path.slice(checkout.path.length + 1));
  assert.deepEqual([report, edit, cache].map(named), [['.reports/report.md'], ['.env'], undefined]);
  const unchanged = await isolated(cwd, 'say:nothing');
  await until(() => !existsSync(unchanged.checkout.path));
  assert.ok(existsSync(join(cache.checkout.path, '.pytest_cache', 'x')));
  await host.cli(['clean']);
  assert.deepEqual(
    [report, edit, cache].map(({ checkout }) => existsSync(checkout.path)),
    [true, true, false],
  );
});

test('an install that the user has since committed is not deleted by a rebased task', async () => {
  const cwd = makeRepository({ '.gitignore': 'node_modules\n' });
  writeFiles(cwd, { 'node_modules/a/index.js': 'a' });
  const task = await isolated(cwd, write('new'));
  git(cwd, ['add', '--force', 'node_modules']);
  git(cwd, ['commit', '--quiet', '--message', 'Vendor']);
  await call('rebase', task);
  assert.deepEqual([paths(await call('apply', task)), readFiles(cwd)['node_modules/a/index.js']], [['new'], 'a']);
});

test("writing over the user's uncommitted binary after a reset is a conflict", async () => {
  const cwd = makeRepository({ image: '\0old' });
  writeFiles(cwd, { image: '\0mine' });
  const task = await isolated(cwd, bash("git reset --hard HEAD~1; printf '\\0task' > image; touch new"));
  for (const params of [{}, { markers: true, force: true }]) {
    assert.deepEqual((await failure(call('apply', task, params))).data.files, ['image']);
  }
  await call('rebase', task);
  assert.match(JSON.stringify(host.requests.at(-1)), /now have the user's version[^"]*- image/);
  assert.deepEqual([paths(await call('apply', task)), readFiles(cwd).image], [['new'], '\0mine']);
});

test("a queued task has its parent's files, though the parent is applied while it waits", async (t) => {
  await host.configure({ maxRunning: 1 });
  t.after(() => host.configure({}));
  const cwd = makeRepository();
  const parent = await isolated(cwd, write('first'));
  const running = await startHeld(host, 'say:busy');
  const child = await host.ask(bash('cp first second'), { from: parent.taskId, wait: false });
  await call('apply', parent);
  running.gate.open();
  assert.equal((await waitTask(host, child.taskId)).commands[0].exitCode, 0);
  assert.deepEqual(paths(await call('apply', child)), ['second']);
});

test('an apply that a kill cuts short brings what was asked for, and nothing that came later', async () => {
  const cwd = makeRepository();
  const task = await isolated(cwd, bash('for n in $(seq 1500); do echo $n > f$n; done'));
  const { snapshot } = await call('diff', task, { stat: true });
  const applying = call('apply', task, { snapshot }).catch(() => {});
  await until(() => existsSync(join(cwd, '.dsh-rpc-apply')) || existsSync(join(cwd, 'f1')));
  await host.stop('SIGKILL');
  await applying;
  writeFileSync(join(task.checkout.path, 'unread'), '');
  await host.start();
  await until(async () => (await getTask(host, task.taskId)).checkout.state !== 'applying');
  assert.deepEqual([Object.keys(readFiles(cwd)).length, existsSync(join(cwd, 'unread'))], [1501, false]);
});

test('another repository at the same path is refused, and a moved one is named', async () => {
  const cwd = makeRepository();
  const task = await isolated(cwd, write('new'), { check: 'true' });
  renameSync(cwd, `${cwd} moved`);
  for (const attempt of [
    () => call('apply', task),
    () => call('check', task),
    () => host.ask('say:x', { sessionId: task.sessionId }),
  ]) {
    assert.match((await failure(attempt())).message, /no longer (at|there).*move it back/);
  }
  mkdirSync(cwd);
  git(cwd, ['init', '--quiet']);
  assert.match((await failure(call('apply', task, { force: true }))).message, /is now another repository/);
  assert.deepEqual(readFiles(cwd), {});
  rmSync(cwd, { recursive: true });
  execFileSync('git', ['clone', '--quiet', `${cwd} moved`, cwd]);
  rmSync(`${cwd} moved`, { recursive: true });
  assert.deepEqual(paths(await call('apply', task)), ['new']);
});

test('the new files are synced before they are renamed into place, and the directory before the journal goes', async () => {
  const cwd = makeRepository({ a: 'old\n' });
  const task = await isolated(cwd, bash('echo new > a'));
  await host.setEnabled(false);
  const cli = [process.execPath, join(host.packageDir, 'bin', 'dsh-rpc.cjs'), 'tasks', 'apply', task.taskId];
  const calls = ['-e', 'trace=fsync,fdatasync,/rename,/unlink'];
  const { stderr } = await launch('strace', ['-f', '-y', '-qq', ...calls, ...cli], { env: host.env }).done;
  await host.setEnabled(true);
  await host.ready();
  const at = (pattern) => stderr.split('\n').findIndex((line) => pattern.test(line));
  const directory = new RegExp(`fsync\\(\\d+<[^>]*${cwd.slice(-6)}>`);
  const order = [/fdatasync.*\.dsh-rpc-apply\/0/, /rename.*\.dsh-rpc-apply\/0/, directory, /unlink.*journal\.json/].map(
    at,
  );
  assert.ok(order[0] >= 0 && order.every((line, n) => n === 0 || line > order[n - 1]), `${order}\n${stderr}`);
});

test('a file that is saved during an apply is merged again', async () => {
  const cwd = makeRepository({ z: LINES });
  const task = await isolated(cwd, bash("sed -i 's/^line 5$/task/' z; for n in $(seq 1500); do echo $n > f$n; done"));
  const applying = call('apply', task);
  await until(() => existsSync(join(cwd, '.dsh-rpc-apply')) || existsSync(join(cwd, 'f1')));
  appendFileSync(join(cwd, 'z'), 'saved\n');
  await applying;
  assert.equal(readFileSync(join(cwd, 'z'), 'utf8'), `${LINES.replace('line 5\n', 'task\n')}saved\n`);
});

test('what you write into an empty file does not follow it to another empty file', async () => {
  const cwd = makeRepository({ 'old/__init__.py': '', app: 'app\n' });
  const task = await isolated(cwd, bash('rm -r old; mkdir logs; touch logs/.gitkeep'));
  writeFiles(cwd, { 'old/__init__.py': 'mine\n' });
  assert.equal((await failure(call('apply', task))).data.kind, 'checkout/conflict');
  assert.deepEqual(readFiles(cwd), { 'old/__init__.py': 'mine\n', app: 'app\n' });
});

test("a set-up's ignored files stay out of the change when the agent writes over .gitignore", async () => {
  const cwd = makeRepository({ '.gitignore': '.env\nnode_modules\nout\n' });
  const setup = 'echo KEY=secret > .env; mkdir -p node_modules/a out; touch node_modules/a/index.js out/a out/b';
  const task = await isolated(cwd, bash('echo dist > .gitignore; echo mine | tee out/b out/c; git add -A'), { setup });
  assert.deepEqual(paths(await call('diff', task)), ['.gitignore', 'out/b', 'out/c']);
  assert.deepEqual(task.checkout.ignored, [join(task.checkout.path, '.env'), join(task.checkout.path, 'out/a')]);
  const later = await host.ask(write('more'), { sessionId: task.sessionId, setup: 'true' });
  assert.deepEqual(paths(await call('diff', later)), ['.gitignore', 'more', 'out/b', 'out/c']);
});

test('a cache or an install that ignores itself is no result, and any other such folder is', async () => {
  const script = 'for it in .pytest_cache env notes; do mkdir -p $it/v; echo "*" > $it/.gitignore; touch $it/v/a; done';
  const { checkout } = await isolated(makeRepository(), bash(`${script}; touch env/pyvenv.cfg`));
  assert.deepEqual(checkout.ignored, [join(checkout.path, 'notes/.gitignore'), join(checkout.path, 'notes/v/a')]);
});

test('work that the agent left on another branch is named, where no file has changed', async () => {
  const script =
    'git switch -c side; echo work > a; git add a; git -c user.name=a -c user.email=a@b commit -m a; git switch -';
  const { taskId, checkout } = await host.ask(bash(script), { cwd: makeRepository(), isolate: true });
  assert.deepEqual([checkout.unapplied, checkout.hasWorkAside], [undefined, true]);
  assert.match((await host.cli(['tasks', 'get', taskId])).stderr, /^set aside: .* another branch/m);
});

test('to leave out a file that a directory has replaced is refused, since the directory would be lost', async () => {
  const cwd = makeRepository({ conf: 'old\n' });
  const task = await isolated(cwd, bash('rm conf; mkdir conf; echo a > conf/a; echo z > z'));
  const result = await host.page('buttons', { taskId: task.taskId, choices: { leftOut: ['conf'] } });
  assert.deepEqual(
    [result.apply, result.refusal.obstacle, result.refusal.data.files],
    [false, 'inseparable', ['conf/a']],
  );
});
