// A plan goes in, and one tested change comes out.

import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { failure, range } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';
import { outcomes, repairing, resolving, sentFor, step } from '../support/plans.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';
import { useRunCounter } from '../support/run-counter.mjs';

const host = useHost();
const counters = useRunCounter();
const plan = (cwd, steps, more) => host.rpc('dsh.tasks.plan', { cwd, steps, ...more });
const call = (name, { taskId }, more) => host.rpc(`dsh.tasks.${name}`, { taskId, ...more });
const awaiting = async (directory) =>
  (await host.rpc('dsh.tasks.list', { review: true, directory })).items.map(({ taskId }) => taskId);

describe('plans', { concurrency: 3 }, () => {
  test('each step starts from those before it, and the result is one change that is checked once', async () => {
    const [cwd, runs] = [makeRepository({ a: 'a\n', '.gitignore': 'node_modules\n*.pdf\n' }), counters.begin()];
    writeFiles(cwd, { draft: 'uncommitted\n', 'node_modules/x': '' });
    const before = readFiles(cwd);
    const steps = [
      step('docs', 'cat left right > docs', { after: ['left', 'right'] }),
      step('helper', 'cp draft helper; (umask 077; echo k > key)'),
      step('left', 'sed s/^/L/ helper > left; echo x > report.pdf', { after: ['helper'] }),
      step('right', 'test ! -e left && sed s/^/R/ helper > right', { after: ['helper'] }),
      step('idle', 'true'),
    ];
    const done = await plan(cwd, steps, { check: `${runs}`, noProof: true, idempotencyKey: 'diamond' });
    assert.deepEqual([done.status, done.check.verdict, runs.count], ['completed', 'passed', 2]);
    assert.deepEqual(Object.entries(outcomes(done)), [
      ...['helper', 'left', 'right', 'docs'].map((id) => [id, 'merged']),
      ['idle', 'unchanged'],
    ]);
    assert.match(done.text, /^helper merged: did helper$/m);
    assert.match(sentFor(host, 'did docs'), /## left\\ndid left.*## right\\ndid right/);
    assert.equal(done.usage.totalTokens, 10 * 127);
    assert.equal((await host.rpc('dsh.tasks.list', { directory: cwd })).items.length, 1);
    assert.deepEqual(await awaiting(cwd), [done.taskId]);
    assert.deepEqual(readFiles(cwd), before);

    const [helper, left] = await Promise.all(done.steps.map((each) => call('get', each)));
    assert.deepEqual([helper.partOf, existsSync(helper.checkout.path)], [done.taskId, false]);
    assert.deepEqual(done.checkout.ignored, [join(left.checkout.path, 'report.pdf')]);
    assert.deepEqual([done.checkout.ignored[0], join(left.checkout.path, 'node_modules')].map(existsSync), [
      true,
      false,
    ]);

    assert.equal((await call('apply', done)).check.verdict, 'passed');
    assert.deepEqual([readFiles(cwd).docs, runs.count], ['Luncommitted\nRuncommitted\n', 2]);
    assert.equal(statSync(join(cwd, 'key')).mode & 0o777, 0o600);
    assert.deepEqual(await awaiting(cwd), []);
    await call('undo', done);
    assert.deepEqual(readFiles(cwd), before);
    const again = await plan(cwd, steps, { check: `${runs}`, noProof: true, idempotencyKey: 'diamond' });
    assert.deepEqual([again.taskId, again.replayed, host.executions('say:did idle')], [done.taskId, true, 1]);
  });

  test('a bad plan is refused before anything runs, with the step and the cause', async () => {
    const [cwd, good] = [makeRepository(), step('good', 'true # never')];
    for (const [bad, message] of [
      [[step('a', '', { after: ['b'] }), step('b', '', { after: ['a'] })], /"a".*a after b after a/],
      [[step('a', '', { after: ['c'] })], /"a": it comes after "c"/],
      [[good], /"good": another step has the same id/],
      [[step('a', '', { dependsOn: ['good'] })], /"a": a step has no "dependsOn"/],
      [[step('a', '', { model: 'none' })], /"a": unknown model/],
      [[step('a', '', { attempts: 2 })], /"a".*need a `check`/],
      [[{ id: 'a', text: ' ' }], /"a": it has no `text`/],
      [[{ taskId: 'rpc-none' }], /"2": no task has this id/],
      [range(200).map((n) => step(`${n}`, '')), /at most 200 steps/],
    ]) {
      assert.match((await failure(plan(cwd, [good, ...bad]))).message, message);
    }
    const ruledOut = await plan(cwd, [good], { check: 'no-such-program' });
    assert.deepEqual([ruledOut.reason.kind, outcomes(ruledOut)], ['check-failed', { good: 'skipped' }]);
    assert.equal(host.executions('# never'), 0);
  });

  test('a step that fails or hangs costs only itself and what comes after it', async () => {
    const [cwd, gate] = [makeRepository(), host.model.gate()];
    const done = await plan(cwd, [
      { id: 'fails', text: `${bash('touch half')} fail:400` },
      { id: 'hangs', text: `${gate} say:x`, maxDurationMs: 6000 },
      step('later', 'touch later', { after: ['fails'] }),
      step('fine', 'touch fine'),
    ]);
    gate.open();
    assert.deepEqual([done.status, done.reason.kind], ['error', 'incomplete']);
    const { hangs, ...rest } = outcomes(done);
    assert.deepEqual(rest, { fails: 'failed', later: 'skipped', fine: 'merged' });
    assert.match(hangs, /failed|skipped/);
    assert.deepEqual(await awaiting(cwd), [done.taskId]);
    await call('apply', done);
    assert.deepEqual(Object.keys(readFiles(cwd)).sort(), ['README.md', 'fine']);
    assert.deepEqual(await awaiting(cwd), [done.steps[0].taskId]);
    await call('discard', done);
    assert.deepEqual(await awaiting(cwd), []);
  });

  test('additions are joined, an agent resolves a real conflict once, and markers leave a step out', async () => {
    const cwd = makeRepository({ log: 'top\n', colour: 'grey\n', size: 'small\n' });
    host.model.when(resolving('- colour'), bash('echo purple > colour'));
    host.model.when(resolving('- size'), 'say:I have resolved it.');
    const steps = [
      step('red', 'echo red >> log; echo red > colour'),
      step('big', 'echo big > size'),
      step('blue', 'echo blue >> log; echo blue > colour'),
      step('shade', 'sed -i s/purple/violet/ colour', { after: ['red', 'blue'] }),
      step('huge', 'echo huge > size; touch huge'),
    ];
    const done = await plan(cwd, steps, { check: 'true', noProof: true });
    assert.deepEqual(Object.values(outcomes(done)), ['merged', 'merged', 'merged', 'merged', 'left-out']);
    assert.match(done.text, /huge left-out: it collides .* in size, .*left conflict markers/);
    assert.deepEqual([done.joined, host.executions('echo purple >')], [['log'], 1]);
    assert.match(sentFor(host, 'echo purple >'), /earlier steps were for.*did red.*later step was for.*did blue/);
    await call('apply', done);
    assert.deepEqual(readFiles(cwd), { log: 'top\nred\nblue\n', colour: 'violet\n', size: 'big\n' });
  });

  test('a lockfile is made again', async () => {
    const manifest = (name) => JSON.stringify({ name, version: '1.0.0' });
    const root = '{\n  "name": "app",\n  "dependencies": {\n    "z": "file:z"\n  }\n}\n';
    const packages = Object.fromEntries(['a', 'b', 'z'].map((name) => [`${name}/package.json`, manifest(name)]));
    const cwd = makeRepository({ 'package.json': root, 'package-lock.json': '{}\n', ...packages });
    const add = (name) => step(name, `npm install --package-lock-only --offline --no-audit ./${name}`);
    const done = await plan(cwd, [add('a'), add('b')], { check: 'true', noProof: true });
    assert.equal(done.status, 'completed', done.text);
    await call('apply', done);
    const { dependencies } = JSON.parse(readFiles(cwd)['package-lock.json']).packages[''];
    assert.deepEqual(Object.keys(dependencies), ['a', 'b', 'z']);
  });

  test('a merged result that fails is repaired', async () => {
    const cwd = makeRepository();
    host.model.when(repairing('did tea'), `say:not yet endturn ${bash('touch peace')}`);
    const check = 'test ! -e tea -o ! -e coffee -o -e peace';
    const done = await plan(cwd, [step('tea', 'touch tea'), step('coffee', 'touch coffee')], { check });
    assert.deepEqual([done.status, done.check.verdict, done.check.rounds], ['completed', 'passed', 2]);
    assert.deepEqual(await awaiting(cwd), [done.taskId]);
    assert.equal((await call('apply', done)).files.length, 3);
  });

  test('halving leaves the step at fault out, with what came after it, unless the base fails too', async () => {
    const steps = ['a', 'b', 'c', 'd'].map((id) => step(id, `touch ${id}`, id === 'd' && { after: ['b'] }));
    const done = await plan(makeRepository(), steps, { check: 'test ! -e a -o ! -e b', checkRounds: 0 });
    assert.deepEqual(outcomes(done), { a: 'merged', b: 'left-out', c: 'merged', d: 'left-out' });
    assert.deepEqual([done.check.verdict, done.changes.map(({ path }) => path)], ['passed', ['a', 'c']]);

    const red = await plan(makeRepository(), steps.slice(0, 2), { check: 'test -e never', checkRounds: 0 });
    assert.deepEqual([red.reason.kind, outcomes(red)], ['check-failed', { a: 'merged', b: 'merged' }]);
    assert.equal((await failure(call('apply', red))).data.kind, 'check/failed');
    const mended = await host.ask(bash('touch never'), { from: red.taskId });
    assert.deepEqual([mended.check.verdict, mended.checkout.unapplied.files], ['passed', 3]);
  });

  test('the budget is for all the steps together, and a refused key starts no more', async () => {
    const steps = range(4).map((n) => step(`s${n}`, `touch ${n}`));
    const spent = await plan(makeRepository(), steps, { maxTokens: 400, jobs: 1, check: 'true' });
    assert.deepEqual([spent.status, spent.reason], ['aborted', { kind: 'budget', maxTokens: 400 }]);
    assert.deepEqual([outcomes(spent).s0, outcomes(spent).s2, spent.check.verdict], ['merged', 'skipped', 'passed']);
    assert.equal(spent.usage.totalTokens, 4 * 127);
    const refused = await plan(makeRepository(), [{ id: 'first', text: 'fail:402' }, ...steps], { jobs: 1 });
    assert.deepEqual(Object.values(outcomes(refused)), ['failed', 'skipped', 'skipped', 'skipped', 'skipped']);
  });

  test("the user's edits meanwhile reach no step, and a collision with them is rebased", async () => {
    const [cwd, gate] = [makeRepository({ a: 'old\n' }), host.model.gate()];
    const steps = [
      { id: 'first', text: `${gate} say:x` },
      step('second', 'cp a b; echo plan > a', { after: ['first'] }),
    ];
    const started = await plan(cwd, steps, { wait: false });
    await gate.reached;
    writeFiles(cwd, { a: 'mine\n' });
    assert.equal((await failure(call('apply', started))).data.kind, 'checkout/in-use');
    gate.open();
    await call('wait', started);
    host.model.when(/^The user has changed their files/, bash('echo both > a'));
    await call('apply', await call('rebase', started));
    assert.deepEqual(readFiles(cwd), { a: 'both\n', b: 'old\n' });
    assert.deepEqual(await awaiting(cwd), []);
  });

  test('ended tasks are merged with their checks, and count as applied with the plan', async () => {
    const cwd = makeRepository({ a: 'old\n' });
    const ask = (script, more) => host.ask(bash(script), { cwd, isolate: true, noProof: true, ...more });
    const [one, other] = await Promise.all([ask('echo one > a', { check: 'true' }), ask('touch b', { check: 'true' })]);
    const child = await ask('echo two > a', { from: one.taskId, cwd: undefined });
    const steps = [one, other, child].map(({ taskId }) => ({ taskId }));
    const done = await plan(undefined, steps);
    assert.deepEqual([done.status, done.check.command], ['completed', 'true']);
    await call('apply', done);
    assert.deepEqual([readFiles(cwd), await awaiting(cwd)], [{ a: 'two\n', b: '' }, []]);
  });

  test('merging is no way round a collision with the user, another branch, another check or a parent', async () => {
    const cwd = makeRepository({ a: 'old\n', 'sub/x': '' });
    const ask = (script, more) => host.ask(bash(script), { cwd, isolate: true, noProof: true, ...more });
    const merge = (tasks, more) =>
      plan(
        cwd,
        tasks.map(({ taskId }) => ({ taskId })),
        more,
      );
    const [parent, elsewhere, removal] = await Promise.all([
      ask('touch parent', { check: 'true' }),
      ask('touch y', { check: 'true', cwd: join(cwd, 'sub') }),
      ask('rm a'),
    ]);
    assert.match((await failure(merge([parent, elsewhere]))).message, /different checks/);
    writeFiles(cwd, { a: 'mine\n' });
    assert.match((await failure(merge([parent, removal]))).message, /step "2": your changes .* collide in a;/);
    const children = await Promise.all(['bad', 'good'].map((name) => ask(`touch ${name}`, { from: parent.taskId })));
    const done = await merge(children, { check: 'test ! -e bad', checkRounds: 0 });
    await call('apply', done);
    assert.equal((await call('get', parent)).checkout.state === 'applied', existsSync(join(cwd, 'parent')));
    git(cwd, ['switch', '--quiet', '--create', 'other']);
    assert.match((await failure(merge([parent]))).message, /another branch/);
  });

  test("the plan's own agents may not drop a step, nor touch what one protects", async () => {
    host.model.when(repairing('did dropped'), bash('rm dropped'));
    host.model.when(repairing('did guarded'), bash('echo true > t.sh'));
    host.model.when(resolving('- x.bin'), 'say:I cannot merge these.');
    const files = { 't.sh': 'test ! -e dropped -a ! -e guarded\n' };
    const run = (steps) => plan(makeRepository(files), steps, { check: 'sh t.sh', checkRounds: 1, noProof: true });
    const plans = await Promise.all([
      run([step('kept', 'touch kept'), step('dropped', 'touch dropped')]),
      run([step('kept', 'touch kept'), step('guarded', 'touch guarded', { protect: ['t.sh'] })]),
      run([step('kept', "printf '\\0a' > x.bin"), step('binary', "printf '\\0b' > x.bin")]),
    ]);
    for (const done of plans) assert.deepEqual(Object.values(outcomes(done)), ['merged', 'left-out']);
  });

  test('a step that is left out has what the check printed with it', async () => {
    const steps = ['bad-1', 'good', 'bad-2'].map((id) => step(id, `touch ${id}`));
    const check = 'for it in bad-*; do test ! -e $it || { echo "Error: found $it"; exit 1; }; done';
    const done = await plan(makeRepository(), steps, { check, checkRounds: 0, noProof: true });
    assert.deepEqual(
      done.steps.map(({ why }) => why?.split('before it: ')[1]),
      ['Error: found bad-1', undefined, 'Error: found bad-2'],
    );
  });

  test('a step that fails until the next one completes it is not blamed', async () => {
    const steps = [step('api', 'touch api'), step('uses', 'touch uses', { after: ['api'] }), step('bad', 'touch bad')];
    const check = 'test ! -e bad && test ! -e api -o -e uses';
    const done = await plan(makeRepository(), steps, { check, checkRounds: 0, noProof: true });
    assert.deepEqual(outcomes(done), { api: 'merged', uses: 'merged', bad: 'left-out' });
  });

  test('a cancel stops the steps, and keeps what was done', async () => {
    const gate = host.model.gate();
    const steps = [step('done', 'touch done'), { id: 'held', text: `${gate} say:x` }, step('never', 'touch never')];
    const started = await plan(makeRepository(), steps, { wait: false, jobs: 1 });
    await gate.reached;
    await call('cancel', started);
    const ended = await call('wait', started);
    assert.deepEqual([ended.status, ended.reason.kind], ['aborted', 'cancelled']);
    assert.deepEqual(outcomes(ended), { done: 'merged', held: 'failed', never: 'skipped' });
    assert.equal((await call('apply', ended)).files.length, 1);
  });
});

test('after a reload or a crash it goes on, and runs no step twice', async () => {
  const [cwd, first, second] = [makeRepository(), host.model.gate(), host.model.gate()];
  const steps = [
    { id: 'reloaded', text: `${first} ${bash('touch reloaded')}` },
    { id: 'killed', text: `${second} say:killed` },
    step('last', 'cp reloaded last', { after: ['reloaded'] }),
  ];
  const started = await plan(cwd, steps, { wait: false, jobs: 1, check: 'true' });
  await first.reached;
  await host.toggle();
  first.open();
  await second.reached;
  await until(async () => (await call('get', started)).steps[1].taskId);
  await host.restart('SIGKILL');
  const ended = await call('wait', started);
  assert.deepEqual(outcomes(ended), { reloaded: 'merged', killed: 'failed', last: 'merged' });
  assert.deepEqual(
    ['touch reloaded', 'say:killed', 'did last'].map((marker) => host.executions(marker)),
    [1, 1, 1],
  );
  assert.equal((await call('apply', ended)).check.verdict, 'passed');
});
