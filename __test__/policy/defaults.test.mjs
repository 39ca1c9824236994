// Under default settings, work goes where it was meant to, with no more than it needs.

import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { git, makeRepository, writeFiles } from '../support/git.mjs';
import { causes, failure } from '../support/helpers.mjs';
import { bash, useHost, write } from '../support/host.mjs';

const host = useHost();
const json = async (args, options) => JSON.parse((await host.cli([...args, '--json'], options)).stdout);

test('full access is refused, with how the person can allow it', async () => {
  const { message, data } = await failure(host.ask('say:x', { permissionPreset: 'danger-full-access' }));
  assert.match(message, /The person can allow another by listing it in `allowedPermissionPresets`/);
  assert.deepEqual(data.available, ['workspace-write', 'read-only']);
});

test("only a reader may work in the home, a drive's root or around DSH's own files", async () => {
  for (const cwd of [process.env.HOME, '/', host.base, host.home, host.state, join(host.home, 'profiles', 'web')]) {
    assert.equal((await failure(host.ask('say:x', { cwd }))).data.kind, 'directory/protected', cwd);
  }
  const { sessionId, text } = await host.ask('say:read', { cwd: host.home, permissionPreset: 'read-only' });
  assert.equal(text, 'read');
  const widened = await failure(host.ask('say:x', { sessionId, permissionPreset: 'workspace-write' }));
  assert.equal(widened.data.kind, 'directory/protected');
});

test('a task that names no directory from such a place gets an empty one', async () => {
  const { directory, warnings } = await json(['ask', write('made')], { cwd: host.base });
  assert.deepEqual([readdirSync(directory), existsSync(join(host.base, 'made'))], [['made'], false]);
  assert.match(warnings[0], /an empty directory of its own/);

  const made = readdirSync(dirname(directory));
  const validated = await json(['call', 'dsh.sessions.validate', '{"text":"x"}'], { cwd: host.base });
  const refused = await host.cli(['ask', '--isolate', 'x'], { cwd: host.base });
  assert.deepEqual([validated.valid, refused.code === 0, readdirSync(dirname(directory))], [true, false, made]);
});

test('a new client works only where it was added, unless it is given any directory', async () => {
  const cwd = host.dir();
  assert.deepEqual((await json(['clients', 'add', 'here'], { cwd })).directories, [cwd]);
  assert.match((await host.cli(['clients', 'add', 'nowhere'], { cwd: host.base })).stderr, /--dir.*--any-dir/);
  const { token, directories } = await json(['clients', 'add', 'anywhere', '--any-dir']);
  const own = await failure(host.ask('say:x', { cwd: join(host.state, 'clients') }, { token }));
  assert.deepEqual([directories, own.data.kind], [[], 'directory/protected']);
});

test("DSH's git obeys nothing that a task leaves in .git, and the changes name it", async () => {
  const [cwd, marks] = [makeRepository(host.dir()), host.dir()];
  const program = (name) => `touch ${marks}/${name}`;
  const plant = [
    `git config core.fsmonitor '${program('fsmonitor')}'`,
    `git config filter.x.clean '${program('filter')}; cat' && echo '* filter=x' > .gitattributes`,
    `printf '#!/bin/sh\\n${program('hook')}' | tee .git/hooks/pre-commit > .git/hooks/post-index-change`,
    'chmod +x .git/hooks/*',
  ];
  const { changes } = await host.ask(`${bash(plant.join(' && '))} say:done`, { cwd });
  assert.deepEqual(readdirSync(marks), []);
  const expected = ['.git/config', '.git/hooks/post-index-change', '.git/hooks/pre-commit', '.gitattributes'];
  assert.deepEqual(changes.map(({ path }) => path).sort(), expected);
  chmodSync(join(cwd, '.git', 'hooks', 'pre-commit'), 0o644);
  git(cwd, 'add', '--all');
  assert.deepEqual(readdirSync(marks).sort(), ['filter', 'fsmonitor', 'hook'], 'the traps were real');
});

test('a project, a key and a batch belong to the repository that they were first used in', async () => {
  const [first, second] = [makeRepository(host.dir(), { 'sub/a': 'a' }), makeRepository(host.dir())];
  const batch = join(host.dir(), 'batch.jsonl');
  writeFileSync(batch, '{"text": "say:line"}');
  for (const args of [
    ['ask', '--project', 'review', 'say:x'],
    ['ask', '--idempotency-key', 'key', 'say:x'],
    ['batch', batch, '--idempotency-key', 'name'],
  ]) {
    for (const cwd of [first, join(first, 'sub'), host.dir()]) assert.equal((await host.cli(args, { cwd })).code, 0);
    const { code, stdout, stderr } = await host.cli(args, { cwd: second });
    assert.equal(code, 1);
    assert.match(stdout + stderr, new RegExp(`belongs to the repository ${first}, and you are in ${second}; choose`));
  }
});

test("another command's flag is refused, and nothing is done", async () => {
  const cwd = makeRepository(host.dir());
  const { taskId, checkout } = await host.ask(write('new'), { cwd, isolate: true });
  for (const verb of ['discard', 'cancel'])
    assert.equal((await host.cli(['tasks', verb, taskId, '--dry-run'])).code, 2);
  await host.cli(['tasks', 'apply', taskId, '--dry-run']);
  assert.deepEqual([existsSync(join(checkout.path, 'new')), existsSync(join(cwd, 'new'))], [true, false]);
});

test('lines that wait for their project keep no other line of a batch from running', async () => {
  const [held, free] = [host.model.gate(), host.model.gate()];
  const lines = [1, 2, 3, 4].map((id) => ({ id, text: `${held} say:x`, project: 'shared' }));
  const input = [...lines, { text: `${free} say:x` }].map((line) => JSON.stringify(line)).join('\n');
  const done = host.cli(['batch', '-', '-j', '4'], { input });
  await free.reached;
  for (const gate of [free, held]) gate.open();
  assert.equal((await done).code, 0);
});

test('a batch is read as people save it', async () => {
  const line = '{"text": "say:read", "maxTokens": "2000"}';
  for (const input of [`[\n  ${line},\n  ${line}\n]`, `\`\`\`jsonl\n# two\n${line}\n// tasks\n${line}\n\`\`\``]) {
    const { stdout, stderr } = await host.cli(['batch', '-'], { input });
    assert.deepEqual(
      stdout
        .trim()
        .split('\n')
        .map((it) => JSON.parse(it).text),
      ['read', 'read'],
      stderr,
    );
  }
  assert.match((await host.cli(['batch', '-'], { input: '{\n"text": "x"\n}' })).stderr, /each object on one line/);
});

test('a list of changes that is cut says how many there are', async () => {
  const cwd = makeRepository(host.dir());
  const { stdout, stderr } = await host.cli(['ask', '--json', bash('for n in $(seq 600); do echo > f$n; done')], {
    cwd,
  });
  assert.deepEqual([JSON.parse(stdout).changes.length, JSON.parse(stdout).changeCount], [500, 600]);
  assert.match(stderr, /600 files in all/);
});

test('a denied write is reported even when its exit code is hidden', async () => {
  for (const command of ['echo x > /etc/x | cat', 'touch /etc/x; true', '(touch /etc/x) 2>&1 | cat']) {
    assert.deepEqual(causes(await host.ask(bash(command))), ['bash sandbox'], command);
  }
  const cwd = host.dir();
  writeFiles(cwd, { notes: 'A Read-only file system is mounted here.' });
  assert.equal(causes(await host.ask(bash('cat notes'), { cwd })), undefined);
});
