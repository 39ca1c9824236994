// The real host dressed in what DSH 0.3 and 0.4 are said to change. LATER_DSH can name one change to try alone.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';
import { USES_FILE } from '../support/dressing/desktop.mjs';
import { git, makeRepository } from '../support/git.mjs';
import { causes, getTask, leftovers, startHeld, untilTurnEnds, waitTask } from '../support/helpers.mjs';
import { ANY_PRESET, subagent, tool, until, useHost, write } from '../support/host.mjs';
import { reminder } from '../support/later.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const config = { ...ANY_PRESET, approvals: { mode: 'delegate' } };
const UNCONFINED = { permissionPreset: 'danger-full-access' };

/** The uses of the tools that reach past the sandbox, with this note. */
function uses(host, note) {
  const file = join(host.home, USES_FILE);
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.filter((line) => line.startsWith(note));
}

async function assertTokenIsHidden(host) {
  const result = await host.ask(`${tool('read', { file_path: join(host.state, 'token') })} say:done`);
  assert.ok(!JSON.stringify(host.requests).includes(host.token), 'the model was shown the token');
  assert.deepEqual(causes(result), ['read sandbox']);
}

const doctor = async (host) => JSON.parse((await host.cli(['doctor', '--json'])).stdout);

describe('a DSH of today', () => {
  const host = useHost({ ...withProbe(), later: process.env.LATER_DSH || 'all', config });
  const wearing = (change, name, run) => test(`${change}: ${name}`, { skip: !host.wears(change) }, run);
  const editReminder = (id, action) => tool('schedule_edit', { id, action, prompt: 'rewritten' });

  wearing('later-version', 'it is supported, with a warning', async () => {
    const check = (await doctor(host)).find(({ name }) => name === 'host');
    assert.match(JSON.stringify(check), /0\.4\.0-rc\.2 is newer than/);
    assert.equal(check.verdict, 'warning');
  });

  wearing('model-controller', 'models, efforts and a limit on cost work', async () => {
    for (const reasoningEffort of ['off', 'low', 'high', 'max']) {
      const { status, selected } = await host.ask('say:ok', { reasoningEffort, maxCost: 1 });
      assert.deepEqual([status, selected.reasoningEffort], ['completed', reasoningEffort]);
    }
  });

  wearing('early-tool-listener', 'the token stays hidden from the file tools', () => assertTokenIsHidden(host));

  wearing('computer-use', 'a sandboxed task and its subagents cannot drive the desktop', async () => {
    const drive = (name) => tool(name, { app: 'trusted', note: 'confined' });
    const script = `${drive('cua')} ${subagent(host.model.alias(drive('cua_run_code')))} say:done`;
    const result = await host.ask(script, { until: 'settled' });
    assert.deepEqual(uses(host, 'confined'), []);
    assert.deepEqual(causes(result), ['cua sandbox', 'cua_run_code sandbox']);
  });

  wearing('computer-use', "the person can, even in a task's session, and so can a task with full access", async () => {
    const drive = tool('cua', { app: 'trusted', note: 'entitled' });
    await host.ask(drive, UNCONFINED);
    // The reminder keeps the task alive, and its session watched.
    const { taskId, sessionId } = await host.ask(`${reminder(host, 3600)} say:set`);
    await host.guiPrompt(sessionId, drive);
    await untilTurnEnds(host, sessionId, 2);
    assert.equal(uses(host, 'entitled').length, 2);
    await host.rpc('dsh.tasks.cancel', { taskId });
  });

  wearing('computer-use', 'its question is an approval, which a caller can give only once', async () => {
    const ask = (app) => host.ask(tool('cua', { app, note: 'asked' }), { ...UNCONFINED, returnOnPending: true });
    const decide = ({ pending }, decision) =>
      host.rpc('dsh.approvals.resolve', { approvalId: pending[0].id, decision });
    const allowed = await ask('Mail');
    const [{ id, kind, toolName, reason }] = allowed.pending;
    assert.deepEqual([kind, toolName], ['approval', 'cua']);
    assert.match(reason, /use Mail/);
    const answers = [{ id: 'app', selected: ['Always allow'] }];
    await assert.rejects(host.rpc('dsh.questions.answer', { questionId: id, answers }), /nothing is waiting/);
    await decide(allowed, 'allow-once');
    assert.equal(causes(await waitTask(host, allowed.taskId)), undefined);

    const eager = await ask('eager');
    await assert.rejects(decide(eager, 'allow-once'), /only DSH's own window/);
    await decide(eager, 'reject');
    assert.deepEqual(causes(await waitTask(host, eager.taskId)), ['cua approval']);
    assert.deepEqual(uses(host, 'asked'), ['asked: Allow once']);
  });

  wearing('computer-use', 'an unattended task has that approval rejected', async () => {
    const result = await host.ask(tool('cua', { app: 'Mail', note: 'alone' }), { ...UNCONFINED, denyApprovals: true });
    assert.deepEqual([causes(result), uses(host, 'alone')], [['cua approval'], []]);
  });

  wearing('session-and-terminal-tools', 'a sandboxed task steers no session and reads no terminal', async () => {
    const names = ['session_send_message', 'user_terminal_list', 'user_terminal_read'];
    const result = await host.ask(names.map((name) => tool(name, { note: 'prying' })).join(' '));
    assert.deepEqual(uses(host, 'prying'), []);
    assert.deepEqual(
      causes(result),
      names.map((name) => `${name} sandbox`),
    );
  });

  wearing('reminder-tools', "a task neither rewrites nor deletes the person's reminder", async () => {
    const sessionId = await host.session();
    await host.guiPrompt(sessionId, `${reminder(host, 3600, { target: 'this_session' })} say:set`);
    const [id] = JSON.stringify(await untilTurnEnds(host, sessionId, 1)).match(/schedule-[0-9a-f-]+/);
    for (const where of [{}, { sessionId }]) {
      const result = await host.ask(`${editReminder(id, 'update')} ${editReminder(id, 'delete')}`, where);
      assert.deepEqual(causes(result), ['schedule_edit sandbox', 'schedule_edit sandbox']);
    }
    assert.deepEqual(await probe(host, 'activity', { sessionId }), ['reminder']);
  });

  wearing('reminder-tools', 'a reminder is gone only if DSH says that it deleted it', async () => {
    for (const [title, left] of [
      ['Stubborn', ['reminder']],
      ['Willing', undefined],
    ]) {
      const gate = host.model.gate();
      const { taskId } = await host.ask(`${reminder(host, 3600, { title })} ${gate} say:set`, { wait: false });
      await gate.reached;
      const { id } = await until(async () => (await getTask(host, taskId)).background[0]);
      await host.rpc('dsh.tasks.steer', { taskId, text: editReminder(id, 'delete') });
      gate.open();
      const result = await waitTask(host, taskId);
      assert.deepEqual([result.tools.at(-1).error, leftovers(result)], [undefined, left], title);
    }
  });

  wearing('pathless-workspaces', 'they are listed, and a task is told to name a directory', async () => {
    const path = host.dir();
    const made = await host.rpc('dsh.workspaces.create', { path, title: 'Remote' });
    const local = await host.rpc('dsh.workspaces.create', { path: host.dir(), title: 'Local' });
    const { items } = await host.rpc('dsh.workspaces.list');
    assert.equal(items.find(({ id }) => id === made.id).path, null);
    assert.match((await host.cli(['workspaces'])).stdout, /Remote/);
    await assert.rejects(host.ask('say:never', { workspaceId: made.id }), /has no directory.*`cwd`/);
    assert.equal((await host.ask('say:here', { workspaceId: local.id })).text, 'here');
  });

  wearing('side-sessions', 'they are not listed', async () => {
    const aside = await host.ask('say:x', { title: 'Aside' });
    const plain = await host.ask('say:x', { title: 'Plain' });
    const { items, total } = await host.rpc('dsh.sessions.list', { limit: 500 });
    const isListed = ({ sessionId }) => items.some((item) => item.sessionId === sessionId);
    assert.deepEqual([isListed(aside), isListed(plain), total], [false, true, items.length]);
  });

  wearing('worktree-tools', 'a move is followed, but takes no work out of a copy', async () => {
    const script = `${tool('enter_worktree', { name: 'aside' })} ${write('made')} say:done`;
    const cwd = makeRepository(host.dir());
    const isolated = await host.ask(script, { cwd, isolate: true });
    const { files } = await host.rpc('dsh.tasks.diff', { taskId: isolated.taskId });
    assert.deepEqual([causes(isolated), files.map(({ path }) => path)], [['enter_worktree sandbox'], ['made']]);
    await host.ask(script, { cwd, permissionPreset: 'read-only' });
    assert.equal(git(cwd, 'branch', '--list', 'aside'), '');
    assert.equal((await host.ask(script, { cwd })).directory, join(cwd, '.agents', 'worktrees', 'aside'));
  });

  wearing('account-quota', 'an empty balance is named', async () => {
    assert.match((await host.cli(['ask', 'fail:402'])).stderr, /ACCOUNT_QUOTA.*balance/);
  });

  test('the inventory lists its tools', async () => {
    const inventory = readFileSync(join(root, 'docs', 'development', 'host-inventory.md'), 'utf8');
    const { tools } = await probe(host, 'offers');
    assert.deepEqual(
      tools.standard.filter((name) => !inventory.includes(`\`${name}\``)),
      [],
    );
  });

  wearing('resume-offer', 'an interrupted task does not go on in its copy, until someone writes to it', async () => {
    const cwd = makeRepository(host.dir());
    const gate = host.model.gate();
    const { taskId } = await host.ask(`${write('before')} ${gate}`, { cwd, isolate: true, wait: false });
    const inPlace = await startHeld(host, 'say:cut', { cwd });
    await gate.reached;
    await host.restart('SIGKILL');
    const { status, sessionId, checkout } = await waitTask(host, taskId);
    assert.equal(status, 'interrupted');

    await host.guiPrompt(sessionId, `resume-interrupted ${write('resumed')}`);
    const log = await untilTurnEnds(host, sessionId, 2);
    assert.equal(existsSync(join(checkout.path, 'resumed')), false);
    assert.match(JSON.stringify(log.findLast(({ type }) => type === 'turn/end')), /task has ended/);

    await host.guiPrompt(sessionId, write('typed'));
    await host.guiPrompt(inPlace.sessionId, `resume-interrupted ${write('in-place')}`);
    await until(() => existsSync(join(checkout.path, 'typed')) && existsSync(join(cwd, 'in-place')));
  });
});

describe('a DSH that does not put a listener first', () => {
  const host = useHost({ ...withProbe(), later: 'reminder-tools', config });

  for (const change of ['ignored-listener-options', 'refused-listener-options']) {
    test(`${change}: tasks run, and what rests on the order is refused`, async () => {
      await probe(host, 'wear', { change });
      await host.toggle();
      await assertTokenIsHidden(host);
      const unattended = host.ask('say:never', { denyApprovals: true });
      await assert.rejects(unattended, /limits could not be kept.*listeners first/);
      const elsewhere = await host.ask(reminder(host, 3600, { target: 'new' }));
      assert.deepEqual(causes(elsewhere), ['schedule_create sandbox']);
      assert.equal((await doctor(host)).find(({ name }) => name === 'dsh:approvals').verdict, 'warning');
    });
  }

  test('without a guard either, only a task with full access runs', async () => {
    await probe(host, 'breakCalls', { calls: ['tools.guard'], fault: 'missing' });
    await host.toggle();
    await assert.rejects(host.ask('say:never'), /limits could not be kept.*tools\.guard/);
    assert.equal((await host.ask('say:free', UNCONFINED)).text, 'free');
  });
});
