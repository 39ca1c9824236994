// Benchmarks of the addon alone: its memory, and its ledger at sizes that no real host could fill in time.

import assert from 'node:assert/strict';
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { range } from '../../__test__/support/helpers.mjs';
import { until } from '../../__test__/support/host.mjs';
import { stageDir } from '../build/stage.mjs';
import { caller, sideBySide, timed } from './measure.mjs';
import { atMostMore, atMostTimes } from './rows.mjs';

async function withHome(use) {
  const home = mkdtempSync(join(tmpdir(), 'dsh-rpc-bench-'));
  return use(home).finally(() => rmSync(home, { recursive: true }));
}

/** Runs `use` against a fresh process. Without a home, that has no addon. */
async function withNode(home, use) {
  const execArgv = ['--expose-gc', '--max-semi-space-size=1'];
  const child = fork(join(import.meta.dirname, 'bare-node.mjs'), home ? [stageDir('release'), home] : [], { execArgv });
  const [startMs] = await once(child, 'message');
  const megabytes = (field) =>
    Number(readFileSync(`/proc/${child.pid}/status`, 'utf8').match(`${field}:\\s+(\\d+)`)[1]) / 1024;
  const state = (name) => readFileSync(join(home, 'dsh-rpc', name), 'utf8');
  const client = home && caller(JSON.parse(state('endpoint.json')).url, state('token').trim());
  const node = {
    startMs,
    call: client?.call,
    ask: (turn) => client.call('ask', { text: JSON.stringify(turn) }),
    async resident() {
      await once(child.send('collect') && child, 'message');
      return megabytes('VmRSS');
    },
    async peakGrowth(work) {
      const before = await node.resident();
      writeFileSync(`/proc/${child.pid}/clear_refs`, '5');
      await work();
      return megabytes('VmHWM') - before;
    },
  };
  try {
    return await use(node);
  } finally {
    client?.close();
    await once(child.kill() && child, 'exit');
  }
}

const withAddon = (use) => withHome((home) => withNode(home, use));

export async function memory() {
  const alone = () => withNode(undefined, (node) => node.resident());
  const idle = () => withAddon(async (node) => (await node.ask({})) && node.resident());
  const waiting = () =>
    withAddon(async (node) => {
      for (const _ of range(1000)) node.ask({ hang: true }).catch(() => {});
      await until(async () => (await node.call('ping')).activeRuns.filter((run) => run.sessionId).length === 1000);
      return node.resident();
    });
  const growth = await withAddon(async (node) => {
    const marks = [];
    for (let made = 10; made <= 50_000; made += 10) {
      const { taskId } = await node.ask({});
      await Promise.all(range(9).map((n) => node.call(...(n % 3 ? ['ping'] : ['dsh.tasks.get', { taskId }]))));
      if (made === 5000 || made === 50_000) marks.unshift(await node.resident());
    }
    return marks;
  });
  return [
    atMostMore(15, 'Memory when idle after one ask, against Node alone', await sideBySide(3, idle, alone), 'MB'),
    atMostMore(40, 'Memory with 1,000 asks waiting, against Node alone', await sideBySide(3, waiting, alone), 'MB'),
    atMostMore(5, 'Memory at call 50,000, against call 5,000', growth, 'MB'),
  ];
}

export async function largeTurnMemory() {
  const peak = (turn) => () => withAddon(async (node) => (await node.ask({})) && node.peakGrowth(() => node.ask(turn)));
  const against = (field, size) => sideBySide(3, peak({ [field]: size }), peak({ [field]: size / 10 }));
  const answer = await against('bytes', 10_000_000);
  return [
    atMostTimes(12, 'Peak memory growth for 20,000 events, against 2,000', await against('events', 20_000), 'MB'),
    atMostTimes(12, 'The same for a 10 MB answer, against 1 MB', answer, 'MB'),
    atMostTimes(5, 'The same for a 10 MB answer, against its size', [answer[0], 10_000_000 / 2 ** 20], 'MB'),
  ];
}

/** Copies the ledger's one task until it has `count`. */
const MULTIPLY = `
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as ledger:
    ledger.execute("""
        WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < ?)
        INSERT INTO tasks (id, key, session_id, status, desktop, unfinished, updated_at, turn, record, outcome, search)
        SELECT 'task-' || n, hex(randomblob(16)), 'session-' || (n / 10), status, desktop, unfinished, updated_at, turn,
               json_set(record, '$.id', 'task-' || n), outcome, 'review the changes to module ' || n
        FROM copies, (SELECT * FROM tasks LIMIT 1)""", [int(sys.argv[2])])
ledger.close()`;

export async function largeLedger() {
  const filled = (count, use) =>
    withHome(async (home) => {
      await withNode(home, (node) => node.ask({ bytes: 1000 }));
      execFileSync('python3', ['-c', MULTIPLY, join(home, 'dsh-rpc', 'ledger.sqlite'), String(count)]);
      return use({ home, count });
    });
  const get = (node, n) => node.call('dsh.tasks.get', { taskId: `task-${n}` });
  const repeated = async (call) => {
    const samples = [];
    for (const n of range(200)) samples.push(await timed(() => call(n)));
    return samples;
  };
  const measures = {
    'Start-up to the first `dsh.tasks.get`': async (node) => node.startMs + (await timed(() => get(node, 1))),
    '`dsh.tasks.get`': (node, count) => repeated((n) => get(node, 1 + ((n * 7919) % (count - 1)))),
    '`dsh.tasks.list`': (node) =>
      repeated(async () => assert.equal((await node.call('dsh.tasks.list')).items.length, 50)),
    'A search that matches no task': (node) => timed(() => node.call('dsh.tasks.list', { search: 'absent' })),
  };
  return filled(100_000, (large) =>
    filled(10_000, async (small) => {
      const rows = [];
      for (const [name, measure] of Object.entries(measures)) {
        const [ours, against] = [large, small].map(
          ({ home, count }) =>
            () =>
              withNode(home, (node) => measure(node, count)),
        );
        rows.push(
          atMostTimes(
            name.includes('search') ? 12 : 1.5,
            `${name} with 100,000 stored tasks, against 10,000`,
            await sideBySide(9, ours, against, { warmUp: 1 }),
            'ms',
          ),
        );
      }
      return rows;
    }),
  );
}
