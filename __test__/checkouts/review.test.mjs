// Steps, undo, rebase, chains and the list of what awaits review, as a person at a terminal uses them.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, go, range, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, until, untilGo, useHost, write } from '../support/host.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { onTerminal } from '../support/terminal.mjs';

const host = useHost();
const isolated = (cwd, text, params) => host.ask(text, { cwd, isolate: true, ...params });
const call = (name, { taskId }, params) => host.rpc(`dsh.tasks.${name}`, { taskId, ...params });
const paths = ({ files }) => files.map(({ path }) => path);
const kind = async (promise) => (await failure(promise)).data?.kind;
const tasks = (args, options) => host.cli(['tasks', ...args], options);
const awaiting = async (directory) =>
  JSON.parse((await tasks(['list', '--review', '--directory', directory, '--json'])).stdout).items;
const idsOf = (list) => list.map(({ taskId }) => taskId);

test("an agent that tidies up with git removes none of the user's uncommitted work, and is told of it", async () => {
  for (const tidy of ['git checkout -- . && git clean -fd', 'git stash -u', 'git reset --hard HEAD~1']) {
    const repo = makeRepository({ a: 'committed\n' });
    writeFiles(repo, { a: 'mine\n', draft: 'mine\n' });
    const task = await isolated(repo, bash(`${tidy}; echo new > new`));
    assert.match(JSON.stringify(host.requests.at(-1)), /What they had not committed is its last commit/);
    await call('apply', task);
    assert.deepEqual(readFiles(repo), { a: 'mine\n', draft: 'mine\n', new: 'new\n' }, tidy);
  }
});

test("the agent gets the project's instructions, the ignored ones too", async () => {
  const repo = makeRepository({ 'AGENTS.md': 'Shared rule 1234.', '.gitignore': '*.local.md' });
  writeFiles(repo, { 'AGENTS.local.md': 'Private rule 5678.' });
  await isolated(repo, `${bash('true')} say:done`);
  assert.match(JSON.stringify(host.requests.at(-1)), /Shared rule 1234.*Private rule 5678/);
});

test('a follow-up that is sent early is still a step of its own', async () => {
  const cwd = makeRepository();
  const first = await startHeld(host, write('one'), { cwd, isolate: true });
  const second = await host.ask(write('two'), { sessionId: first.sessionId, wait: false, queue: true });
  first.gate.open();
  assert.deepEqual((await waitTask(host, second.taskId)).checkout.unapplied, { files: 2, added: 2, deleted: 0 });
  assert.deepEqual(
    [paths(await call('diff', second, { only: true })), idsOf(await awaiting(cwd))],
    [['two'], [second.taskId]],
  );
  const { snapshot } = await call('diff', second);
  assert.deepEqual([paths(await call('apply', first)), existsSync(join(cwd, 'two'))], [['one'], false]);
  assert.equal(await kind(call('apply', second, { snapshot })), 'checkout/changed');
});

test('an apply is refused on another branch, and while a job is writing', async () => {
  const cwd = makeRepository();
  const task = await isolated(cwd, `${write('a')} ${untilGo({ run_in_background: true })} say:done`);
  assert.equal(await kind(call('apply', task)), 'checkout/busy');
  go(task.checkout.path);
  await until(async () => !(await getTask(host, task.taskId)).background);
  git(cwd, ['switch', '--quiet', '--create', 'other']);
  await until(async () => (await kind(call('apply', task))) === 'checkout/moved');
  assert.ok(paths(await call('apply', task, { force: true })).includes('a'));
});

test("a shell command's report in an ignored folder is named, and keeps its copy", async () => {
  const cwd = makeRepository({ '.gitignore': 'out/\nnode_modules/\n' });
  const { checkout } = await isolated(cwd, bash('mkdir out node_modules; echo x | tee out/report > node_modules/x'));
  assert.deepEqual(checkout.ignored, [join(checkout.path, 'out', 'report')]);
  const spent = await isolated(cwd, write('a'));
  await call('apply', spent);
  assert.match(
    (await host.cli(['clean'])).stderr,
    /removed [1-9]\d* private copies; [1-9]\d* stay.* takes [\d.]+ [KM]iB/,
  );
  assert.deepEqual([existsSync(checkout.ignored[0]), existsSync(spent.checkout.path)], [true, false]);
  await call('undo', spent);
  assert.deepEqual([existsSync(join(cwd, 'a')), paths(await call('apply', spent))], [false, ['a']]);
});

