// Fanning out, reviewing and applying over MCP, in few calls and few bytes.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';
import { doubtfulResults, fanOutOfFive } from '../support/fan-out.mjs';
import { bash, useHost, write } from '../support/host.mjs';
import { play } from '../support/jobs/caller.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';
import { opinion, reviewing } from '../support/plans.mjs';
import { buggyProject, useOperator } from '../support/projects.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const host = useHost();
let mcp;
before(async () => {
  mcp = await connect(transports.stdio(host));
});
after(() => mcp.close());
const ask = async (args) => (await mcp.call('dsh_ask', args)).structuredContent;
const textOf = async (name, args) => texts(await mcp.call(name, args))[0];

test('five checked tasks take two calls and under 6 KB', async () => {
  assert.equal((await play(mcp, fanOutOfFive(makeRepository()))).calls, 2);
});

test('each doubtful result says what to do about it', () => play(mcp, doubtfulResults()));

test('no task of a list starts unless all are in order', async () => {
  const [cwd, good, requests] = [makeRepository(), { prompt: 'say:x' }, host.requests.length];
  for (const [args, message] of [
    [{ tasks: [good, { ...good, model: 'none' }] }, /^nothing was started, because of tasks\[1\]: unknown model/],
    [{ tasks: [good, { ...good, permission: 'danger-full-access' }] }, /tasks\[1\].*danger-full-access/],
    [{ tasks: [good, { ...good, from: 'rpc-none' }] }, /tasks\[1\]/],
    [{ tasks: [good, { title: 'x' }] }, /tasks\[1\]: `prompt` is required/],
    [{ tasks: [good, { ...good, chek: 'true' }] }, /tasks\[1\].*chek/],
    [{ tasks: [good], prompt: 'Shared context.' }, /no task would see the outer `prompt`/],
    [{ tasks: [good, good], project: 'one' }, /would share one copy/],
    [{ tasks: Array(2).fill({ ...good, idempotency_key: 'one' }) }, /two tasks have one `idempotency_key`/],
    [{ tasks: Array(21).fill(good) }, /at most 20/],
  ]) {
    assert.match(await textOf('dsh_ask', { cwd, isolate: true, ...args }), message);
  }
  assert.equal(host.requests.length, requests);
  assert.deepEqual((await host.rpc('dsh.tasks.list', { directory: cwd })).items, []);
});

test('a list may come as text, share a session, and be repeated with its key', async () => {
  const args = { tasks: '[{"prompt":"say:one"},{"prompt":"say:two"}]', project: 'shared', idempotency_key: 'pair' };
  const [first, again] = [await ask(args), await ask(args)];
  const facts = ({ tasks }) => tasks.map(({ task_id, answer, turn }) => [task_id, answer, turn]);
  assert.deepEqual(
    facts(first).map(([, ...rest]) => rest),
    [
      ['one', 1],
      ['two', 2],
    ],
  );
  assert.deepEqual(facts(again), facts(first));
});

test('after `wait: false` the advice leads to the fan-out, and a list can be cancelled', async () => {
  const gate = host.model.gate();
  const one = await ask({ prompt: `${gate} say:x`, wait: false, title: '甲' });
  assert.deepEqual([one.next_call, /First start any other tasks/.test(one.advice)], [undefined, true]);
  const { next_call } = await ask({ tasks: [{ prompt: `${gate} say:y` }], wait: false });
  const task_ids = [one.task_id, ...next_call.arguments.task_ids];
  assert.equal(await textOf('dsh_cancel', { task_ids }), task_ids.map((id) => `cancelled ${id}`).join('\n'));
  assert.match(await textOf('dsh_wait', { task_ids }), new RegExp(`— ${one.task_id} · aborted · 甲`));
});

test('a failed verdict comes before the answer, and the task is not applied', async () => {
  const prompt = `${useOperator('*')} say:All fixed.`;
  const failed = await mcp.call('dsh_ask', {
    prompt,
    cwd: buggyProject(),
    isolate: true,
    check: 'node --test',
    check_rounds: 0,
  });
  assert.match(texts(failed)[0], /^Status: error; check failed.*session_id.*discard: true.*output:.*All fixed/s);
  const { task_id } = failed.structuredContent;
  assert.match(await textOf('dsh_apply', { task_id }), /check failed.*recheck: true.*`force`/);
  assert.match(await textOf('dsh_apply', { task_id, recheck: true }), /^check failed/);
});

