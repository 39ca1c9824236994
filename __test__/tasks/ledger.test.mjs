// A ledger that cannot be used gives a clear error, and is left as it is.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, getTask, openLedger } from '../support/helpers.mjs';
import { TestHost, until, useHost } from '../support/host.mjs';

const host = useHost();

async function assertRefused(on, message) {
  const before = (await on.rpc('dsh.sessions.list')).total;
  const error = await failure(on.ask('say:refused-by-ledger'));
  assert.deepEqual([error.code, error.data.kind], [-32000, 'ledger/unavailable']);
  assert.match(error.message, message);
  assert.deepEqual([on.executions('refused-by-ledger'), (await on.rpc('dsh.sessions.list')).total], [0, before]);
}

// Two of these change SQLite's header, which works for root too: a write version that this SQLite
// lacks makes the file read-only, and offset 60 holds our format's number.
for (const [name, spoil, message, readable] of [
  ['read-only', (bytes) => bytes.fill(3, 18, 19), /is read-only/, true],
  ['of a newer version', (bytes) => bytes.fill(9, 63, 64), /format 9, which a later release wrote/, false],
  ['damaged', (bytes) => bytes.fill('not a database', 0, 4096), /is damaged/, false],
]) {
  test(`a ledger that is ${name}`, async () => {
    const path = join(host.state, 'ledger.sqlite');
    const { taskId } = await host.ask('say:stored');
    await host.setEnabled(false);
    const whole = readFileSync(path);
    const spoiled = spoil(Buffer.from(whole));
    writeFileSync(path, spoiled);
    await host.toggle();

    await assertRefused(host, message);
    if (readable) assert.equal((await getTask(host, taskId)).text, 'stored');
    else await assert.rejects(getTask(host, taskId), { message });
    const doctor = await host.cli(['doctor']);
    assert.match(doctor.stdout, new RegExp(`FAIL +ledger .*${message.source}`));
    assert.equal(doctor.code, 1);

    await host.setEnabled(false);
    assert.ok(readFileSync(path).equals(spoiled));
    writeFileSync(path, whole);
    await host.toggle();
    assert.equal((await getTask(host, taskId)).text, 'stored');
  });
}

test('a ledger on a full disk keeps what it has, and works again once there is room', async (t) => {
  const small = new TestHost();
  t.after(() => small.dispose());
  await small.install();
  const disk = small.dir('small-disk');
  const mount = ['--size', String(1 << 20), '--tmpfs', disk];
  small.options.wrapper = ['bwrap', '--die-with-parent', '--dev-bind', '/', '/', ...mount];
  mkdirSync(small.state, { recursive: true });
  symlinkSync(join(disk, 'ledger.sqlite'), join(small.state, 'ledger.sqlite'));
  await small.start();
  const stored = await small.ask('say:stored');
  const gate = small.model.gate();
  const asking = small.ask(`${gate} repeat:20000 say:answer`);
  await gate.reached;

  const filler = join('/proc', String(small.endpoint.pid), 'root', disk, 'filler');
  assert.throws(() => writeFileSync(filler, Buffer.alloc(1 << 20)), { code: 'ENOSPC' });
  await assertRefused(small, /is full/);
  gate.open();
  const { taskId, text } = await asking;
  assert.equal(text.length, 120_000);
  assert.deepEqual(
    [(await getTask(small, taskId)).status, (await getTask(small, stored.taskId)).text],
    ['completed', 'stored'],
  );

  rmSync(filler);
  assert.equal((await until(() => small.ask('say:room'))).text, 'room');
});

test('a ledger of format 1 opens whole, and its keys still replay', async () => {
  await host.setEnabled(false);
  rmSync(join(host.state, 'ledger.sqlite'));
  // The digest is the one that 0.5.0 gives this request.
  const digest = createHash('sha256').update('[{"text":"say:upgraded"},{}]').digest('hex');
  const dump = readFileSync(new URL('../formats/ledger/1.sql', import.meta.url), 'utf8');
  const rekey = `UPDATE tasks SET record = json_set(record, '$.digest', '${digest}') WHERE key = 'first'`;
  await (await openLedger(host, `${dump} ${rekey}`)).close();
  await host.toggle();
  const { replayed, output, directory } = await host.ask('say:upgraded', { idempotencyKey: 'first' });
  assert.deepEqual(
    [replayed, output, directory, host.executions('upgraded')],
    [true, { n: 1 }, '/home/user/project', 0],
  );
  assert.equal((await host.rpc('dsh.tasks.list')).items.length, 6);
});
