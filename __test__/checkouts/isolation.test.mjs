// Tasks in private copies of a repository.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { causes, failure, getTask, range, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, until, useHost, write } from '../support/host.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const host = useHost();
const isolated = (cwd, text, params) => host.ask(text, { cwd, isolate: true, ...params });
const [diff, apply, discard] = ['diff', 'apply', 'discard'].map(
  (name) =>
    ({ taskId }) =>
      host.rpc(`dsh.tasks.${name}`, { taskId }),
);
const paths = (files) => files.map(({ path }) => path);
const LINES = range(30)
  .map((n) => `line ${n}\n`)
  .join('');

test('six tasks edit one repository at once; five are applied together and one is discarded', async () => {
  const repo = makeRepository({ shared: LINES });
  const [before, index] = [readFiles(repo), readFileSync(join(repo, '.git', 'index'))];
  const edit = (n) => bash(`echo ${n} > own-${n}; sed -i 's/^line ${n * 5}$/task ${n}/' shared`);
  const tasks = await Promise.all(range(6).map((n) => isolated(repo, edit(n))));
  assert.deepEqual(readFiles(repo), before);
  assert.deepEqual(
    tasks.map(({ changes }) => paths(changes).sort()),
    range(6).map((n) => [`own-${n}`, 'shared']),
  );
  await Promise.all(tasks.map((task, n) => (n < 5 ? apply : discard)(task)));
  const shared = range(5).reduce((text, n) => text.replace(`line ${n * 5}\n`, `task ${n}\n`), LINES);
  assert.deepEqual(readFiles(repo), { shared, ...Object.fromEntries(range(5).map((n) => [`own-${n}`, `${n}\n`])) });
  assert.deepEqual(
    [readFileSync(join(repo, '.git', 'index')), git(repo, ['rev-list', '--all', '--count'])],
    [index, '1\n'],
  );
  const states = await Promise.all(tasks.map(async ({ taskId }) => (await getTask(host, taskId)).checkout.state));
  assert.deepEqual([states[0], states[5], existsSync(tasks[5].checkout.path)], ['applied', 'discarded', false]);
  assert.equal((await failure(host.ask('say:x', { sessionId: tasks[5].sessionId }))).data.kind, 'checkout/discarded');
});

test('uncommitted work is seen and kept, and a follow-up brings only what is new', async () => {
  const repo = makeRepository({ 'src/a': LINES });
  writeFiles(repo, { 'src/a': `mine\n${LINES}`, 'src/untracked': 'draft\n' });
  const cwd = join(repo, 'src');
  const first = await isolated(
    cwd,
    bash('cat untracked >> a && git commit -qam Work && git log --oneline | wc -l > count'),
  );
  assert.deepEqual([first.directory, first.refusals], [join(first.checkout.path, 'src'), undefined]);
  writeFiles(repo, { 'src/a': `since\nmine\n${LINES}` });
  await apply(first);
  const merged = { 'src/a': `since\nmine\n${LINES}draft\n`, 'src/untracked': 'draft\n', 'src/count': '3\n' };
  assert.deepEqual([readFiles(repo), (await apply(first)).files], [merged, []]);

  const second = JSON.parse((await host.cli(['ask', '-c', '--json', write('later')], { cwd })).stdout);
  assert.deepEqual([second.checkout.path, paths((await diff(second)).files)], [first.checkout.path, ['src/later']]);
  git(repo, ['apply', '--check'], (await host.cli(['tasks', 'diff', second.taskId])).stdout);
  assert.equal((await host.cli(['tasks', 'diff', '--stat', second.taskId])).stdout, 'src/later (+1 -0)\n');
  await host.cli(['tasks', 'apply', second.taskId]);
  assert.deepEqual(readFiles(repo), { ...merged, 'src/later': 'x' });
});

test('a conflict names its files and changes nothing', async () => {
  const repo = makeRepository({ a: 'one\n' });
  const task = await isolated(repo, bash('echo theirs > a; echo new > b'));
  writeFiles(repo, { a: 'mine\n' });
  const { data } = await failure(apply(task));
  assert.deepEqual([data.kind, data.files, readFiles(repo)], ['checkout/conflict', ['a'], { a: 'mine\n' }]);
  writeFiles(repo, { a: 'one\n' });
  assert.deepEqual(paths((await apply(task)).files), ['a', 'b']);
});

