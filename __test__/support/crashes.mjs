// Kills the host at seeded moments of a task's life, and checks what a retry with the same key gets.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { seededRandom } from './helpers.mjs';
import { bash, until } from './host.mjs';

/** Returns how many kills fell in each part of a task's life, judged by what recovery found. */
export async function crashRepeatedly(host, { kills, seed, onKill }) {
  const random = seededRandom(seed);
  const fell = { 'before the handover': 0, 'in mid-turn': 0, 'after the turn': 0 };
  for (let round = 0; round < kills; round += 1) {
    const [cwd, marker] = [host.dir(), `round-${round}.`];
    const params = {
      text: `sleep:50 ${bash('echo ran >> runs')} sleep:150 say:${marker}`,
      cwd,
      idempotencyKey: marker,
    };
    let acknowledged;
    const first = (async () => {
      for await (const line of host.stream(params)) acknowledged ??= line.frame?.taskId;
    })().catch(() => {});

    // Each kill comes a random time after one of these, so that every part is hit on any machine.
    const [anchor, spreadMs] = [
      [() => until(async () => (await host.rpc('ping')).activeRuns.length > 0 || acknowledged), round === 0 ? 0 : 80],
      [() => until(() => host.executions(marker)), 300],
      [() => first, 400],
    ][round % 3];
    await anchor();
    await delay(random() * spreadMs);
    await host.restart('SIGKILL');
    await first;

    if (acknowledged) await host.rpc('dsh.tasks.get', { taskId: acknowledged });
    const retry = await host.rpc('ask', params);
    const ran = existsSync(join(cwd, 'runs')) ? readFileSync(join(cwd, 'runs'), 'utf8').split('\n').length - 1 : 0;
    const executions = [host.executions(marker), ran];
    const context = JSON.stringify({ round, executions, retry });
    if (retry.status === 'completed') assert.deepEqual([executions, retry.text], [[1, 1], marker], context);
    else assert.ok(retry.status === 'interrupted' && Math.max(...executions) <= 1, context);
    for (const status of ['running', 'queued', 'unknown']) {
      assert.deepEqual((await host.rpc('dsh.tasks.list', { status })).items, [], context);
    }
    const after = retry.status === 'completed' ? 'after the turn' : 'in mid-turn';
    fell[retry.replayed ? after : 'before the handover'] += 1;
    onKill?.(round + 1, fell);
  }
  return fell;
}
