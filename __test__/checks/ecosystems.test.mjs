// With no configuration, a project's tests run in a copy, and against the copy's code.

import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { installPythonTools } from '../../scripts/build/tools.mjs';
import { breakAndMendOn, runAsTheUser, tarball, workspace } from '../support/ecosystems.mjs';
import { bash, useHost } from '../support/host.mjs';
import { makeRepository, writeFiles } from '../support/repositories.mjs';

const host = useHost();
const { uv, wheels } = installPythonTools();
const OFFLINE = `--quiet --no-index --find-links '${wheels}'`;
const json = JSON.stringify;

const run = (cwd, command) => runAsTheUser(host, cwd, command);
const breakAndMend = (project) => breakAndMendOn(host, project);

const python = (folder) => ({
  '.gitignore': '.venv/\n*.egg-info/\n__pycache__/\n',
  'pyproject.toml': `[build-system]\nrequires = ["setuptools"]\n[project]\nname = "answer"\nversion = "1"\n[project.scripts]\nverify = "answer:verify"\n[tool.setuptools]\npackages = ["answer"]\npackage-dir = { answer = "${folder}" }\n`,
  [`${folder}/__init__.py`]: 'ANSWER = 42\ndef verify():\n    assert ANSWER == 6 * 7\n',
});
/** The environment itself must lead to the copy, and even the user's own interpreter imports from there. */
const inPython = (cwd) => [
  'python -I -c "import answer, os; assert answer.__file__.startswith(os.getcwd())"',
  `'${cwd}/.venv/bin/python' -B -c "import answer, os; assert answer.__file__.startswith(os.getcwd())"`,
];

describe('a task that breaks the code fails its check, and one that mends it passes', { concurrency: 2 }, () => {
  test('npm, with workspaces', () =>
    breakAndMend({
      files: { ...workspace('1.0.0'), 'package.json': json({ workspaces: ['packages/*'] }) },
      install: `${tarball('runner')}; ${tarball('extra')}; npm install --offline --no-audit`,
      check: 'npm test --workspace app',
      source: 'packages/lib/index.js',
      alsoWorks: () => ['npm install --offline --no-audit ./vendor/extra-1.0.0.tgz && test -e node_modules/extra'],
    }));

  test('a pnpm workspace', () =>
    breakAndMend({
      files: {
        ...workspace('workspace:*'),
        'package.json': '{}',
        'pnpm-workspace.yaml': "packages: ['packages/*']\nupdateNotifier: false",
      },
      install: `${tarball('runner')}; ${tarball('extra')}; pnpm install --offline`,
      check: 'pnpm --recursive test',
      source: 'packages/lib/index.js',
      alsoWorks: (cwd) => [
        `! grep -r '${cwd}' packages/app/node_modules/.bin`,
        'pnpm add -w --offline ./vendor/extra-1.0.0.tgz',
      ],
    }));

  test('an editable virtual environment, by pip', () =>
    breakAndMend({
      files: python('src/answer'),
      install: `python3 -m venv .venv; .venv/bin/pip install ${OFFLINE} --editable .`,
      check: '.venv/bin/verify',
      source: 'src/answer/__init__.py',
      alsoWorks: (cwd) => [...inPython(cwd), `pip install ${OFFLINE} --force-reinstall setuptools`],
    }));

  test('an editable virtual environment, by uv', () =>
    breakAndMend({
      files: python('answer'),
      install: `'${uv}' venv --quiet; '${uv}' pip install ${OFFLINE} --editable .`,
      check: 'verify',
      source: 'answer/__init__.py',
      alsoWorks: (cwd) => [...inPython(cwd), `'${uv}' pip install ${OFFLINE} setuptools`],
    }));

  // The dependency is one that building the addon has downloaded.
  test('cargo', () =>
    breakAndMend({
      files: {
        '.gitignore': '/target',
        'Cargo.toml': '[package]\nname = "answer"\nedition = "2024"\n[dependencies]\nhex = "0.4"\n[workspace]\n',
        'src/lib.rs': '#[test]\nfn answers() {\n    assert_eq!(hex::encode([42]), "2a");\n}\n',
      },
      install: 'cargo generate-lockfile --offline',
      check: 'cargo test --offline --lib',
      source: 'src/lib.rs',
      alsoWorks: () => ['touch "$CARGO_HOME/registry/writable"'],
    }));
});

test('what a first turn installs is there for the follow-up', async () => {
  const cwd = makeRepository({ '.gitignore': 'node_modules' });
  const first = await host.ask(bash('mkdir -p node_modules/a && touch node_modules/a/index.js'), {
    cwd,
    isolate: true,
  });
  await host.ask('say:time passes');
  const next = await host.ask(bash('test -e node_modules/a/index.js'), { sessionId: first.sessionId });
  assert.equal(next.commands[0].exitCode, 0);
});

test('a rebase brings what the user has installed since', async () => {
  const cwd = makeRepository({ '.gitignore': 'node_modules', 'package-lock.json': '1' });
  const task = await host.ask(bash('touch new'), { cwd, isolate: true });
  await run(cwd, 'echo 2 > package-lock.json; mkdir node_modules; touch node_modules/added');
  await host.rpc('dsh.tasks.rebase', { taskId: task.taskId });
  const { check } = await host.rpc('dsh.tasks.check', { taskId: task.taskId, command: 'test -e node_modules/added' });
  assert.equal(check.verdict, 'passed');
});

test('a Python project in a folder is imported from the copy, and hides no standard module', async () => {
  const cwd = makeRepository({
    'backend/pyproject.toml': '',
    'backend/src/answer/__init__.py': '',
    'pyproject.toml': '',
    'src/logging.py': '',
  });
  const check = 'python3 -c "import asyncio, answer, os; assert answer.__file__.startswith(os.getcwd())"';
  const task = await host.ask('say:x', { cwd, isolate: true, check, checkRounds: 0 });
  assert.equal(task.check.verdict, 'passed', task.check.output);
});

test('installs are cloned and never linked, and are no change even if git stops ignoring them', async () => {
  const shared = json({ worktree: { symlinkDirectories: ['deps'] } });
  const cwd = makeRepository({ '.gitignore': 'node_modules\ndeps', '.claude/settings.json': shared });
  const elsewhere = makeRepository({ 'a/index.js': 'mine' });
  writeFiles(cwd, { 'deps/b': 'mine' });
  await run(cwd, `ln -s '${elsewhere}' node_modules`);
  const task = await host.ask(bash('rm node_modules/a/index.js deps/b .gitignore'), { cwd, isolate: true });
  assert.deepEqual([task.commands[0].exitCode, task.checkout.unapplied.files], [0, 1]);
  assert.ok(existsSync(join(elsewhere, 'a', 'index.js')) && existsSync(join(cwd, 'deps', 'b')));
});

test("a project with nyc gets a home that it can write to, and that shows the user's", async () => {
  const cwd = makeRepository({ '.gitignore': 'node_modules' });
  writeFiles(cwd, { 'node_modules/nyc/index.js': '' });
  const check = `mkdir -p ~/.node-spawn-wrap && test -e ~/'${readdirSync(homedir())[0]}'`;
  assert.equal((await host.ask('say:x', { cwd, isolate: true, check })).check.verdict, 'passed');
});
