// Benchmarks of whole commands, from their start to their exit.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { killBackgroundHosts } from '../../__test__/support/background.mjs';
import { range } from '../../__test__/support/helpers.mjs';
import { launch } from '../../__test__/support/host.mjs';
import { probe } from '../../__test__/support/probe.mjs';
import { hostExecutable } from '../build/tools.mjs';
import { rested, sideBySide, succeeds, timed } from './measure.mjs';
import { atLeastTimesFaster, atMostTimes } from './rows.mjs';

const TEXT = 'say:hello';
const answers = (start) => () => rested(() => timed(async () => assert.match(await succeeds(start()), /hello/)));

export async function cliAsk(host) {
  for (const _ of range(10)) await host.ask(TEXT);
  const ours = answers(() => host.cli(['ask', TEXT]));
  const pair = await sideBySide(
    5,
    ours,
    answers(() => host.dsh(['headless', TEXT])),
    { warmUp: 1 },
  );
  return [atLeastTimesFaster(12, '`dsh-rpc ask` in a new session, against `dsh headless`', pair, 'ms')];
}

export async function cliPing(host) {
  const node =
    (...args) =>
    () =>
      timed(() => succeeds(launch(process.execPath, args, { env: host.env }).done));
  const ours = node(join(host.packageDir, 'bin', 'dsh-rpc.cjs'), 'ping');
  const pair = await sideBySide(60, ours, node('-e', ''), { warmUp: 5 });
  return [atMostTimes(1.25, '`dsh-rpc ping`, against `node -e ""`', pair, 'ms')];
}

export async function cliBatch(host) {
  const COUNT = 20;
  const input = range(COUNT)
    .map((n) => `say:item-${n}\n`)
    .join('');
  const answersAll = (start) =>
    timed(async () => assert.equal(new Set((await succeeds(start())).match(/item-\d+/g)).size, COUNT));
  const ours = () => answersAll(() => host.cli(['batch', '-', '-j', '4', '--template', '{}'], { input }));
  const xargs = ['-P4', '-n1', hostExecutable(), 'headless'];
  // Each side has run before, so that neither pays for a first start.
  await ours();
  await succeeds(host.dsh(['headless', TEXT]));
  const pair = await sideBySide(1, ours, () =>
    answersAll(() => launch('xargs', xargs, { env: host.env, cwd: host.root, input }).done),
  );
  async function bareTurns() {
    for (const _ of range(COUNT / 4)) {
      const { sessionId } = await host.web('session/create', { request: { cwd: host.root } });
      await probe(host, 'turn', { sessionId, text: TEXT, flush: true });
    }
  }
  const inside = await sideBySide(4, ours, () => timed(() => Promise.all(range(4).map(bareTurns))));
  return [
    atLeastTimesFaster(undefined, '`dsh-rpc batch -j 4` of 20 prompts, against `xargs -P4 dsh headless`', pair, 'ms'),
    atMostTimes(1.1, 'That batch, against the same sessions and turns inside the host', inside, 'ms'),
  ];
}

export async function coldStart(host) {
  await host.stop();
  async function ours() {
    const ms = await answers(() => host.cli(['ask', '--start', TEXT]))();
    await killBackgroundHosts(host);
    return ms;
  }
  async function bootAndTurn() {
    const ms = await timed(async () => {
      await host.start({ expectBridge: false });
      const { sessionId } = await host.web('session/create', { request: {} });
      await probe(host, 'turn', { sessionId, text: TEXT, flush: true });
    });
    await host.stop('SIGKILL');
    return ms;
  }
  const pair = await sideBySide(3, ours, bootAndTurn);
  return [atMostTimes(1.2, "`dsh-rpc ask --start`, against the host's own boot and turn", pair, 'ms')];
}
