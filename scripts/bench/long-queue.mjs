// What a long queue in one session costs the bridge, in CPU time of its own threads.

import assert from 'node:assert/strict';
import { getTask, range } from '../../__test__/support/helpers.mjs';
import { bash } from '../../__test__/support/host.mjs';
import { bridgeCpu, caller } from './measure.mjs';
import { atMostTimes } from './rows.mjs';

const [ADMITTED, TOKENS] = [30, 300];

async function costsBehind(host, length) {
  const { call } = caller(host.url, host.token);
  const [sessionId, start, end] = [await host.session(), host.model.gate(), host.model.gate()];
  const text = `${start} chunks:${TOKENS} gap:5 repeat:${TOKENS} say:x ${bash('true')} ${end} say:cut`;
  const streaming = (async () => {
    for await (const _ of host.stream({ sessionId, text }));
  })().catch(() => {});
  await start.reached;
  const ids = [];
  const queue = async (count) => {
    for (const _ of range(count))
      ids.push((await call('dsh.sessions.prompt', { sessionId, text: 'say:queued' })).taskId);
  };
  await queue(length);
  const admit = (await bridgeCpu(host, () => queue(ADMITTED))) / ADMITTED;
  const token = (await bridgeCpu(host, () => start.open() ?? end.reached)) / TOKENS;
  await host.restart('SIGKILL');
  await streaming;
  await host.rpc('dsh.tasks.wait', { taskId: ids.at(-1) });
  // The process is new, so all of its time so far is start-up and recovery.
  const recover = await bridgeCpu(host);
  for (const id of ids) assert.equal((await getTask(host, id)).reason.kind, 'never-started');
  return { admit, token, recover };
}

export async function longQueue(host) {
  const [short, long] = [await costsBehind(host, 100), await costsBehind(host, 1000)];
  const pair = (cost) => [long[cost], short[cost]];
  return [
    atMostTimes(1.5, 'CPU time to admit a prompt behind 1,000 queued ones, against 100', pair('admit'), 'ms'),
    atMostTimes(1.5, 'The same to stream a token', pair('token'), 'ms'),
    atMostTimes(12, 'The same to start and recover them after a kill', pair('recover'), 'ms'),
  ];
}
