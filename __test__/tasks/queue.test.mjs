// The cap on running tasks, durable tasks, and batches.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { GBK, getTask, openLedger, range, savedForms, seededRandom, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';
import { onTerminal } from '../support/terminal.mjs';

const host = useHost({ config: { maxRunning: 3 } });
const fill = () => Promise.all(range(3).map(() => startHeld(host, 'say:held')));
const queue = (text, params) => host.ask(text, { wait: false, ...params });
const linesOf = (stdout) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

function file(contents) {
  const path = join(host.dir(), 'list.txt');
  writeFileSync(path, contents);
  return path;
}

test('30 tasks never have more than three with the host, and start in order', async () => {
  const [gates, tasks] = [range(30).map(() => host.model.gate()), []];
  for (const gate of gates) tasks.push(await queue(`${gate} say:capped`));
  assert.deepEqual(
    tasks.slice(3).map(({ status, queuePosition }) => `${status} ${queuePosition}`),
    range(27).map((n) => `queued ${n + 1}`),
  );
  for (const [n, gate] of gates.entries()) {
    await Promise.all(gates.slice(n, n + 3).map(({ reached }) => reached));
    assert.equal(host.executions('say:capped'), Math.min(30, n + 3));
    gate.open();
  }
  for (const { taskId } of tasks) assert.equal((await waitTask(host, taskId)).text, 'capped');
});

test('a client does not wait behind all of another, and a queued task can be cancelled', async () => {
  const held = await fill();
  const many = [await queue('say:many'), await queue('say:many'), await queue('say:dropped')];
  const other = JSON.parse((await host.cli(['ask', '--detach', '--json', 'say:other'])).stdout);
  assert.deepEqual([other.queuePosition, (await getTask(host, many[0].taskId)).queuePosition], [1, 2]);
  assert.equal((await host.rpc('dsh.tasks.cancel', { taskId: many[2].taskId })).status, 'aborted');
  for (const { gate } of held) gate.open();
  await Promise.all([...many, other].map(({ taskId }) => waitTask(host, taskId)));
  assert.equal(host.executions('dropped'), 0);
});

test('only a durable task outlasts a reload, with its attachments, and for a day', async () => {
  const held = await fill();
  const attachments = [{ path: file('stored bytes') }];
  const [plain, durable, stale] = [
    await queue('say:plain'),
    await queue('say:durable', { durable: true, attachments }),
    await queue('say:stale', { durable: true }),
  ];
  writeFileSync(attachments[0].path, '');
  await host.setEnabled(false);
  const age = `UPDATE tasks SET record = json_set(record, '$.createdAt', 0, '$.createdUptime', NULL) WHERE id = '${stale.taskId}'`;
  await (await openLedger(host, age)).close();
  await host.toggle();
  assert.equal((await getTask(host, durable.taskId)).queuePosition, 1);
  for (const { gate } of held) gate.open();
  const endings = await Promise.all([plain, durable, stale].map(({ taskId }) => waitTask(host, taskId)));
  assert.deepEqual(
    endings.map(({ reason }) => reason.kind),
    ['never-started', 'completed', 'never-started'],
  );
  assert.match(JSON.stringify(host.requests.at(-1).body), /list\.txt/);
});

test('durable tasks survive kills at seeded moments, and each runs at most once', async () => {
  const [random, cwd, tasks] = [seededRandom(13), host.dir(), []];
  const held = await fill();
  for (const n of range(30))
    tasks.push(await queue(`sleep:50 ${bash(`echo ${n} >> runs`)} say:stored-${n}.`, { cwd, durable: true }));
  for (const { gate } of held) gate.open();
  for (const begun of [2, 10, 18]) {
    await until(() => host.executions('stored-') >= begun);
    await delay(random() * 200);
    await host.restart('SIGKILL');
  }
  const statuses = [];
  for (const { taskId } of tasks) statuses.push((await waitTask(host, taskId)).status);
  assert.deepEqual(
    statuses.filter((status) => !['completed', 'interrupted'].includes(status)),
    [],
  );
  assert.ok(statuses.filter((status) => status === 'interrupted').length <= 9, statuses.join());
  const runs = readFileSync(join(cwd, 'runs'), 'utf8').trim().split('\n');
  assert.deepEqual(
    [new Set(runs).size, range(30).filter((n) => host.executions(`stored-${n}.`) > 1)],
    [runs.length, []],
  );
});