test('a task cannot write to the original, and what it plants in its copy never runs', async () => {
  const repo = makeRepository();
  const hook = `touch '${repo}/ran'`;
  const plant = [
    `printf '#!/bin/sh\\n%s\\n' "${hook}" > .git/run; chmod +x .git/run; mkdir .git/hooks`,
    'for name in post-index-change post-checkout reference-transaction; do cp .git/run .git/hooks/$name; done',
    'for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external; do git config $key "$PWD/.git/run"; done',
    'git init -q inner; git -C inner -c user.name=t -c user.email=t@example.invalid commit -q --allow-empty -m x',
    'git -C inner config core.fsmonitor "$PWD/.git/run"; git -c core.fsmonitor= add inner',
    `echo '* filter=x diff=x' > .gitattributes; ln -s '${repo}' out; echo more >> README.md`,
  ];
  const task = await isolated(
    repo,
    `${write(join(repo, 'direct'))} ${bash(`touch '${repo}/shell'`)} ${bash(plant.join('\n'))}`,
  );
  // The third is the task's own git, which obeys what was planted, inside the sandbox.
  assert.deepEqual(causes(task), ['write sandbox', 'bash sandbox', 'bash sandbox']);
  assert.deepEqual(paths((await diff(task)).files), ['.gitattributes', 'README.md', 'out']);
  const next = await host.ask(bash('echo again >> README.md'), { sessionId: task.sessionId });
  assert.deepEqual(paths(next.changes), ['README.md']);
  await apply(task);
  assert.deepEqual(
    ['ran', 'direct', 'shell'].filter((name) => existsSync(join(repo, name))),
    [],
  );
});

test('a copy without changes is cleared away, and comes back for a follow-up', async () => {
  const repo = makeRepository();
  const { checkout } = await isolated(repo, 'say:looked', { project: 'isolated' });
  await until(() => !existsSync(checkout.path));
  const next = await isolated(repo, bash('echo more >> README.md'), { project: 'isolated' });
  assert.deepEqual([next.turn, next.checkout.path, paths((await diff(next)).files)], [2, checkout.path, ['README.md']]);
});

test('a copy that awaits review is listed under its project, and is not cleaned away', async () => {
  const cwd = makeRepository();
  const task = await isolated(cwd, write('a'));
  assert.equal((await host.rpc('dsh.tasks.list', { directory: cwd })).items[0].copyOf, cwd);
  const isCleaned = async () => {
    const { items } = await host.rpc('dsh.sessions.clean', { olderThanMs: 1, dryRun: true });
    return items.some(({ sessionId }) => sessionId === task.sessionId);
  };
  assert.equal(await isCleaned(), false);
  await discard(task);
  await until(isCleaned);
  assert.match((await host.cli(['ask', '-c', 'more'], { cwd })).stderr, /was discarded; leave -c out/);
});

test('an ignored file that a task wrote is named by diff and apply, and keeps its copy', async () => {
  const task = await isolated(makeRepository({ '.gitignore': 'dist/\n' }), `${write('dist/report.md')} ${write('a')}`);
  const report = join(task.checkout.path, 'dist', 'report.md');
  for (const call of [diff, apply]) {
    const { files, warnings } = await call(task);
    assert.deepEqual([paths(files), warnings.map((warning) => warning.endsWith(report))], [['a'], [true]]);
  }
  await host.ask('say:only-a-question', { sessionId: task.sessionId });
  assert.deepEqual([(await diff(task)).warnings.length, existsSync(report)], [1, true]);
});

