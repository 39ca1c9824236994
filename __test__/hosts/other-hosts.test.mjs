// DSH as a desktop app lays it out, and as a later version might behave.

import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { startHeld, waitTask } from '../support/helpers.mjs';
import { launch, useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const host = useHost(withProbe());

test("both kinds of client find DSH Desktop's home, past a dead host in the default one", async () => {
  const home = host.dir('用户');
  const desktopHome = join(home, '.config', 'dsh-desktop', 'harness');
  mkdirSync(dirname(desktopHome), { recursive: true });
  symlinkSync(host.home, desktopHome);
  const env = { HOME: home, DSH_HOME: '', XDG_CONFIG_HOME: '' };
  const lib = (name) => JSON.stringify(join(host.packageDir, 'lib', name));
  const script = (code) => launch(process.execPath, ['--input-type=module', '-e', code], { env }).done;
  const pids = async () => {
    const ping = `import { rpcCall } from ${lib('client.mjs')}; console.log(JSON.stringify(await rpcCall('ping')))`;
    const replies = await Promise.all([host.cli(['ping', '--json'], { env }), script(ping)]);
    return replies.map(({ stdout, stderr }) => stderr || JSON.parse(stdout).pid);
  };
  assert.deepEqual(await pids(), [host.pid, host.pid]);
  const status = `import { Bridge } from ${lib('task-client/bridge.mjs')};
    console.log(await new Bridge({ acceptsHost: () => true }).status())`;
  const { stdout, stderr } = await script(status);
  assert.equal(stdout, '[]\n', stderr);

  // Its pid now belongs to another process, and its port to another program.
  const usual = join(home, '.dsh', 'dsh-rpc');
  const dead = JSON.stringify({ url: `${host.model.url}/dsh-rpc`, pid: process.pid, updatedAt: '2999-01-01' });
  mkdirSync(join(usual, 'instances'), { recursive: true });
  const files = { 'endpoint.json': dead, token: 'x'.repeat(64), [`instances/${process.pid}.json`]: dead };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(usual, name), text);
  assert.deepEqual(await pids(), [host.pid, host.pid]);
});

test('an event that cannot be read never yields completed', async () => {
  const { taskId, sessionId, gate } = await startHeld(host, 'say:looks-fine');
  await probe(host, 'append', { sessionId, type: 'deliverables/presented', data: { files: 'in another shape' } });
  gate.open();
  const { status, reason } = await waitTask(host, taskId);
  assert.deepEqual([status, /cannot read; upgrade/.test(reason.message)], ['unknown', true]);
});
