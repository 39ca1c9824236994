// Benchmarks on the real host, with a scripted model that answers at once.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { range } from '../../__test__/support/helpers.mjs';
import { launch } from '../../__test__/support/host.mjs';
import { probe } from '../../__test__/support/probe.mjs';
import { bridgeCpu, caller, median, quantile, rested, sideBySide, succeeds, timed } from './measure.mjs';
import * as report from './rows.mjs';

const TEXT = 'say:hello';

export async function warmAsk(host) {
  const { call } = caller(host.url, host.token);
  let [sessionId, turns] = [undefined, 0];
  // Both sides share a session, renewed before its history grows long.
  const inSession = (measure) => async () => {
    if (turns++ % 20 === 0) sessionId = (await host.ask(TEXT)).sessionId;
    return rested(measure);
  };
  const ours = inSession(() => timed(() => call('ask', { sessionId, text: TEXT })));
  const bare = (flush) => inSession(() => probe(host, 'turn', { sessionId, text: TEXT, flush }));
  const asked = await sideBySide(100, ours, bare(true), { warmUp: 20 });
  const flushed = await sideBySide(40, bare(true), bare(false));
  return [
    report.atMostMore(6, 'Warm ask over HTTP, against the same turn and flush inside the host', asked, 'ms'),
    report.atMostMore(undefined, 'That turn with its flush, against the turn alone', flushed, 'ms'),
  ];
}

export async function throughput(host) {
  const script = join(host.dir(), 'ping.lua');
  const lua = [
    `wrk.method = "POST"`,
    `wrk.body = '{"id":1,"method":"dsh.ping"}'`,
    `wrk.headers["Authorization"] = "Bearer ${host.token}"`,
  ];
  writeFileSync(script, lua.join('\n'));
  const load = (url) => async () => {
    const output = await succeeds(launch('wrk', ['-t1', '-c32', '-d2s', '-s', script, url]).done);
    assert.doesNotMatch(output, /Non-2xx|Socket errors/);
    return Number(output.match(/Requests\/sec:\s+([\d.]+)/)[1]);
  };
  const plain = await probe(host, 'plainPing', { token: host.token, result: await host.rpc('ping') });
  const pair = await sideBySide(3, load(host.url), load(plain), { warmUp: 1 });
  return [report.atLeastTimesFaster(2.5, '`dsh.ping` throughput, against `node:http` in the same host', pair, 'req/s')];
}

export async function blockedThread(host) {
  const { call, get } = caller(host.url, host.token);
  const { taskId } = await host.ask(TEXT);
  const calls = [() => call('ping'), () => get('/status'), () => call('dsh.tasks.get', { taskId })];
  const samples = calls.map(() => []);
  await probe(host, 'block', { ms: 2000 });
  await delay(100);
  const needsThread = timed(() => call('models'));
  for (const end = performance.now() + 1700; performance.now() < end; ) {
    for (const [index, each] of calls.entries()) samples[index].push(await timed(each));
  }
  assert.ok((await needsThread) > 1700, 'the thread was not blocked');
  const worst = Math.max(...samples.map((each) => quantile(each, 0.99)));
  return [
    report.atMostPercent(
      2,
      'Worst p99 of `ping`, status and `dsh.tasks.get`, against a blocked JS thread',
      [worst, 2000],
      'ms',
    ),
  ];
}

export async function deltaLatency(host) {
  const { sessionId } = await host.ask(TEXT);
  const now = () => Number(process.hrtime.bigint()) / 1e6;
  const [gate, sent, heard] = [host.model.gate(), [], []];
  host.model.onDelta(() => sent.push(now()));
  const inside = gate.reached.then(() => {
    const times = probe(host, 'deltaTimes', { sessionId });
    delay(300).then(gate.open);
    return times;
  });
  for await (const line of host.stream({ sessionId, text: `${gate} chunks:400 gap:10 repeat:400 say:x` })) {
    if (line.frame?.frame?.chunk?.type === 'text-delta') heard.push(now());
  }
  const latency = (times) =>
    assert.equal(times.length, 400) ?? median(times.map((time, index) => time - sent.at(index - 400)));
  const pair = [latency(heard), latency(await inside)];
  return [
    report.atMostMore(2, 'A token from the model to a streaming client, against the same inside the host', pair, 'ms'),
  ];
}

export async function unwatchedTurn(host) {
  const turns = (enabled) => async () => {
    await host.setEnabled(enabled);
    const { sessionId } = await host.web('session/create', { request: {} });
    const samples = [];
    for (const _ of range(14)) samples.push(await rested(() => probe(host, 'turn', { sessionId, text: TEXT })));
    return samples.slice(4);
  };
  const pair = await sideBySide(16, turns(true), turns(false), { warmUp: 2 });
  return [report.atMostTimes(1.03, 'A turn that the bridge is not watching, against the plugin disabled', pair, 'ms')];
}

export async function largeTurnTime(host) {
  const cpu = (work) => () => bridgeCpu(host, work);
  const events = (count) => async () => {
    const [sessionId, gate] = [await host.session(), host.model.gate()];
    const asking = host.ask(`${gate} ${TEXT}`, { sessionId });
    await gate.reached;
    await probe(host, 'flood', { sessionId, count });
    gate.open();
    assert.ok((await asking).lastSeq > count);
  };
  const answer = (bytes) => async () =>
    assert.equal((await host.ask(`repeat:${bytes / 10} say:0123456789`)).text.length, bytes);
  const against = (work, size) => sideBySide(3, cpu(work(size)), cpu(work(size / 10)));
  return [
    report.atMostTimes(
      12,
      "CPU time of the bridge's threads for 20,000 events, against 2,000",
      await against(events, 20_000),
      'ms',
    ),
    report.atMostTimes(12, 'The same for a 10 MB answer, against 1 MB', await against(answer, 10_000_000), 'ms'),
  ];
}
