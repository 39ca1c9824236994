// What jobs cost a caller over MCP, and plans on the command line.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { savedForms } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';
import { handOver, handOverAPlan, play } from '../support/jobs/caller.mjs';
import { JOBS } from '../support/jobs/jobs.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';
import { opinion, reviewing, step } from '../support/plans.mjs';
import { makeRepository, readFiles } from '../support/repositories.mjs';
import { onTerminal } from '../support/terminal.mjs';

const host = useHost();
let mcp;
before(async () => {
  mcp = await connect(transports.stdio(host, { args: ['--wait-ms', '300000'] }));
});
after(() => mcp.close());
const textOf = async (name, args) => texts(await mcp.call(name, args))[0];

describe('over MCP', { concurrency: 3 }, () => {
  for (const [name, job] of Object.entries(JOBS)) {
    test(`${name} takes few calls and few bytes`, async () => {
      if (job.ask.steps) return play(mcp, handOverAPlan(host, job));
      const { cwd, calls, results, diffs } = await play(mcp, handOver(host, job));
      const [{ shown, besidesTheDiff }] = results;
      const hasFailed = shown.startsWith('Status: error');
      assert.equal(calls, job.usersEdit ? 4 : 2);
      assert.ok(besidesTheDiff < (hasFailed ? 2000 : 1000), `${besidesTheDiff} bytes: ${shown}`);
      assert.ok(diffs.filter((diff) => diff.includes('minus.test.js')).length <= 1);
      const added = Object.keys(readFiles(cwd)).filter((path) => /minus|dist/.test(path));
      assert.equal(added.length, hasFailed ? 0 : 1);
    });
  }

  test('a rejected change is not advised, and the start of an id will do', async () => {
    const prompt = bash('echo half > made # rejected');
    const { task_id } = (await mcp.call('dsh_ask', { prompt, cwd: makeRepository(), isolate: true })).structuredContent;
    host.model.when(reviewing('# rejected'), opinion({ approved: false, unmet: ['the other half'] }));
    const short = task_id.slice(4, 12);
    for (const text of [await textOf('dsh_ask', { review_of: short }), await textOf('dsh_wait', { task_id: short })]) {
      assert.match(text, /a model's opinion\): rejected.*task_id rpc-.*not met: the other half/s);
      assert.doesNotMatch(text, /call dsh_apply|diff --git/);
    }
    assert.match(await textOf('dsh_diff', { task_id: short, stat: true }), /^made \(\+1 -0\)\n/);
  });

  test("a model's loose steps are read, and a failure that tasks share is shown once", async () => {
    const cwd = makeRepository();
    const steps = JSON.stringify([
      { id: 0, prompt: bash('touch a') },
      { id: 1, after: 0, prompt: bash('cp a b'), max_tokens: 0 },
    ]);
    assert.match(await textOf('dsh_ask', { cwd, steps }), /0 merged: ok\n1 merged: ok/);
    const tasks = ['a', 'b'].map((name) => ({ prompt: bash(`touch ${name}`) }));
    const text = await textOf('dsh_ask', { cwd, tasks, isolate: true, check: 'seq 77 78; false', check_rounds: 0 });
    assert.deepEqual([text.match(/^77$/gm).length, text.match(/The same as for rpc-/g).length], [1, 1]);
  });

  test("DSH's retries of a failing model are shown", async () => {
    const { taskId } = await host.ask('fail:500', { wait: false });
    const { activity } = await until(async () => {
      const task = await host.rpc('dsh.tasks.get', { taskId });
      return task.activity && task;
    });
    assert.match(activity, /^the model failed \(SERVER\); retry \d of 5$/);
    await host.rpc('dsh.tasks.cancel', { taskId });
  });
});

describe('on the command line', { concurrency: 3 }, () => {
  function fileOf(content) {
    const path = join(host.dir(), 'steps.jsonl');
    writeFileSync(path, content);
    return path;
  }
  const linesOf = (steps) => steps.map((each) => JSON.stringify(each)).join('\n');

  test('--dry-run prints the order, however the file was saved', async () => {
    const text = linesOf([
      { id: '文档', after: [1], text: '写文档' },
      { id: 1, prompt: 'Add it' },
    ]);
    const cwd = makeRepository();
    for (const saved of Object.values(savedForms(`${text}\n`))) {
      const { stdout, stderr } = await host.cli(['plan', fileOf(saved), '--dry-run'], { cwd });
      assert.equal(stdout, '1: Add it\n文档 (after 1): 写文档\n', stderr);
    }
    assert.deepEqual((await host.rpc('dsh.tasks.list', { directory: cwd })).items, []);
    assert.match((await host.cli(['plan', fileOf('{"text":"a"}\nb'), '--dry-run'], { cwd })).stderr, /line 2: /);
  });

  test('a terminal has a live line for each step, and then the next command', async () => {
    const [cwd, gate] = [makeRepository(), host.model.gate()];
    const steps = [
      { id: 'first', title: 'Held', text: `${gate} say:x` },
      step('second', 'touch b', { after: ['first'] }),
    ];
    const running = onTerminal(host, ['plan', fileOf(linesOf(steps)), '--check', 'test -e b'], { cwd });
    await until(() => /first +running +Held.*second +waiting/s.test(running.out.stdout));
    gate.open();
    const shown = (await running.lines).join('\n');
    assert.match(shown, /second merged: did second.*dsh-rpc tasks apply \w{8}\ncheck passed \(failed before\)/s);
  });

  test('`tasks merge` makes one change of several, and a lost step is exit code 1', async () => {
    const cwd = makeRepository();
    const tasks = await Promise.all(['a', 'b'].map((name) => host.ask(bash(`touch ${name}`), { cwd, isolate: true })));
    const ids = tasks.map(({ taskId }) => taskId.slice(4, 12));
    const { code, stdout } = await host.cli([
      'tasks',
      'merge',
      ...ids,
      '--check',
      'test ! -e b',
      '--check-rounds',
      '0',
    ]);
    assert.deepEqual([code, stdout.match(/merged(?=:)|left-out/g)], [1, ['merged', 'left-out']]);
  });
});
