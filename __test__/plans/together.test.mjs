// Several tasks applied as one merge, attempts, and a second opinion.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { describe, test } from 'node:test';
import { failure, range } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';
import { opinion, reviewing, sentFor, step } from '../support/plans.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counters = useRunCounter();
const ask = (cwd, script, more) => host.ask(bash(script), { cwd, isolate: true, noProof: true, ...more });
const call = (name, { taskId }, more) => host.rpc(`dsh.tasks.${name}`, { taskId, ...more });
const idsOf = (tasks) => tasks.map(({ taskId }) => taskId);
const applyAll = (tasks, more) => host.rpc('dsh.tasks.apply', { taskIds: idsOf(tasks), ...more });
const awaiting = async (directory) => idsOf((await host.rpc('dsh.tasks.list', { review: true, directory })).items);

describe('applying several', { concurrency: 3 }, () => {
  test('one at fault among 16 is found in at most 8 runs, and the rest are applied', async () => {
    const [cwd, runs] = [makeRepository(), counters.begin()];
    const tasks = await Promise.all(range(16).map((n) => ask(cwd, `touch f${n}`)));
    const { items } = await applyAll(tasks, { checkWith: `${runs} && test ! -e f2 -o ! -e f11` });
    const verdicts = items.map(({ check, error }) => check?.verdict ?? error.data.kind);
    assert.deepEqual(
      verdicts,
      range(16).map((n) => (n === 11 ? 'check/failed' : 'passed')),
    );
    assert.ok(runs.count <= 8, `${runs.count} runs`);
    assert.deepEqual(await awaiting(cwd), [tasks[11].taskId]);
  });

  test("a later task may not break an earlier one's check", async () => {
    const cwd = makeRepository();
    const tasks = await Promise.all([
      ask(cwd, 'touch a', { check: 'test ! -e b' }),
      ask(cwd, 'touch b', { check: 'true' }),
    ]);
    const { items } = await applyAll(tasks);
    assert.deepEqual([items[0].check.verdict, items[1].error.data.kind], ['passed', 'check/failed']);
  });

  test("a check that the user's files break refuses only its own task", async () => {
    const cwd = makeRepository({ setting: 'ok\n' });
    const tasks = await Promise.all([ask(cwd, 'touch a', { check: 'grep ok setting' }), ask(cwd, 'touch b')]);
    writeFiles(cwd, { setting: 'off\n' });
    const { items } = await applyAll(tasks);
    assert.deepEqual([items[0].error.data.kind, items[1].files.length], ['check/failed', 1]);
  });

  test('additions at one place are joined only under a check or merge=union, and each can be undone', async () => {
    const cwd = makeRepository({ log: 'top\n' });
    const tasks = await Promise.all(['one', 'two', 'three'].map((line) => ask(cwd, `echo ${line} >> log`)));
    const unchecked = await applyAll(tasks.slice(0, 2));
    assert.equal(unchecked.items[1].error.data.kind, 'checkout/conflict');
    await call('undo', tasks[0]);
    assert.deepEqual((await applyAll(tasks.slice(0, 2), { checkWith: 'true' })).joined, ['log']);
    writeFiles(cwd, { '.gitattributes': 'log merge=union\n' });
    await call('apply', tasks[2]);
    assert.equal(readFiles(cwd).log, 'top\none\ntwo\nthree\n');
    await call('undo', tasks[1]);
    assert.equal(readFiles(cwd).log, 'top\none\nthree\n');
  });

  test('what `exclude` leaves is checked, and a diff can be narrowed or folded', async () => {
    const cwd = makeRepository();
    const script =
      'mkdir dist; echo x > dist/out.js; head -c 9000 /dev/zero > app.bin; seq 900 > yarn.lock; echo y > src';
    const task = await ask(cwd, script, { check: 'test -e src' });
    const { patch } = await call('diff', task, { fold: true });
    assert.match(
      patch,
      /^\+y\n\[binary, not shown: app\.bin.*\n\[generated, .*\n\[lockfile, not shown: yarn\.lock \(\+900/m,
    );
    assert.match((await call('diff', task, { fold: true, paths: ['yarn.lock'] })).patch, /^\+900$/m);
    assert.match((await failure(call('diff', task, { paths: ['nope'] }))).message, /matches no changed file/);
    assert.match((await failure(call('apply', task, { exclude: ['dsit/'] }))).message, /matches no changed file/);
    assert.equal((await failure(call('apply', task, { exclude: ['src'] }))).data.kind, 'check/failed');
    const applied = await call('apply', task, { exclude: ['dist/', '*.bin'] });
    assert.deepEqual([applied.excluded, applied.check.verdict], [['app.bin', 'dist/out.js'], 'passed']);
    assert.deepEqual(Object.keys(readFiles(cwd)).sort(), ['README.md', 'src', 'yarn.lock']);
  });
});

describe('attempts', { concurrency: 3 }, () => {
  const adding = (marker) => `echo x >> count # ${marker}`;
  const twice = { check: 'test $(wc -l < count) = 2 || { echo not-two-yet; exit 1; }', checkRounds: 0 };

  test('a new session takes over the files and the failure, and it stays one task', async () => {
    const cwd = makeRepository({ count: '' });
    const done = await ask(cwd, adding('again'), { ...twice, attempts: 3, retryModel: 'deepseek-v4-pro' });
    assert.deepEqual([done.status, done.check.verdict, done.usage.totalTokens], ['completed', 'passed', 4 * 127]);
    assert.deepEqual(
      done.attempts.map(({ status }) => status),
      ['error', 'completed'],
    );
    assert.equal(done.sessionId, done.attempts[1].sessionId);
    const [, second] = host.requests.filter(({ prompt, step }) => step === 0 && prompt.includes('# again'));
    assert.equal(second.body.model, 'deepseek-v4-pro');
    assert.match(JSON.stringify(second.body.messages), /Another agent has tried.*not-two-yet/);
    assert.deepEqual(await awaiting(cwd), [done.taskId]);
    await call('apply', done);
    assert.deepEqual([readFiles(cwd).count, await awaiting(cwd)], ['x\nx\n', []]);
  });

  test('they share one budget, and a step may have its own', async () => {
    const spent = await ask(makeRepository(), 'date +%N > x', {
      check: 'false',
      checkRounds: 0,
      attempts: 5,
      maxTokens: 300,
    });
    assert.deepEqual([spent.reason.kind, spent.attempts.length], ['budget', 2]);
    const steps = [
      step('first', 'touch count'),
      step('second', adding('step'), { ...twice, attempts: 2, after: ['first'] }),
    ];
    const plan = await host.rpc('dsh.tasks.plan', { cwd: makeRepository(), steps });
    assert.deepEqual([plan.status, plan.changes], ['completed', [{ path: 'count', added: 2, deleted: 0 }]]);
  });

  test('what could not be kept is refused', async () => {
    for (const [params, message] of [
      [{ attempts: 2 }, /pass `check`/],
      [{ attempts: 6, check: 'true' }, /from 1 to 5/],
      [{ attempts: 2, check: 'true', isolate: false }, /pass `isolate: true`/],
      [{ attempts: 2, check: 'true', retryModel: 'none' }, /unknown model/],
      [{ retryEffort: 'high' }, /pass `attempts: 2`/],
    ]) {
      assert.match((await failure(ask(makeRepository(), 'true', params))).message, message);
    }
  });
});

describe('a review', { concurrency: 3 }, () => {
  test('has the prompt, the diff and the evidence, edits nothing, and goes stale with the change', async () => {
    const cwd = makeRepository();
    host.model.when(reviewing('# tidy'), `${bash('test -e made && echo spoilt > made')} ${opinion({ met: ['made'] })}`);
    const done = await ask(cwd, 'echo right > made # tidy', { check: 'true', review: true });
    assert.deepEqual([done.status, done.review.approved, done.usage.totalTokens], ['completed', true, 4 * 127]);
    assert.match(sentFor(host, 'echo spoilt'), /# The request.*# tidy.*`true`: check passed.*\+right/);
    assert.match((await call('diff', done)).patch, /^\+right$/m);
    assert.deepEqual(await awaiting(cwd), [done.taskId]);
    const reviewer = await call('get', done.review);
    assert.deepEqual([reviewer.commands[0].exitCode, reviewer.checkout], [0, undefined]);
    assert.match((await failure(call('apply', reviewer))).message, /is a review/);
    await until(() => !existsSync(reviewer.directory));
    writeFiles(done.checkout.path, { made: 'edited\n' });
    await call('diff', done);
    assert.equal((await call('get', done)).review.stale, true);
  });

  test('afterwards, a place that does not exist is sent back, and an unmet requirement is no approval', async () => {
    const task = await ask(makeRepository(), 'echo half > made # half');
    const finding = (line) => ({ path: 'made', line, text: 'only half' });
    const answer = (line) => opinion({ met: ['made'], unmet: ['the rest'], findings: [finding(line)] });
    host.model.when(reviewing('# half'), `${answer(7)} endturn ${answer(1)}`);
    const { code, stdout } = await host.cli(['review', task.taskId.slice(4, 12)]);
    assert.equal(code, 1);
    assert.match(
      stdout,
      /^review \(a model's opinion\): rejected; 1 of 2.*not met: the rest\n {2}made:1: only half\n$/s,
    );
    assert.ok(host.requests.some(({ body }) => JSON.stringify(body.messages).includes('made has 1 lines')));
    const { stderr } = await host.cli(['tasks', 'get', task.taskId]);
    assert.match(stderr, /then discard it, or go on with.*rejected/s);
  });

  test('one that fails, is cut or gives nonsense leaves the change and its verdict, and says so', async () => {
    const scripts = {
      fails: 'fail:400',
      cut: 'say:{"requirements": maxtokens',
      nonsense: 'say:Fine. endturn say:Really.',
    };
    for (const [name, script] of Object.entries(scripts)) {
      host.model.when(reviewing(`# ${name}`), script);
      const done = await ask(makeRepository(), `touch made # ${name}`, { check: 'true', review: true });
      assert.deepEqual([done.status, done.check.verdict, done.review.approved], ['completed', 'passed', undefined]);
      assert.match(done.review.problem, /^the reviewer gave no opinion\. \w/);
      assert.equal((await call('apply', done)).files.length, 1);
    }
  });

  test("a large change is read from the copy, and a plan's reviewer has every step's prompt", async () => {
    host.model.when(
      reviewing('did large'),
      `${bash('grep -qx +30000 .git/change.diff')} ${opinion({ met: ['large'] })}`,
    );
    const steps = [step('large', 'seq 30000 > large'), step('small', 'touch small')];
    const { review } = await host.rpc('dsh.tasks.plan', { cwd: makeRepository(), steps, review: true });
    assert.deepEqual([review.approved, (await call('get', review)).commands[0].exitCode], [true, 0]);
    assert.match(sentFor(host, 'change.diff'), /Step large:.*Step small:.*too large for this message/);
  });
});
