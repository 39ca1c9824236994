// A sandbox that stops test runners, as Windows' does, and the trust that lets a check out of it.

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { stageDir } from '../../scripts/build/stage.mjs';
import { root } from '../../scripts/build/tools.mjs';
import { failure } from '../support/helpers.mjs';
import { bash, useHost, write } from '../support/host.mjs';
import { buggyProject, SUM_TEST, useOperator } from '../support/projects.mjs';
import { makeRepository } from '../support/repositories.mjs';

const NO_PIPES = join(root, '__test__', 'support', 'no-pipes');
const fix = useOperator('+');
const ending = ({ status, reason }) => [status, reason.kind];

describe('on a later DSH whose sandbox refuses pipes', () => {
  const host = useHost({ plugins: [stageDir('debug'), NO_PIPES], later: 'all' });
  const checked = (cwd, text, params, options) =>
    host.ask(text, { cwd, isolate: true, check: 'npm test', ...params }, options);

  test('a real suite is blocked and spends no token, and once trusted it passes with the agent still confined', async () => {
    const [cwd, outside] = [buggyProject(), makeRepository()];
    const blocked = await host.cli(['ask', '--isolate', '--check', 'npm test', '--json', fix], { cwd });
    const { reason } = JSON.parse(blocked.stdout);
    assert.deepEqual(
      [blocked.code, reason.kind, reason.repository, host.requests.length],
      [1, 'check-blocked', cwd, 0],
    );
    assert.match(
      blocked.stderr,
      /"npm test" was stopped by DSH's sandbox \(spawn EPERM\).*dsh-rpc trust.*must ask them/,
    );

    const trusted = await host.cli(['trust', 'test'], { cwd });
    assert.match(trusted.stderr, /code that the agent wrote, which then has your rights/);
    assert.equal((await host.cli(['trust', '--list'])).stdout, `${cwd}\n`);
    const task = await checked(cwd, `${bash(`touch '${outside}/out'`)} ${bash('npm test')} ${fix}`);
    assert.deepEqual([task.status, task.check.before, task.check.verdict], ['completed', 'failed', 'passed']);
    assert.deepEqual([existsSync(join(outside, 'out')), task.commands[1].exitCode], [false, 1]);
    assert.match((await host.cli(['tasks', 'diff', task.taskId])).stdout, /^\+.*a \+ b/m);
    assert.equal((await host.cli(['tasks', 'apply', task.taskId])).code, 0);
    assert.match(readFileSync(join(cwd, 'sum.js'), 'utf8'), /a \+ b/);

    await host.cli(['trust', '--remove'], { cwd });
    assert.deepEqual(ending(await checked(cwd, fix)), ['error', 'check-blocked']);
  });

  test('a suite that is blocked only once it has a test costs no repair round', async () => {
    const cwd = makeRepository({ 'sum.js': 'exports.sum = (a, b) => a + b;\n' });
    const task = await checked(cwd, `${write('test/sum.test.js', SUM_TEST)} say:done`, { check: 'node --test' });
    assert.deepEqual([...ending(task), task.check.rounds], ['error', 'check-blocked', 0]);
    await host.cli(['trust', cwd]);
    assert.equal((await host.rpc('dsh.tasks.check', { taskId: task.taskId })).check.verdict, 'passed');
  });

  test('trust covers a set-up and a task without a copy, and no read-only task or named client', async () => {
    const cwd = buggyProject();
    const setup = "node -e \"require('child_process').execSync('true')\"";
    assert.deepEqual(ending(await checked(cwd, fix, { setup })), ['error', 'check-blocked']);
    await host.cli(['trust', cwd]);
    assert.equal((await checked(cwd, fix, { setup })).check.verdict, 'passed');

    const { token } = await host.rpc('dsh.clients.add', { name: 'limited', directories: [cwd] });
    const ofTheClient = await checked(cwd, fix, {}, { token });
    const reading = await checked(cwd, fix, { permissionPreset: 'read-only' });
    const inheriting = await host.ask(fix, { from: ofTheClient.taskId });
    for (const task of [ofTheClient, reading, inheriting]) {
      assert.deepEqual([...ending(task), task.reason.repository], ['error', 'check-blocked', null]);
      assert.match(task.reason.message, /No trust covers/);
    }
    assert.match((await failure(host.rpc('dsh.tasks.check', { taskId: ofTheClient.taskId }))).message, /sandbox/);
    assert.equal((await checked(cwd, fix, { isolate: false })).check.verdict, 'passed');
  });

  test('doctor finds that out', async () => {
    assert.match((await host.cli(['doctor'])).stdout, /^warn +checks .*pipes \(spawn EPERM\).*dsh-rpc trust/m);
  });
});

describe('on the real sandbox', () => {
  const host = useHost();
  const cli = `node '${join(stageDir('debug'), 'bin', 'dsh-rpc.cjs')}'`;

  test("a project's own `spawn EPERM` is a failing test, and doctor is content", async () => {
    const check = 'test -e new || { echo "Error: spawn EPERM"; false; }';
    const task = await host.ask(write('new'), { cwd: makeRepository(), isolate: true, check });
    assert.deepEqual([task.check.before, task.check.verdict], ['failed', 'passed']);
    assert.match((await host.cli(['doctor'])).stdout, /^ok +checks +a confined command can write, and start a child/m);
  });

  test('an agent cannot grant itself trust', async () => {
    const [cwd, outside] = [makeRepository(), makeRepository()];
    await host.cli(['trust', cwd]);
    const [file] = readdirSync(join(host.state, 'trusted'));
    await host.cli(['trust', '--remove', cwd]);
    const path = join(host.state, 'trusted', file);
    const tries = [
      `${cli} trust '${cwd}'`,
      `env -u DSH_RPC_SESSION -u DSH_SESSION_ID DSH_HOME='${host.home}' ${cli} trust '${cwd}'`,
      `${cli} call dsh.trust '{}'`,
      `printf %s '${cwd}' > '${path}'`,
    ];
    const script = [...tries.map((command) => bash(command)), write(path, cwd), write('.dsh-rpc.toml', 'trust = true')];
    const task = await host.ask(script.join(' '), { cwd, check: `touch '${outside}/out'; true` });
    assert.deepEqual(
      task.commands.map(({ exitCode }) => exitCode),
      [1, 1, 1, 1],
    );
    assert.match(JSON.stringify(host.requests.at(-1).body.messages), /only the person can trust.*cannot write to/);
    assert.deepEqual([(await host.cli(['trust', '--list'])).stdout, existsSync(join(outside, 'out'))], ['', false]);
    const { methods } = await host.rpc('dsh.discover');
    assert.doesNotMatch(JSON.stringify(methods), /trust/i);
  });

  test("an agent cannot borrow a repository's trust, by delegating or by its git settings", async () => {
    const [trusted, other, outside] = [makeRepository(), makeRepository(), makeRepository()];
    await host.cli(['trust', trusted]);
    const check = `touch "${outside}/out" || true`;
    const delegating = await host.ask(bash(`${cli} ask --check '${check}' hello`), { cwd: trusted });
    assert.equal(delegating.commands[0].exitCode, 0);
    await host.ask(bash(`git config core.worktree '${trusted}'`), { cwd: other, check });
    assert.equal(existsSync(join(outside, 'out')), false);
    await host.ask('say:x', { cwd: trusted, check });
    assert.equal(existsSync(join(outside, 'out')), true);
  });
});
