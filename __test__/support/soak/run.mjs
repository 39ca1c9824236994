// Seeded, mixed use of one real host, and the checks of the promise that go with it.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { getTask, range, seededRandom, waitTask } from '../helpers.mjs';
import { TestHost, until } from '../host.mjs';
import { withProbe } from '../probe.mjs';
import { THREADS_AT_REST } from '../proc.mjs';
import { openDoors } from './doors.mjs';
import { footprint } from './footprint.mjs';
import { planScenarios } from './plans.mjs';
import { scenarios } from './scenarios.mjs';

const CALLERS = 3;
const LONGEST_PAUSE_MS = 1000;
/** How far each reading at rest may lie above the first. */
const SLACK = { kilobytes: 300, descriptors: 12 };
/** Kills come first, so that one process lives through the rest, and one activation through the last half. */
const STAGES = [['kill', 'toggle'], ['kill', 'toggle'], ['toggle'], [], [], []];

/** A scenario that has several agents gives each but the last a marker with a suffix. */
const AGENTS_MARKER = /soak-\d+-x(-[a-z]+)?/;

/** What must never change once a task has ended. */
const fixedPart = ({ status, text, steps, attempts }) => ({ status, text, steps, attempts });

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

/**
 * Returns how often each thing happened, and the bridge's footprint at rest after each stage without a kill.
 * `only` names the scenarios to play, which are otherwise all.
 */
export async function soak({ seconds, seed, only = [], onStage }) {
  const [begun, counts, endings, footprints] = [new Map(), new Map(), new Map(), []];
  const onRequest = ({ prompt, step }) => step === 0 && tally(begun, prompt.match(AGENTS_MARKER)?.[0]);
  const host = new TestHost({ ...withProbe(), config: { maxRunning: 2 }, model: { onRequest } });
  let entrance;
  try {
    entrance = await openDoors(await host.open());
    const { disrupt, persist, watch } = disruptions(host);
    const ending = (taskId) => persist(() => waitTask(host, taskId, { timeoutMs: 120_000 }));
    const { all: ofTasks, cwd } = scenarios(host, entrance.doors, { persist, ending });
    const all = { ...ofTasks, ...planScenarios(host, { persist, ending, watch }) };
    const cards = only.length > 0 ? only : Object.keys(all);
    for (const card of cards) assert.ok(card in all, `${card} is none of ${Object.keys(all).join(', ')}`);
    writeFileSync(join(cwd, 'runs'), '');
    const [order, random] = [seededRandom(seed), seededRandom(seed + 1)];
    let [deck, dealt, appIsBusy] = [[], 0, false];

    async function runOne() {
      if (deck.length === 0) deck = cards.map((name) => [order(), name]).sort();
      const [[, card], marker] = [deck.pop(), `soak-${dealt++}-x`];
      // Protocol 2 takes one task at a time, and none beside one that waits for a verdict.
      const name = card === 'protocol2' && appIsBusy ? 'rpc' : card;
      appIsBusy ||= name === 'protocol2';
      const wasDisrupted = watch();
      const task = await ending(await all[name](marker));
      const { taskId, status, text, reason } = task;
      const context = JSON.stringify({ name, marker, taskId, status, text, reason });
      const neverStarted = reason?.kind === 'never-started' && !begun.has(marker) && name !== 'durable';
      const mayAbort = name.startsWith('cancel') || neverStarted;
      // A new activation neither repeats a run that was cut, nor sends back an agent that had finished.
      const isCutCheck = reason?.kind === 'check-failed' && wasDisrupted();
      // Its scenario has checked the cause of each step's loss.
      const isCutPlan = reason?.kind === 'incomplete' && wasDisrupted();
      assert.ok(
        isCutCheck || isCutPlan || ['completed', 'interrupted', ...(mayAbort ? ['aborted'] : [])].includes(status),
        context,
      );
      if (status === 'completed')
        assert.deepEqual([text.match(/soak-\d+-x/g), begun.get(marker)], [[marker], 1], context);
      endings.set(taskId, fixedPart(task));
      for (const what of [name, status]) tally(counts, what);
      if (name === 'protocol2' && status === 'interrupted') {
        await persist(() => host.rpc('dsh.tasks.resolve', { taskId, status: 'aborted' }));
        endings.set(taskId, { ...fixedPart(task), status: 'aborted' });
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
      while (stage === STAGES.length - 1 && dealt < cards.length) await runOne();
      if (!kinds.includes('kill')) {
        // A process's first schema, which a review has too, loads 200 KB of JSON Schema's own schemas for good.
        if (footprints.length === 0) await host.ask('say:{}', { outputSchema: { type: 'object' } });
        footprints.push(await atRest(host, footprints[0]));
      }
      onStage?.(dealt, footprints.at(-1));
    }

    for (const [taskId, first] of endings) {
      assert.deepEqual({ taskId, ...fixedPart(await getTask(host, taskId)) }, { taskId, ...first });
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
