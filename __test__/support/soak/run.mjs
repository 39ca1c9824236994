// Seeded, mixed use of one real host, and the checks of the promise that go with it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { getTask, range, seededRandom, waitTask } from '../helpers.mjs';
import { TestHost, until } from '../host.mjs';
import { withProbe } from '../probe.mjs';
import { THREADS_AT_REST } from '../proc.mjs';
import { openDoors } from './doors.mjs';
import { footprint } from './footprint.mjs';
import { scenarios } from './scenarios.mjs';

const CALLERS = 3;
const LONGEST_PAUSE_MS = 1000;
/** How far each reading at rest may lie above the first. */
const SLACK = { kilobytes: 300, descriptors: 12 };
/** Kills come first, so that one process lives through the rest, and one activation through the last half. */
const STAGES = [['kill', 'toggle'], ['kill', 'toggle'], ['toggle'], [], [], []];

const tally = (counts, name) => counts.set(name, (counts.get(name) ?? 0) + 1);

/** Kills and toggles, and the retries that they excuse. */
function disruptions(host) {
  /** Odd while one is under way. */
  let epoch = 0;
  return {
    /** Returns a function that tells whether there has been one since. */
    watch() {
      const began = epoch;
      return () => began !== epoch || began % 2 === 1;
    },
    async disrupt(kind) {
      epoch += 1;
      await (kind === 'kill' ? host.restart('SIGKILL') : host.toggle());
      epoch += 1;
    },
    async persist(call) {
      for (let began = epoch; ; began = epoch) {
        try {
          return await call();
        } catch (error) {
          if (began === epoch && began % 2 === 0) throw error;
          await until(() => epoch % 2 === 0);
        }
      }
    },
  };
}

/** Returns how often each thing happened, and the bridge's footprint at rest after each stage without a kill. */
export async function soak({ seconds, seed, onStage }) {
  const [begun, counts, endings, footprints] = [new Map(), new Map(), new Map(), []];
  const onRequest = ({ prompt, step }) => step === 0 && tally(begun, prompt.match(/soak-\d+-x/)?.[0]);
  const host = new TestHost({ ...withProbe(), config: { maxRunning: 2 }, model: { onRequest } });
  let entrance;
  try {
    entrance = await openDoors(await host.open());
    const { disrupt, persist, watch } = disruptions(host);
    const ending = (taskId) => persist(() => waitTask(host, taskId, { timeoutMs: 120_000 }));
    const { all, cwd } = scenarios(host, entrance.doors, { persist, ending });
    const [order, random] = [seededRandom(seed), seededRandom(seed + 1)];
    let [deck, dealt, appIsBusy] = [[], 0, false];

    async function runOne() {
      if (deck.length === 0)
        deck = Object.keys(all)
          .map((name) => [order(), name])
          .sort();
      const [[, card], marker] = [deck.pop(), `soak-${dealt++}-x`];
      // Protocol 2 takes one task at a time, and none beside one that waits for a verdict.
      const name = card === 'protocol2' && appIsBusy ? 'rpc' : card;
      appIsBusy ||= name === 'protocol2';
      const wasDisrupted = watch();
      const { taskId, status, text, reason } = await ending(await all[name](marker));
      const context = JSON.stringify({ name, marker, taskId, status, text, reason });
      const neverStarted = reason?.kind === 'never-started' && !begun.has(marker) && name !== 'durable';
      const mayAbort = name.startsWith('cancel') || neverStarted;
      // A new activation neither repeats a run that was cut, nor sends back an agent that had finished.
      const isCutCheck = reason?.kind === 'check-failed' && wasDisrupted();
      assert.ok(isCutCheck || ['completed', 'interrupted', ...(mayAbort ? ['aborted'] : [])].includes(status), context);
      if (status === 'completed')
        assert.deepEqual([text.match(/soak-\d+-x/g), begun.get(marker)], [[marker], 1], context);
      endings.set(taskId, { status, text });
      for (const what of [name, status]) tally(counts, what);
      if (name === 'protocol2' && status === 'interrupted') {
        await persist(() => host.rpc('dsh.tasks.resolve', { taskId, status: 'aborted' }));
        endings.set(taskId, { status: 'aborted', text });
      }
      if (name === 'protocol2') appIsBusy = false;
    }

    for (const [stage, kinds] of STAGES.entries()) {
      const stageMs = (seconds * 1000) / STAGES.length;
      const deadline = Date.now() + stageMs;
      async function repeat(longestPauseMs, act) {
        do await delay(random() * Math.min(longestPauseMs, stageMs / 2)).then(act);
        while (Date.now() < deadline);
      }
      let turn = stage;
      const disruptNext = (kind = kinds[turn++ % kinds.length]) => disrupt(kind).then(() => tally(counts, kind));
      const disrupting = kinds.length > 0 && repeat(20_000, () => disruptNext());
      await Promise.all([disrupting, ...range(CALLERS).map(() => repeat(LONGEST_PAUSE_MS, runOne))]);
      // However slow the machine, every scenario gets a turn.
      while (stage === STAGES.length - 1 && dealt < Object.keys(all).length) await runOne();
      if (!kinds.includes('kill')) footprints.push(await atRest(host, footprints[0]));
      onStage?.(dealt, footprints.at(-1));
    }

    for (const [taskId, first] of endings) {
      const { status, text } = await getTask(host, taskId);
      assert.deepEqual({ taskId, status, text }, { taskId, ...first });
    }
    for (const status of ['running', 'queued', 'unknown']) {
      assert.deepEqual((await host.rpc('dsh.tasks.list', { status })).items, []);
    }
    assert.deepEqual(
      [...begun].filter(([marker, times]) => marker && times > 1),
      [],
    );
    const runs = readFileSync(join(cwd, 'runs'), 'utf8').trim().split('\n');
    assert.equal(new Set(runs).size, runs.length, 'a command ran twice');
    return { counts: Object.fromEntries(counts), footprints };
  } finally {
    await entrance?.close();
    await host.dispose();
  }
}

/** Idle threads and connections take some seconds to go, and a leak never does. */
function atRest(host, first) {
  return until(async () => {
    const now = await footprint(host);
    assert.ok(now.threads <= THREADS_AT_REST, `${now.threads} threads stay`);
    for (const [name, slack] of first ? Object.entries(SLACK) : []) {
      assert.ok(now[name] <= first[name] + slack, `${name} grew from ${first[name]} to ${now[name]}`);
    }
    return now;
  });
}