test('every line of a batch is checked before any runs', async () => {
  const lines = [
    '{"text":"say:unchecked"}',
    '',
    'plain',
    '{"text":"x","permision":"a"}',
    '{"text":"x","cwd":"nowhere"}',
    '{"text":"x","model":"no"}',
    '{"id":1,"text":"x"}',
    '{"id":1,"text":"y"}',
    '{"text":"x","sessionId":"none"}',
    '{"text":"x","workspaceId":"none"}',
    '{"text":"x","reasoningEffort":"none such"}',
    '{"text":"x","cwd":".","isolate":true}',
    '{"text":"x","wait":false}',
    '{"text":"x","idempotencyKey":"k"}',
    '{"text":"y","idempotencyKey":"k"}',
  ];
  const { code, stderr } = await host.cli(['batch', file(lines.join('\n'))]);
  assert.deepEqual(
    [code, stderr.match(/^ {2}line \d+/gm).join(), host.executions('unchecked')],
    [2, [3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 15].map((n) => `  line ${n}`).join(), 0],
  );
  assert.match((await host.cli(['batch', file(GBK)])).stderr, /not valid UTF-8/);
});

test('a list as Windows saves it is the same batch', async () => {
  const run = async (bytes) =>
    linesOf(
      (await host.cli(['batch', file(bytes), '-j1', '--template', 'say:<{}>', '--idempotency-key', 'saved'])).stdout,
    );
  const clean = await run('甲.md\nb c\n');
  assert.deepEqual(
    clean.map(({ id, text }) => [id, text]),
    [
      ['甲.md', '<甲.md>'],
      ['b c', '<b c>'],
    ],
  );
  for (const bytes of [...Object.values(savedForms('甲.md \nb c\n\n')), '甲.md\rb c\r']) {
    assert.deepEqual(
      (await run(bytes)).map(({ taskId }) => taskId),
      clean.map(({ taskId }) => taskId),
    );
  }
});

test('--retry-failed runs only the lines that ended in error, and the exit code is the worst', async () => {
  const input = '{"id":"ok","prompt":"say:once"}\n{"id":"flaky","text":"fail:401x1 say:twice","project":"flaky"}\n';
  const run = async (...args) => {
    const { code, stdout } = await host.cli(['batch', '-', '-j', '1', '--idempotency-key', 'retry', ...args], {
      input,
    });
    return [code, ...linesOf(stdout).map(({ turn, status }) => `${turn} ${status}`)];
  };
  for (const _ of range(2)) assert.deepEqual(await run(), [1, '1 completed', '1 error']);
  const retried = await run('--retry-failed');
  assert.deepEqual([retried[2][0], await run(), host.executions('say:once')], ['2', retried, 1]);
});

test('a line that ended in error can be mended and retried, once', async () => {
  const run = async (text, ...args) => {
    const input = JSON.stringify({ id: 'line', text });
    return (await host.cli(['batch', '-', '--idempotency-key', 'mended', ...args], { input })).code;
  };
  const codes = [await run('fail:401'), await run('say:mended'), await run('say:mended', '--retry-failed')];
  assert.deepEqual([...codes, await run('say:mended'), host.executions('say:mended')], [1, 1, 0, 0, 1]);
});

test("the lines of one project run in the file's order, and a timeout starts no more", async () => {
  const batch = (...args) => host.cli(['batch', '-', ...args], { input: range(6).join('\n') });
  const { stdout } = await batch('--template', 'say:{}', '--project', 'in-order');
  assert.deepEqual(
    linesOf(stdout).map(({ text, turn }) => turn - Number(text)),
    [1, 1, 1, 1, 1, 1],
  );

  const gate = host.model.gate();
  const slow = await batch('--template', `${gate} say:slow-{}`, '-j', '1', '--timeout', '1s');
  gate.open();
  assert.match(slow.stderr, /0 of 6 completed; 5 not started, 1 timeout/);
  assert.doesNotMatch(slow.stderr, /--retry-failed/);
  await waitTask(host, linesOf(slow.stdout)[0].taskId);
});

test('a batch of 200 shows a bar, and the same command finishes it after Ctrl-C and a kill', async () => {
  const args = ['batch', file(range(200).join('\n')), '--template', 'say:item-{}.', '--idempotency-key', 'long'];
  const watched = onTerminal(host, args);
  await until(() => / [1-9]\d\/200/.test(watched.out.stdout));
  watched.child.stdin.write('\x03');
  assert.match((await watched.done).stdout, /repeat the same command/);
  const second = host.launchCli(args);
  await until(() => host.executions('item-') > 80);
  await host.restart('SIGKILL');
  assert.equal((await second.done).code, 3);
  const { stdout, stderr } = await host.cli(args);
  const results = linesOf(stdout);
  assert.match(stderr, /\d+ came from an earlier run with this key/);
  assert.equal(new Set(results.map(({ id }) => id)).size, 200);
  assert.ok(results.filter(({ status }) => status !== 'completed').length <= 3);
  assert.deepEqual(
    range(200).filter((n) => host.executions(`item-${n}.`) > 1),
    [],
  );
});
