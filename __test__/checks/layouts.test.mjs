// However a repository is laid out, its tests run on a task's code, or the task is refused with the cause.

import assert from 'node:assert/strict';
import { basename, join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { breakAndMendOn, runAsTheUser, tarball, workspace } from '../support/ecosystems.mjs';
import { bash, useHost } from '../support/host.mjs';
import { git, makeRepository, writeFiles } from '../support/repositories.mjs';

const settings = makeRepository({
  config: `[protocol "file"]\nallow = always\n[filter "large"]\nprocess = no-such-filter filter-process\nrequired = true\n`,
});
const host = useHost({ env: { GIT_CONFIG_GLOBAL: join(settings, 'config') } });
const run = (cwd, command) => runAsTheUser(host, cwd, command);

/** `command` must succeed for the agent in its copy, and as the check. */
async function worksInBoth(cwd, command, options) {
  const task = await host.ask(bash(command), { cwd, isolate: true, check: command, checkRounds: 0, ...options });
  assert.deepEqual([task.commands?.[0]?.exitCode, task.check?.verdict], [0, 'passed'], JSON.stringify(task));
  return task;
}

const crate = (name, dependencies = '') =>
  `[package]\nname = "${name}"\nedition = "2024"\n[dependencies]\n${dependencies}\n[workspace]\n`;

describe('a repository', { concurrency: 2 }, () => {
  test('with a submodule has its files and installs, and git shows an edit there', async () => {
    const library = makeRepository({ '.gitignore': 'node_modules', answer: '42\n' });
    await breakAndMendOn(host, {
      install: `git submodule --quiet add '${library}' lib; git commit -qm Add; mkdir lib/node_modules; touch lib/node_modules/a`,
      setup: 'git submodule update --init',
      check: 'test -e lib/node_modules/a && grep -q 42 lib/answer',
      source: 'lib/answer',
      alsoWorks: () => ['test -e lib/node_modules/a && git diff | grep ^+42'],
    });
  });

  test('with a submodule that is not checked out can fetch it in its set-up', async () => {
    const [cwd, library] = [makeRepository(), makeRepository({ answer: '42\n' })];
    await run(cwd, `git submodule -q add '${library}' lib; git commit -qm Add; git submodule -q deinit lib`);
    const setup = 'git -c protocol.file.allow=always submodule update --init';
    await worksInBoth(cwd, 'grep 42 lib/answer', { setup });
  });

  test('with pnpm in a subfolder can add a package there', () =>
    breakAndMendOn(host, {
      files: Object.fromEntries(
        Object.entries({
          ...workspace('workspace:*'),
          'package.json': '{}',
          'pnpm-workspace.yaml': "packages: ['packages/*']\nupdateNotifier: false",
        }).map(([path, text]) => [`web/${path}`, text]),
      ),
      install: `cd web; ${tarball('runner')}; ${tarball('extra')}; pnpm install --offline`,
      check: 'cd web/packages/app && node_modules/.bin/runner',
      source: 'web/packages/lib/index.js',
      alsoWorks: () => ['cd web && pnpm add -w --offline ./vendor/extra-1.0.0.tgz'],
    }));

  test('with a crate beside it builds, cannot write to that crate, and is checked again when it changes', async () => {
    const store = makeRepository({ 'Cargo.toml': crate('store'), 'src/lib.rs': 'pub const N: u8 = 42;' });
    const beside = `../${basename(store)}`;
    const cwd = makeRepository({
      '.gitignore': '/target\nCargo.lock',
      'Cargo.toml': crate('app', `store = { path = "${beside}" }`),
      'src/lib.rs': 'const _: () = assert!(store::N == 42);',
    });
    const check = `cargo check --offline && ! touch '${beside}/written'`;
    await worksInBoth(cwd, check);
    writeFiles(store, { 'src/lib.rs': 'pub const N: u8 = 4;' });
    assert.equal((await host.ask('say:x', { cwd, isolate: true, check, checkRounds: 0 })).check.verdict, 'failed');
  });

  test('with a crate that no copy could reach is refused before the model is asked', async () => {
    const outer = makeRepository({
      'store/Cargo.toml': crate('store'),
      'apps/one/Cargo.toml': crate('app', 'store = { path = "../../store" }'),
    });
    const cwd = join(outer, 'apps', 'one');
    git(cwd, ['init', '--quiet']);
    await assert.rejects(host.ask('say:out-of-reach', { cwd, isolate: true }), /depends on \.\.\/\.\.\/store/);
    assert.equal(host.executions('out-of-reach'), 0);
  });

  test('whose set-up installs a hook has a folder for it', () =>
    worksInBoth(makeRepository(), 'test -e .git/hooks/pre-commit', { setup: 'echo true > .git/hooks/pre-commit' }));

  test("brings the ignored files that Conductor's settings name", async () => {
    const cwd = makeRepository({
      '.gitignore': '*.local',
      '.conductor/settings.toml': 'file_include_globs = """\r\nwanted.*\r\n"""\r\n',
    });
    writeFiles(cwd, { 'wanted.local': '', 'other.local': '' });
    await worksInBoth(cwd, 'test -e wanted.local && test ! -e other.local');
  });

  test('brings a clone that .worktreeinclude names', async () => {
    const cwd = makeRepository({ '.gitignore': 'deps', '.worktreeinclude': 'deps/' });
    await run(cwd, `git clone --quiet '${makeRepository()}' deps/one`);
    const task = await worksInBoth(cwd, 'test -e deps/one/README.md');
    assert.equal(task.checkout.unapplied?.files ?? 0, 0);
  });

  test("needs no program for a filter that the user's settings require", async () => {
    const cwd = makeRepository({ '.gitattributes': '*.bin filter=large', 'a.bin': 'old' });
    writeFiles(cwd, { 'a.bin': 'new' });
    await worksInBoth(cwd, 'grep new a.bin && git status');
  });

  test('that is a partial clone can show old files, and cannot push', async () => {
    const source = makeRepository({ a: 'old\n' });
    await run(source, 'echo new > a; git commit -qam New; git config uploadpack.allowFilter true');
    const parent = makeRepository();
    await run(parent, `git clone --quiet --filter=blob:none '${pathToFileURL(source)}' clone`);
    await worksInBoth(join(parent, 'clone'), 'git show HEAD~:a | grep old && git blame a && ! git push origin HEAD:x');
  });
});

test('a cherry-pick in progress is noticed, also where git keeps its refs in a table', async () => {
  const cwd = makeRepository({ a: '1\n' });
  // Git has had such tables since 2.45. An earlier one is tried with its files.
  if (git(cwd, ['--list-cmds=builtins']).split('\n').includes('refs')) {
    await run(cwd, 'rm -rf .git; git init --quiet --ref-format=reftable');
  }
  const commit = (text) => `echo ${text} > a; git add a; git commit -qm ${text}`;
  await run(cwd, 'git config user.name test; git config user.email test@example.invalid');
  await run(cwd, `${commit(2)}; ${commit(3)}; ${commit(4)}; ! git cherry-pick HEAD~`);
  await assert.rejects(host.ask('say:x', { cwd, isolate: true }), /in the middle of a cherry-pick/);
});

test('a schema with a type in capitals is told so', () =>
  assert.rejects(host.ask('say:x', { outputSchema: { type: 'OBJECT' } }), /"OBJECT" is no type.*lower case/));

test('a mistake in a batch that is one array is named with its own line', async () => {
  const { stderr } = await host.cli(['batch', '-'], { input: '[\n\n{"text": "a"},\n{"text":\u00a0"b"}\n]' });
  assert.match(stderr, /line 4.*no-break space/);
});