test("a failure that the user's files mend is rebased, and the advice leads on to an apply", async () => {
  const cwd = makeRepository();
  const { task_id } = await ask({ prompt: write('new'), cwd, isolate: true, check: 'test -e mine', check_rounds: 0 });
  writeFiles(cwd, { mine: '' });
  assert.match(await textOf('dsh_apply', { task_id, rebase: true }), /Next, call dsh_apply with recheck: true/);
  assert.match(await textOf('dsh_apply', { task_id, recheck: true }), /^check passed.*then call dsh_apply/s);
});

test('diffs that could not be read do not pass for empty ones', async () => {
  const { tasks } = await ask({ cwd: host.dir(), tasks: [{ prompt: write('a') }, { prompt: write('b') }] });
  const result = await mcp.call('dsh_diff', { task_ids: tasks.map(({ task_id }) => task_id) });
  assert.ok(result.isError);
  assert.match(texts(result)[0], /^no diff could be read.*was not isolated/s);
});

test('half-done changes are not offered for applying', async () => {
  const { advice } = await ask({ prompt: `${write('half')} fail:401`, cwd: makeRepository(), isolate: true });
  assert.match(advice, /may be half done/);
  assert.doesNotMatch(advice, /then call dsh_apply/);
});

test('a collision is rebased, a chain is built on a result, and applies are undone', async () => {
  const cwd = makeRepository({ a: 'old\n' });
  const resolves = `${bash('echo theirs > a')} say:x endturn ${bash('echo both > a')} say:y`;
  const { tasks } = await ask({
    cwd,
    isolate: true,
    tasks: [{ prompt: resolves }, { prompt: write('b'), title: '乙' }],
  });
  const task_ids = tasks.map(({ task_id }) => task_id);
  assert.match(
    await textOf('dsh_tasks', { review: true, directory: cwd }),
    /乙\n {2}1 file \+1 -0 unapplied.*about \$/,
  );
  assert.match(await textOf('dsh_diff', { task_ids }), /\+theirs\n— rpc-\S+ \(乙\)\ndiff --git a\/b/);
  const chained = await ask({ from: task_ids[1], prompt: bash('cp b c') });
  assert.deepEqual(
    chained.changes.map(({ path }) => path),
    ['b', 'c'],
  );

  writeFiles(cwd, { a: 'mine\n' });
  const before = readFiles(cwd);
  assert.match(await textOf('dsh_apply', { task_ids }), /^Done for 1 of 2.*collides .* in a\..*Applied.*rebase: true/s);
  const next = JSON.parse((await textOf('dsh_apply', { task_id: task_ids[0], rebase: true })).match(/\{.*\}/)[0]);
  assert.match((await mcp.call('dsh_wait', next)).structuredContent.diff, /^-mine\n\+both/m);
  await mcp.call('dsh_apply', next);
  assert.equal(readFiles(cwd).a, 'both\n');
  assert.match(await textOf('dsh_apply', { task_ids: [task_ids[1], next.task_id], undo: true }), /^Done for 2 of 2/);
  assert.deepEqual(readFiles(cwd), before);
  assert.match(await textOf('dsh_apply', { ...next, undo: true, discard: true }), /only one of/);
});

test("the skill's examples and commands work", async () => {
  const skill = readFileSync(join(root, 'src/setup/skill.md'), 'utf8');
  const [single, guarded, plan] = [...skill.matchAll(/```json\n(.*?)```/gs)].map(([, json]) => JSON.parse(json));
  const fix = `${useOperator('+')} ${write('test/more.test.js', '')}`;
  host.model.when(reviewing('Make it add'), opinion({ met: ['sum.js'] }));
  for (const each of [single, guarded, plan.steps[0]]) each.prompt += ` ${fix}`;
  const tasks = await Promise.all([single, guarded, plan].map((example) => ask({ ...example, cwd: buggyProject() })));
  assert.deepEqual(
    tasks.map(({ check }) => check),
    Array(3).fill('check passed (failed before)'),
  );
  assert.deepEqual([tasks[0].diff, /No more reading/.test(tasks[0].advice)], [undefined, true]);
  const commands = [...skill.matchAll(/dsh-rpc ((?:tasks|wait) [^`\n]+)/g)].map(([, words]) => words);
  assert.equal(commands.length, 5);
  for (const words of commands) {
    const { code, stderr } = await host.cli(words.replace('ID', tasks[0].task_id).split(' '));
    assert.equal(code, 0, stderr);
  }
});

test('the first 250 characters of the instructions are whole sentences that name the tool', () => {
  assert.match(mcp.getInstructions().slice(0, 250), /dsh_ask.*check.*never ask twice for one job\./);
});
