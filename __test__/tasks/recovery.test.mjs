// What is left of tasks after the host dies.

import assert from 'node:assert/strict';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { crashRepeatedly } from '../support/crashes.mjs';
import { getTask, guiHolds, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, escalate, tool, until, useHost } from '../support/host.mjs';

const host = useHost();

test('10 kills at seeded moments never run a task twice or leave one unsettled', async (t) => {
  const fell = await crashRepeatedly(host, { kills: 10, seed: 3 });
  t.diagnostic(JSON.stringify(fell));
  for (const [part, count] of Object.entries(fell)) assert.ok(count > 0, `no kill fell ${part}`);
});

for (const signal of ['SIGKILL', 'SIGTERM']) {
  test(`after ${signal}, the running task is interrupted and the queued one never runs`, async () => {
    const [flush, cut] = [host.model.gate(), host.model.gate()];
    const work = [tool('write', { file_path: 'a.md', content: 'a' }), tool('present', { files: [{ path: 'a.md' }] })];
    const script = `say:logged ${work.join(' ')} ${escalate('true')} ${flush} ${bash('true')} ${cut} say:lost`;
    const running = await host.ask(script, { wait: false, cwd: host.dir(), denyApprovals: true });
    const { sessionId } = running;
    await flush.reached;
    const queuedText = `say:queued-before-${signal}`;
    const queued = await host.ask(queuedText, { sessionId, wait: false, idempotencyKey: signal });
    // The host flushes its log before each model call, so the queued prompt is now on disk.
    flush.open();
    await cut.reached;
    await host.restart(signal);

    const found = await getTask(host, running.taskId);
    assert.deepEqual([found.status, found.text], ['interrupted', 'logged']);
    assert.deepEqual([found.artifacts[0].name, found.refusals[0].cause], ['a.md', 'approval']);
    const never = await getTask(host, queued.taskId);
    assert.deepEqual([never.status, never.reason], ['aborted', { kind: 'never-started' }]);
    assert.deepEqual(await host.rpc('dsh.sessions.cancel', { sessionId }), { accepted: true, sessionId });
    assert.equal((await host.rpc('dsh.sessions.wait', { sessionId })).status, 'interrupted');

    await (await guiHolds(host, sessionId)).open();
    assert.equal((await host.ask('say:later', { sessionId })).turn, 3);
    assert.equal(host.executions(queuedText), 0);

    const { stdout } = await host.cli([
      'tasks',
      'resolve',
      running.taskId,
      '--status',
      'completed',
      '--note',
      '看过了',
    ]);
    assert.equal(stdout, `${running.taskId}  completed\n`);
    const resolved = await waitTask(host, running.taskId);
    assert.deepEqual([resolved.status, resolved.resolved, resolved.note], ['completed', true, '看过了']);
  });
}

test('a turn that ended while the plugin was off is found with its answer, and a lost subagent is not', async () => {
  const child = host.model.gate();
  const subagent = tool('subagent', { description: 'child', prompt: `${child} say:lost` });
  const parent = await host.ask(`${subagent} say:started`, { wait: false, until: 'settled' });
  await child.reached;
  await until(async () => !(await host.rpc('dsh.sessions.history', { sessionId: parent.sessionId })).running);
  const { taskId, sessionId, gate } = await startHeld(host, 'say:unseen');
  await host.setEnabled(false);
  gate.open();
  // A later model call shows that each earlier turn has ended and is on disk.
  for (const id of [sessionId, parent.sessionId]) await guiHolds(host, id);
  await host.setEnabled(true).then(() => host.stop('SIGKILL'));
  await host.start();
  const found = await getTask(host, taskId);
  assert.deepEqual([found.status, found.text], ['completed', 'unseen']);
  const cut = await getTask(host, parent.taskId);
  assert.deepEqual([cut.status, cut.text], ['interrupted', 'started']);
});

test('a task whose session was deleted is unknown and is not run again, and its project starts afresh', async () => {
  const request = { project: 'deleted', idempotencyKey: 'deleted' };
  const { taskId, sessionId, gate } = await startHeld(host, 'say:erased', request);
  await host.stop('SIGKILL');
  const sessions = join(host.home, 'sessions');
  const stored = readdirSync(sessions, { recursive: true }).find((path) => path.endsWith(sessionId));
  rmSync(join(sessions, stored), { recursive: true });
  await host.start();
  const retry = await host.ask(`${gate} say:erased`, request);
  assert.deepEqual([retry.taskId, retry.status, retry.reason.kind], [taskId, 'unknown', 'no-evidence']);
  assert.equal(host.executions('erased'), 1);
  const next = await host.ask('say:afresh', { project: 'deleted' });
  assert.deepEqual([next.text, next.created], ['afresh', true]);
});
