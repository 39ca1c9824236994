// Runs commands a few at a time, in the order given, and prints each one's output in one piece.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism, cpus } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { PATH, root } from '../build/tools.mjs';

/** A test file waits for its host much of the time, so it takes more jobs than cores to keep them busy. */
const WORKERS = Math.min(availableParallelism() + 2, 8);
/** Some files wait nearly all the time. More start beside those, but only while a core is idle, as load makes tests late. */
const MOST_WORKERS = Math.min(availableParallelism() + 6, 8);
const SAMPLE_MS = 1500;
/** Of one core. */
const IDLE_SHARE = 0.2;
const LONGEST_JOB_MS = 600_000;

const secondsSince = (started) => Math.round((performance.now() - started) / 1000);

const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0);

async function runJob({ name, command: [program, ...args], env }, { isAlone }) {
  const started = performance.now();
  const stdio = isAlone ? ['ignore', 'inherit', 'inherit'] : ['ignore', 'pipe', 'pipe'];
  const child = spawn(program, args, {
    cwd: root,
    env: { ...process.env, PATH, ...env },
    stdio,
    timeout: LONGEST_JOB_MS,
  });
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => output.push(chunk));
  const closed = once(child, 'close');
  const [exitCode] = await once(child, 'exit');
  // A host that a failed test left behind may hold the pipes open, so their end is not awaited for long.
  await Promise.race([closed, delay(200)]);
  for (const stream of [child.stdout, child.stderr]) stream?.destroy();
  const passed = exitCode === 0;
  console.log(`${Buffer.concat(output)}${passed ? 'PASS' : 'FAIL'} ${name} (${secondsSince(started)} s)\n`);
  return passed;
}

/** Resolves to whether every job passed. A job is `{ name, command, env }`. */
export async function runJobs(jobs) {
  const started = performance.now();
  const waiting = [...jobs];
  const failed = [];
  const running = new Set();
  function startNext() {
    const job = waiting.shift();
    const ended = runJob(job, { isAlone: jobs.length === 1 }).then((passed) => {
      if (!passed) failed.push(job.name);
      running.delete(ended);
    });
    running.add(ended);
  }

  let idleBefore = idleMs();
  const idleAtStart = idleBefore;
  const sampler = setInterval(() => {
    const idleNow = idleMs();
    const hasRoom = idleNow - idleBefore > IDLE_SHARE * SAMPLE_MS && running.size < MOST_WORKERS;
    idleBefore = idleNow;
    if (hasRoom && waiting.length > 0) startNext();
  }, SAMPLE_MS);
  while (waiting.length > 0 || running.size > 0) {
    while (waiting.length > 0 && running.size < WORKERS) startNext();
    await Promise.race([...running, delay(SAMPLE_MS, undefined, { ref: false })]);
  }
  clearInterval(sampler);

  console.log(`${jobs.length - failed.length} of ${jobs.length} passed in ${secondsSince(started)} s.`);
  if (jobs.length > 1) console.log(`The cores were idle for ${Math.round((idleMs() - idleAtStart) / 1000)} s in all.`);
  if (failed.length > 0) console.log(`Failed: ${failed.join(', ')}`);
  return failed.length === 0;
}
