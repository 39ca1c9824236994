import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getTask, leftovers, waitTask } from './helpers.mjs';
import { subagent, tool, until, untilGo, write } from './host.mjs';
import { reminder } from './later.mjs';
import { probe } from './probe.mjs';

/** Starts every kind of work on a host with the probe, and cancels it before or after its task has `ended`. */
export async function assertCancelStopsEverything(on, ended) {
  const [child, grandchild, own, cwd] = [on.model.gate(), on.model.gate(), on.model.gate(), on.dir()];
  const family = subagent(`${subagent(`${grandchild} say:never`)} ${child} say:never`);
  const work = [
    untilGo({ run_in_background: true }),
    family,
    reminder(on, 3600),
    tool('create_goal', { objective: 'x', max_goal_rounds: 9 }),
  ];
  const script = `${work.join(' also ')} ${own} say:started on:job ${write('woken')} on:goal ${write('woken')}`;
  const { taskId, sessionId } = await on.ask(script, { wait: false, cwd });
  await Promise.all([child.reached, own.reached]);
  if (ended) own.open();
  const before = await (ended ? waitTask : getTask)(on, taskId);
  assert.deepEqual([...new Set(leftovers(before))].sort(), ['goal', 'job', 'reminder', 'subagent']);

  await on.rpc('dsh.tasks.cancel', { taskId });
  await until(async () => (await waitTask(on, taskId)).background === undefined);
  assert.equal((await getTask(on, taskId)).status, ended ? 'completed' : 'aborted');
  assert.deepEqual(await probe(on, 'activity', { sessionId }), []);
  const next = await on.ask('say:usable', { sessionId });
  assert.deepEqual([next.text, next.sharedTurn, existsSync(join(cwd, 'woken'))], ['usable', undefined, false]);
}
