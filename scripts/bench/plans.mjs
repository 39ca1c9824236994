// Plans against the same tasks as a batch, and many tasks applied as one.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { range } from '../../__test__/support/helpers.mjs';
import { write } from '../../__test__/support/host.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';
import { megabytes, succeeds, timed } from './measure.mjs';
import { atLeastTimesFaster, atMostTimes } from './rows.mjs';

const project = () => makeRepository(Object.fromEntries(range(200).map((n) => [`d${n % 10}/f${n}`, `${n}\n`])));

/** What one command costs on a host that has just started. The memory is DSH's too, since they share a process. */
async function costOf(host, args, lines) {
  await host.restart();
  await host.ask('say:warm');
  const [cwd, file] = [project(), join(host.dir(), 'steps.jsonl')];
  writeFileSync(file, lines.map((line) => JSON.stringify(line)).join('\n'));
  const peak = () => Number(readFileSync(`/proc/${host.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1]) / 1024;
  const disk = () => megabytes(host.state);
  const before = { memory: peak(), disk: disk() };
  const ms = await timed(() => succeeds(host.cli([args[0], file, ...args.slice(1)], { cwd })));
  return { ms, memory: peak() - before.memory, disk: disk() - before.disk };
}

export async function plans(host) {
  const rows = [];
  for (const shape of ['wide', 'deep']) {
    const costs = {};
    for (const count of [20, 200]) {
      const lines = range(count).map((n) => ({ id: `s${n}`, title: `s${n}`, text: write(`new${n}`) }));
      const steps = lines.map((line, n) => (shape === 'deep' && n > 0 ? { ...line, after: [`s${n - 1}`] } : line));
      const batch = await costOf(host, ['batch', '--isolate', '-j', shape === 'deep' ? '1' : '8'], lines);
      costs[count] = await costOf(host, ['plan'], steps);
      const work = `A ${shape} plan of ${count} steps, against the same tasks as a batch`;
      rows.push(atMostTimes(1.2, work, [costs[count].ms, batch.ms], 'ms'));
    }
    for (const [name, what, unit] of [
      ['ms', 'time', 'ms'],
      ['memory', "host's growth in memory", 'MB'],
      ['disk', 'disk', 'MB'],
    ]) {
      rows.push(
        atMostTimes(12, `The ${what} for 200 ${shape} steps, against 20`, [costs[200][name], costs[20][name]], unit),
      );
    }
  }
  return rows;
}

export async function applyingTwenty(host) {
  const cwd = project();
  const asks = range(20).map((n) => host.ask(write(`new${n}`), { cwd, isolate: true }));
  const taskIds = (await Promise.all(asks)).map(({ taskId }) => taskId);
  const together = await timed(() => host.rpc('dsh.tasks.apply', { taskIds, checkWith: 'sleep 5 # together' }));
  for (const taskId of taskIds.toReversed()) await host.rpc('dsh.tasks.undo', { taskId });
  const inTurn = await timed(async () => {
    for (const taskId of taskIds) await host.rpc('dsh.tasks.apply', { taskId, checkWith: 'sleep 5' });
  });
  const work = 'Applying twenty tasks with a check of 5 s together, against one after another';
  return [atLeastTimesFaster(10, work, [together, inTurn], 'ms')];
}
