// The shell that a check runs in: when it fails, and where it finds its programs.

import assert from 'node:assert/strict';
import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { installPowerShell, root } from '../../scripts/build/tools.mjs';
import { bash, launch, useHost } from '../support/host.mjs';
import { makeRepository, writeFiles } from '../support/repositories.mjs';

const host = useHost();

function writePrograms(dir, programs) {
  for (const [name, script] of Object.entries(programs)) {
    writeFiles(dir, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(dir, name), 0o755);
  }
  return dir;
}

test('a check fails at its first failing command or part of a pipeline, and not for a broken pipe', async () => {
  const failing = [
    'false && true\ntrue',
    '! true\ntrue',
    'true; false; true',
    'cd . && false; echo done',
    '! true; true',
    'false &&\n  true\ntrue',
    'for a in 1 2; do\n  test $a = 2 && true\n  true\ndone',
    'if true; then\n  false && true\n  true\nfi',
    'false | cat',
    '(cd . && false | cat)',
    'yes | head -1 && false',
    '! yes | grep -q y',
    'test "$CI" != true',
  ];
  const passing = [
    'yes | head -1',
    'true && test "a;b" = \'a;b\'; find . -maxdepth 0 -exec true \\; ; case a in a) true;; esac # so; false',
    'seq 1000000 | grep -q 1 && true',
    'false | cat || true',
    'cd /\ntest "$PWD" = /',
    'if false; then\n  false\nelse\n  # why\n\n  true\nfi',
    'text="a\nb\nc"\ntest "$text" = "$(printf "a\\nb\\nc")"',
    'test "$(cat <<END\na\nb\nEND\n)" = "a\nb"',
    'cat <<END | wc -c | grep -x 4\na\nb\nEND\ntrue',
    'test a \\\n  = a\ncase a in\n  a)\n    true\n    ;;\nesac',
    'no() {\n  false && true\n}\nif no; then false; fi',
  ];
  const { taskId } = await host.ask('say:x', { cwd: host.dir() });
  const verdicts = {};
  for (const command of [...failing, ...passing]) {
    verdicts[command] = (await host.rpc('dsh.tasks.check', { taskId, command })).check.verdict;
  }
  const expected = [...failing.map((it) => [it, 'failed']), ...passing.map((it) => [it, 'passed'])];
  assert.deepEqual(verdicts, Object.fromEntries(expected));
});

test("a set-up, a check and the agent find the caller's programs, and the bridge's own do not", async () => {
  const never = 'echo used the wrong one; exit 9';
  const programs = writePrograms(makeRepository(), { 'only-mine': 'true', git: never, dd: never, tail: never });
  const cwd = makeRepository();
  const env = { PATH: programs + delimiter + host.env.PATH };
  const ask = async (args, options) =>
    JSON.parse((await host.cli(['ask', '--json', ...args], { cwd, ...options })).stdout);
  const check = ['--check', 'only-mine && echo found'];
  const task = await ask(['--isolate', '--setup', 'only-mine', ...check, bash('only-mine && touch new')], { env });
  assert.deepEqual([task.check.output, task.commands[0].exitCode], ['found', 0]);
  assert.equal((await ask([...check, 'say:x'], { env })).check.output, 'found');

  const followUp = await host.ask(bash('only-mine && touch more'), { sessionId: task.sessionId });
  assert.deepEqual([followUp.check.verdict, followUp.commands[0].exitCode], ['passed', 0]);
  assert.match((await ask([...check, 'say:x'])).reason.message, /cannot be found or run, on your PATH or DSH's/);
});

test("an entry of the caller's PATH that lies in the repository leads to the task's files", async () => {
  const cwd = writePrograms(makeRepository(), { 'tools/verify': 'true' });
  const link = join(makeRepository(), 'link');
  symlinkSync(cwd, link);
  const env = { PATH: join(link, 'tools') + delimiter + host.env.PATH };
  const args = ['--isolate', '--check', 'verify', '--check-rounds', '0', bash('echo false >> tools/verify')];
  const { check } = JSON.parse((await host.cli(['ask', '--json', ...args], { cwd, env })).stdout);
  assert.deepEqual([check.before, check.verdict], ['passed', 'failed']);
});

test('PowerShell hands cmd.exe the line and passes its exit code on, also in ConstrainedLanguage', async () => {
  const dir = writePrograms(host.dir(), { cmd: 'echo "$*"; exit 3' });
  const script = readFileSync(join(root, 'src', 'engine', 'checks', 'run.ps1'), 'utf8');
  const constrained = `$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'\nInvoke-Expression $env:SCRIPT`;
  const run = (ComSpec) => {
    const quiet = { POWERSHELL_TELEMETRY_OPTOUT: '1', DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1' };
    const env = { ...process.env, ...quiet, ComSpec, SCRIPT: script, DSH_RPC_COMMAND: 'a && $b; %PATH% 检查' };
    return launch(installPowerShell(), ['-NoProfile', '-NonInteractive', '-Command', constrained], { env }).done;
  };
  const [found, missing] = await Promise.all([run(join(dir, 'cmd')), run(join(dir, 'none'))]);
  assert.deepEqual([found.stdout, found.code, missing.code], ['/d /s /c "a && $b; %PATH% 检查"\n', 3, 126]);
});

test('a suite that `head` cuts off has not passed, and the output says why', async () => {
  const cwd = makeRepository({
    Makefile: 'test:\n\t@seq 100000\n\tfalse\n',
    'suite.sh': 'seq 100000 || exit; false\n',
  });
  const { taskId } = await host.ask('say:x', { cwd });
  const checkOf = async (command) => (await host.rpc('dsh.tasks.check', { taskId, command })).check;
  for (const command of [
    'make test 2>&1 | head -20',
    'sh suite.sh | head',
    'sh suite.sh | cat | head -n 3 && true',
    'timeout 60 sh suite.sh | head -1',
    'env CI=1 sh suite.sh | head -1 | tee /dev/null',
  ]) {
    const { verdict, output } = await checkOf(command);
    assert.equal(verdict, 'failed', command);
    assert.match(output, /was cut off by `head`/, command);
  }
  // These ask only about what it prints.
  for (const command of [
    'sh suite.sh | grep -q 7',
    'sh suite.sh | head -1 | grep -x 1',
    'seq 3 | head -1 && sh suite.sh | grep -q 7',
  ]) {
    assert.equal((await checkOf(command)).verdict, 'passed', command);
  }
});
