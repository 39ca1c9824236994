// What callers and a person do in a soak. Each scenario hands in a task whose answer holds `marker`, and returns its id.

import assert from 'node:assert/strict';
import { range } from '../helpers.mjs';
import { bash, subagent, tool, write } from '../host.mjs';
import { makeRepository, readFiles, writeFiles } from '../repositories.mjs';
import { page } from './doors.mjs';

/** `persist` repeats a call that a kill or a toggle has cut, and `ending` waits for a task. */
export function scenarios(host, doors, { persist, ending }) {
  const [cwd, repository] = [host.dir(), makeRepository()];
  const ask = (marker, script, params) =>
    persist(() => host.ask(`${script} say:${marker}`, { cwd, idempotencyKey: marker, wait: false, ...params }));
  const settled = (script, after) => async (marker) => {
    const params = { cwd, idempotencyKey: marker, until: 'all' };
    return (await persist(() => host.ask(`${script} say:${marker} ${after}`, params))).taskId;
  };
  const throughDoor = (submit) => (marker) => {
    const text = `${bash(`echo ${marker} >> runs`)} say:${marker}`;
    return persist(() => submit({ text, cwd, idempotencyKey: marker }));
  };
  const cancelling = (cancel) => async (marker) => {
    const { taskId } = await ask(marker, `${bash('sleep 1', { run_in_background: true })} sleep:500`);
    await persist(() => cancel(taskId));
    return taskId;
  };

  const all = {
    ...Object.fromEntries(Object.entries(doors).map(([name, submit]) => [name, throughDoor(submit)])),
    goal: settled(tool('create_goal', { objective: 'x', max_goal_rounds: 2 }), 'on:goal say:round'),
    job: settled(bash('sleep 0.3', { run_in_background: true }), 'on:job say:noticed'),
    subagent: settled(subagent('sleep:200 say:child'), ''),
    cancel: cancelling((taskId) => host.rpc('dsh.tasks.cancel', { taskId })),
    cancelOnPage: cancelling((taskId) => page(host, { want: 'cancel', taskId })),
    async isolated(marker) {
      const { taskId } = await ask(marker, write(marker), { cwd: repository, isolate: true });
      if ((await ending(taskId)).status !== 'completed') return taskId;
      const { files } = await persist(() => host.rpc('dsh.tasks.diff', { taskId }));
      assert.deepEqual(
        files.map(({ path }) => path),
        [marker],
      );
      await persist(() => host.rpc('dsh.tasks.discard', { taskId }));
      return taskId;
    },
    async checked(marker) {
      const params = { cwd: repository, isolate: true, check: `grep right ${marker}` };
      const { taskId } = await ask(
        marker,
        `${write(marker, 'wrong')} say:first endturn ${write(marker, 'right')}`,
        params,
      );
      const { status, check } = await ending(taskId);
      if (status === 'completed')
        assert.deepEqual([check.verdict, check.before, check.rounds], ['passed', 'failed', 1]);
      await persist(() => host.rpc('dsh.tasks.discard', { taskId }));
      return taskId;
    },
    async reviewed(marker) {
      const own = makeRepository();
      const { taskId } = await ask(marker, write('theirs'), { cwd: own, isolate: true, check: 'test -e theirs' });
      const call = (name, params) => persist(() => host.rpc(`dsh.tasks.${name}`, { taskId, ...params }));
      if ((await ending(taskId)).status === 'completed') {
        writeFiles(own, { mine: marker });
        const before = readFiles(own);
        await call('rebase');
        assert.equal((await call('check', { command: 'test -e theirs -a -e mine' })).check.verdict, 'passed');
        await call('apply');
        assert.deepEqual(readFiles(own), { ...before, theirs: 'x' });
        // A repeat after a kill may find that the undo had been done.
        await call('undo').catch((error) => assert.match(error.message, /nothing to undo/));
        assert.deepEqual(readFiles(own), before);
      }
      await call('discard');
      return taskId;
    },
    async guiPrompt(marker) {
      const sessionId = await persist(() => host.session({ cwd }));
      await persist(() => host.guiPrompt(sessionId, 'sleep:300 say:theirs'));
      const { taskId } = await ask(marker, '', { sessionId, queue: true });
      const { text, sharedTurn } = await ending(taskId);
      assert.ok(sharedTurn || !text.includes('theirs'), `${taskId} holds the person's answer, unflagged`);
      return taskId;
    },
    async fork(marker) {
      const sessionId = await persist(() => host.session({ cwd }));
      for (const _ of range(2)) await persist(() => host.guiPrompt(sessionId, 'sleep:200 say:before'));
      const { taskId } = await ask(marker, 'sleep:300', { sessionId, queue: true });
      if ((await ending(taskId)).status !== 'completed') return taskId;
      // The fork begins where the task was still in the inbox.
      const { records } = await persist(() => host.rpc('dsh.sessions.history', { sessionId, limit: 500 }));
      const atSeq = records.find(({ type }) => type === 'turn/end').seq;
      const fork = await persist(() => host.web('session/fork', { request: { sessionId, atSeq } }));
      await persist(() => host.guiPrompt(fork.sessionId, 'say:in-the-fork'));
      return taskId;
    },
  };
  return { all, cwd };
}