test("a conflict is resolved by the task's own agent, and a chain brings both tasks", async () => {
  const cwd = makeRepository({ a: 'one\n' });
  // The bridge writes a rebase's prompt, which has no script, so this agent resolves nothing until it is asked again.
  const task = await isolated(cwd, bash('echo task > a'));
  writeFiles(cwd, { a: 'mine\n' });
  assert.match((await tasks(['apply', task.taskId])).stderr, /collide in a\n.*tasks rebase rpc-.*\n.*--markers/);
  const lazy = await call('rebase', task);
  assert.deepEqual([lazy.sessionId, lazy.taskId === task.taskId], [task.sessionId, false]);
  assert.match(JSON.stringify(host.requests.at(-1)), /Resolve the conflict markers[^"]*\\n- a\\n/);
  assert.deepEqual([await kind(call('apply', task)), readFiles(cwd)], ['checkout/unresolved', { a: 'mine\n' }]);
  await host.ask(`${bash("sed -i '/^[<=>]/d' a")} say:resolved`, { sessionId: task.sessionId });
  const [resolved] = await awaiting(cwd);
  assert.match((await tasks(['rebase', resolved.taskId])).stderr, /rebased without conflicts/);

  const chained = JSON.parse((await host.cli(['ask', '--json', '--from', resolved.taskId, bash('cp a b')])).stdout);
  assert.notEqual(chained.sessionId, task.sessionId);
  await call('apply', chained);
  assert.deepEqual([readFiles(cwd), await awaiting(cwd)], [{ a: 'task\nmine\n', b: 'task\nmine\n' }, []]);
});

test('after `tasks rebase`, applying the first id brings what the agent resolved', async () => {
  // A rebase's prompt names the file, and the model takes that name for its script.
  const name = host.model.alias(`${bash("sed -i '/^[<=>]/d' alias-*")} say:Kept both.`);
  const cwd = makeRepository({ [name]: 'one\n' });
  const task = await isolated(cwd, bash('echo task | tee alias-*'));
  writeFiles(cwd, { [name]: 'mine\n' });
  assert.equal((await tasks(['rebase', task.taskId])).stdout, 'Kept both.\n');
  await call('apply', task);
  assert.deepEqual(readFiles(cwd), { [name]: 'task\nmine\n' });
});

test("on a terminal, a long diff goes to the user's pager, and --stat has bars", async () => {
  const { taskId } = await isolated(makeRepository(), bash('seq 99 > 长; rm README.md'));
  const env = { ...host.env, TERM: 'xterm', GIT_PAGER: 'wc -l' };
  const shown = (...flags) => onTerminal(host, ['tasks', 'diff', taskId, ...flags], { env }).lines;
  assert.deepEqual(
    (await shown()).map((line) => line.slice(0, 25)),
    ['112', 'next: dsh-rpc tasks apply'],
  );
  const bars = [' README.md |   1 -', ` 长        |  99 ${'+'.repeat(61)}`, ' 2 files +99 -1'];
  assert.deepEqual((await shown('--stat')).slice(0, 3), bars);
});

test("a batch's results are piped into apply, which goes on past a conflict", async () => {
  const cwd = makeRepository({ shared: 'one\n' });
  const lines = [bash('echo x > shared'), bash('echo y > shared'), write('own'), 'fail:401'];
  const input = lines.map((text) => JSON.stringify({ text })).join('\n');
  const { stdout } = await host.cli(['batch', '-', '--isolate', '-j', '1'], { cwd, input });
  const applied = await tasks(['apply', '-'], { input: stdout });
  assert.deepEqual([applied.code, readFiles(cwd)], [1, { shared: 'x\n', own: 'x' }]);
  assert.match(applied.stderr, /line 4 is a task that did not complete.*applied.*collide in shared.*applied/s);

  const huge = `{"text": "say:small"}\n${JSON.stringify({ text: 'x'.repeat(2 << 20) })}`;
  const refused = await host.cli(['batch', '-'], { cwd, input: huge });
  assert.deepEqual([refused.stdout, /line 2: it is larger than/.test(refused.stderr)], ['', true]);
});

test('a queued task gets its files when it starts, as they were when it was asked for', async (t) => {
  await host.configure({ maxRunning: 1 });
  t.after(() => host.configure({}));
  const cwd = makeRepository({ a: 'then\n' });
  const running = await startHeld(host, 'say:first');
  const queued = await Promise.all(range(3).map(() => isolated(cwd, bash('cp a b'), { wait: false })));
  writeFiles(cwd, { a: 'now\n' });
  assert.deepEqual(
    queued.flatMap(({ checkout }) => Object.keys(readFiles(checkout.path))),
    [],
  );
  await call('cancel', queued[2]);
  running.gate.open();
  await Promise.all(queued.map(({ taskId }) => waitTask(host, taskId)));
  assert.match((await call('diff', queued[1])).patch, /^\+then$/m);
  await until(() => !existsSync(queued[2].checkout.path));
});

test('a copy whose task was never recorded is cleared away at the next start', async () => {
  const { checkout } = await isolated(makeRepository(), write('a'));
  const [folder, orphan] = [join(checkout.path, '..'), join(checkout.path, '..', '..', '00000000-0000')];
  const history = JSON.parse(readFileSync(join(folder, 'copy.json'), 'utf8'));
  const [change] = Object.entries(history.changes).find(([, { base, end }]) => base === end);
  const steps = history.steps.map((step) => ({ ...step, tasks: ['rpc-00000000-0000'], change }));
  mkdirSync(join(orphan, 'copy'), { recursive: true });
  const files = { reserved: { change, bytes: 0 } };
  writeFileSync(join(orphan, 'copy.json'), JSON.stringify({ ...history, steps, files }));
  utimesSync(orphan, 0, 0);
  await host.toggle();
  await until(() => !existsSync(orphan));
  assert.ok(readdirSync(checkout.path).includes('a'));
});

test('list, diff, apply, undo and discard work while DSH is closed', async () => {
  const cwd = makeRepository();
  const [kept, dropped] = [await isolated(cwd, write('a')), await isolated(cwd, write('b'))];
  const held = await startHeld(host, 'say:x', { cwd, isolate: true });
  await host.stop('SIGKILL');
  assert.deepEqual(idsOf(await awaiting(cwd)), idsOf([dropped, kept]));
  assert.equal((await tasks(['diff', kept.taskId, '--stat'])).stdout, 'a (+1 -0)\n');
  for (const [args, has] of [
    [['apply', '--dry-run'], false],
    [['apply'], true],
    [['undo'], false],
  ]) {
    assert.deepEqual([(await tasks([...args, kept.taskId])).code, existsSync(join(cwd, 'a'))], [0, has]);
  }
  await tasks(['discard', dropped.taskId]);
  assert.deepEqual(idsOf(await awaiting(cwd)), [kept.taskId]);
  assert.match((await tasks(['discard', held.taskId])).stderr, /had not ended when DSH was last seen/);
});