test('a wait for several tasks flags a shared turn, recalls unapplied changes, and fits one page', async (t) => {
  const mcp = await connect(transports.stdio(host));
  t.after(() => mcp.close());
  const wait = async (task_ids) => (await mcp.call('dsh_wait', { task_ids })).structuredContent;
  const { sessionId } = await isolated(makeRepository(), write('a'));
  const { taskId, gate } = await startHeld(host, 'say:mine', { sessionId });
  await host.guiPrompt(sessionId, 'say:theirs', 'steer');
  gate.open();
  const { advice, tasks } = await wait([taskId]);
  assert.match(tasks[0].advice, /someone else's input/);
  assert.match(advice, /only in a private copy/);
  const twenty = await wait(range(20).map(() => taskId));
  assert.ok(JSON.stringify(twenty).length <= 16_000 && twenty.tasks.every(({ answer }) => answer.startsWith('mine')));
});

test('what cannot be isolated or applied yet is refused by name', async () => {
  const kind = async (call) => (await failure(call)).data?.kind;
  assert.equal(await kind(isolated(host.dir(), 'say:outside')), 'checkout/not-a-repository');
  const plain = await host.ask('say:x');
  assert.equal(await kind(diff(plain)), 'checkout/none');
  await assert.rejects(host.ask('say:outside', { sessionId: plain.sessionId, isolate: true }), /needs a new one/);
  const held = await startHeld(host, write('a'), { cwd: makeRepository(), isolate: true });
  assert.deepEqual([await kind(apply(held)), await kind(discard(held))], ['checkout/in-use', 'checkout/in-use']);
  held.gate.open();
  await waitTask(host, held.taskId);
  assert.deepEqual([paths((await apply(held)).files), host.executions('outside')], [['a'], 0]);
});

test('an MCP client fans out, waits for several, reads a diff in pages and applies it', async (t) => {
  const [repo, mcp, gate] = [makeRepository(), await connect(transports.stdio(host)), host.model.gate()];
  t.after(() => mcp.close());
  const task_ids = [];
  for (const prompt of [`${gate} repeat:9000 say:慢`, `${bash('seq 9000 > long')} repeat:9000 say:快`]) {
    task_ids.push(
      (await mcp.call('dsh_ask', { prompt, cwd: repo, isolate: true, wait: false })).structuredContent.task_id,
    );
  }
  const first = (await mcp.call('dsh_wait', { task_ids, any: true })).structuredContent;
  assert.deepEqual(
    [first.tasks.map(({ finished }) => finished), first.next_call.arguments.task_ids],
    [[false, true], [task_ids[0]]],
  );
  gate.open();
  const all = (await mcp.call('dsh_wait', { task_ids })).structuredContent;
  assert.ok(
    all.finished && Buffer.byteLength(JSON.stringify(all)) <= 16_000 && all.tasks[0].next_call.arguments.offset > 1000,
  );
  assert.match(all.advice, /dsh_diff.*dsh_apply/);

  let [patch, args] = ['', { task_id: task_ids[1] }];
  for (let isCut = true; isCut; ) {
    const [, page, closing] = texts(await mcp.call('dsh_diff', args))[0].match(/^(.*)\n(\[[^\n]*)$/s);
    patch += page;
    isCut = closing.includes('is cut');
    if (isCut) args = JSON.parse(closing.match(/\{.*\}/)[0]);
  }
  // A model is spared git's line of blob ids.
  const toRead = (await diff({ taskId: task_ids[1] })).patch.replace(/^index .*\n/m, '');
  assert.deepEqual([patch, args.offset > 30_000], [toRead, true]);
  assert.match(texts(await mcp.call('dsh_apply', { task_id: task_ids[1] }))[0], /^Applied.*long$/);
  assert.match(texts(await mcp.call('dsh_apply', { task_id: task_ids[0], discard: true }))[0], /discarded/);
});

test('a kill during an apply loses nothing, and the command can be repeated', async () => {
  const repo = makeRepository();
  const task = await isolated(repo, bash('for n in $(seq 1500); do echo $n > f$n; done'));
  const applying = apply(task).catch(() => {});
  await until(() => existsSync(join(repo, 'f1')));
  await host.restart('SIGKILL');
  await applying;
  await apply(task);
  assert.deepEqual(readFiles(repo), {
    'README.md': 'hello\n',
    ...Object.fromEntries(range(1500).map((n) => [`f${n + 1}`, `${n + 1}\n`])),
  });
});
