// A model that hands one job over, and then does only what it is shown to do. It counts what that costs it.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { texts } from '../mcp.mjs';
import { JOBS } from './jobs.mjs';
import { unitsProject } from './project.mjs';

const TASK_ID = /rpc-[\da-f-]{36}/;
const MOST_CALLS = 8;
const bytesOf = (text) => Buffer.byteLength(text);
const besidesTheDiffs = (results) => results.reduce((sum, { besidesTheDiff }) => sum + besidesTheDiff, 0);
const asALine = (text) => new RegExp(`^${text.replace(/[^\w\s]/g, '\\$&')}$`, 'm');

/** The fields of a result that is shown as JSON. Codex puts words of its own around that. */
function fieldsIn(shown) {
  try {
    return JSON.parse(shown.match(/\{"title".*\}/s)[0]);
  } catch {
    return undefined;
  }
}

/** The diff in what is shown, as it is spelt there. */
function diffIn(shown) {
  const fields = fieldsIn(shown);
  if (fields) return fields.diff ? JSON.stringify(fields.diff) : '';
  return shown.match(/^diff --git.*/ms)?.[0] ?? '';
}

/** The call that the words of `shown` lead to, or nothing if they say that the job is done. */
function nextCall(shown, task_id) {
  const { next_call, advice = shown } = fieldsIn(shown) ?? {};
  const strays = advice.match(/name them in its exclude: (.*?)\.(?: |$)/)?.[1].split(', ');
  if (next_call) return [next_call.tool, next_call.arguments];
  if (/Applied to \d+|are discarded/.test(advice)) return undefined;
  if (/rebase: true/.test(advice)) return ['dsh_apply', { task_id, rebase: true }];
  if (/dsh_apply would refuse/.test(advice)) return ['dsh_apply', { task_id, discard: true }];
  assert.match(advice, /call dsh_apply/, 'the result does not say what to do next');
  return ['dsh_apply', { task_id, exclude: strays }];
}

/** Yields each tool call, and is given the text that the model is shown for it. */
export async function* handOver(host, { ask, scripts, helpers = [], files, usersEdit }) {
  for (const [prompt, script] of Object.entries(scripts)) host.model.when(asALine(prompt), script);
  for (const [pattern, script] of helpers) host.model.when(pattern, script);
  const cwd = unitsProject(files);
  const tally = { cwd, calls: 0, sent: 0, read: 0, diffs: [], results: [] };
  let taskId;
  for (let call = ['dsh_ask', { cwd, ...ask }]; call; ) {
    const [shown] = yield [call];
    if (tally.calls === 0 && usersEdit) execFileSync('sh', ['-c', usersEdit], { cwd });
    tally.calls += 1;
    tally.sent += bytesOf(JSON.stringify(call));
    tally.read += bytesOf(shown);
    tally.diffs.push(diffIn(shown));
    tally.results.push({ shown, besidesTheDiff: bytesOf(shown) - bytesOf(diffIn(shown)) });
    taskId = fieldsIn(shown)?.task_id ?? shown.match(TASK_ID)?.[0] ?? taskId;
    call = nextCall(shown, taskId);
    assert.ok(tally.calls < MOST_CALLS, shown);
  }
  return tally;
}

/** A plan takes the ask and the apply, and at most 4 KB besides its diff, which comes with its result. */
export async function* handOverAPlan(host, job) {
  const { calls, results, diffs } = yield* handOver(host, job);
  assert.ok(calls === 2 && besidesTheDiffs(results) <= 4000 && diffs[0] !== '', JSON.stringify(results));
  assert.match(results[1].shown, /Applied to .*check passed/);
  return { calls, results };
}

/** For the real clients. With SHOW=1 it prints all that their models are shown. */
export async function* everyJob(host) {
  for (const [name, job] of Object.entries(JOBS)) {
    const { calls, results } = yield* job.ask.steps ? handOverAPlan(host, job) : handOver(host, job);
    console.log(`${name}: ${calls} calls, and ${besidesTheDiffs(results)} bytes besides the diff.`);
    if (process.env.SHOW) console.log(results.map(({ shown }) => `${shown}\n`).join('\n'));
  }
}

/** Runs such a script with an SDK client, and shows it what Claude Code and Codex show their models. */
export async function play(mcp, script) {
  let step = await script.next();
  while (!step.done) {
    const result = await mcp.call(...step.value[0], { timeout: 600_000 });
    const fields = !result.isError && result.structuredContent;
    step = await script.next([fields ? JSON.stringify(fields) : texts(result)[0]]);
  }
  return step.value;
}
