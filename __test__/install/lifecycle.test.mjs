// Loading, reloading and unloading inside a host that goes on running.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { stageDir } from '../../scripts/build/stage.mjs';
import { failure, GBK, range, savedForms, waitTask } from '../support/helpers.mjs';
import { until, useHost } from '../support/host.mjs';
import { countBridgeThreads, descriptorTargets, THREADS_AT_REST } from '../support/proc.mjs';

// A copy, because one test upgrades it.
const installed = mkdtempSync(join(tmpdir(), 'dsh-rpc-package-'));
cpSync(stageDir('debug'), installed, { recursive: true });
const host = useHost({ plugins: [installed] });
after(() => rmSync(installed, { recursive: true }));

const isClosed = (url) =>
  fetch(url).then(
    () => false,
    (error) => error.cause.code === 'ECONNREFUSED',
  );

/** What of the addon's is alive in the host. Its own files and threads come and go, so are not counted. */
function resources() {
  const descriptors = descriptorTargets(host.pid);
  const sockets = readFileSync(`/proc/${host.pid}/net/tcp`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const ours = sockets.filter((fields) => descriptors.includes(`socket:[${fields[9]}]`));
  return {
    threads: countBridgeThreads(host.pid),
    files: descriptors.filter((target) => target.startsWith(host.state)).length,
    pollers: descriptors.filter((target) => /eventpoll|eventfd/.test(target)).length,
    listeners: ours.filter((fields) => fields[3] === '0A').length,
    halfClosed: ours.filter((fields) => fields[3] === '08').length,
  };
}

test('20 toggles, some with an ask in flight, leak no thread, descriptor or port', async () => {
  const { url } = host;
  const sessionId = (await host.ask('say:warm')).sessionId;
  const loaded = resources();
  await host.setEnabled(false);
  const unloaded = resources();
  assert.deepEqual([unloaded.threads, unloaded.files, loaded.listeners - unloaded.listeners], [0, 0, 2]);
  assert.ok(loaded.threads > 0 && loaded.files > 0 && loaded.pollers > unloaded.pollers);

  for (const round of range(20)) {
    await host.setEnabled(true);
    await host.ready();
    assert.equal(host.url, url, 'the port is taken again');
    const gate = host.model.gate();
    const inFlight = round % 2 === 0 && failure(host.ask(`${gate} say:ok`, { sessionId }));
    if (inFlight) await gate.reached;
    await host.setEnabled(false);
    if (inFlight) {
      const { code, data } = await inFlight;
      assert.deepEqual([code, data.sessionId, /^rpc-/.test(data.taskId)], [-32006, sessionId, true]);
    }
    gate.open();
    assert.ok(await isClosed(url));
  }
  await until(() => JSON.stringify(resources()) === JSON.stringify(unloaded), 10_000).catch(() =>
    assert.deepEqual(resources(), unloaded),
  );
  await host.toggle();
  const { items } = await host.rpc('dsh.tasks.list');
  for (const { taskId } of items) assert.equal((await waitTask(host, taskId)).status, 'completed');
  assert.equal(items.length, 11);
});

test('the threads that a burst of calls starts go again', async () => {
  await until(async () => {
    await Promise.all(range(100).map(() => host.rpc('dsh.clients.list')));
    return resources().threads > THREADS_AT_REST;
  });
  await until(() => resources().threads <= THREADS_AT_REST);
});

test('an activation that fails half way leaves nothing behind, and the next starts cleanly', async (t) => {
  const squatter = createServer().listen(0, '127.0.0.1');
  await once(squatter, 'listening');
  t.after(() => squatter.close());
  const { port } = squatter.address();
  host.writeConfig({ listen: { port } });
  await until(() =>
    readFileSync(join(host.state, 'bridge.log'), 'utf8').includes(`cannot listen on 127.0.0.1:${port}`),
  );
  await until(() => resources().threads + resources().files === 0);
  await new Promise((resolve) => squatter.close(resolve));
  await host.toggle();
  assert.equal(new URL(host.url).port, String(port));
  assert.equal((await host.ask('say:clean')).text, 'clean');
});

test('the configuration takes effect, and `enabled: false` closes the port', async () => {
  const [defaultCwd, tokenFile] = [host.dir(), join(host.dir(), '令牌')];
  await host.configure({ tokenFile, defaultCwd, defaultAgentPreset: 'minimal', allowRemote: true, typo: 1 });
  const created = JSON.parse((await host.cli(['create', '--json'])).stdout);
  assert.deepEqual([created.cwd, created.agentPreset], [defaultCwd, 'minimal']);
  const { state, config } = await host.rpc('ping');
  assert.deepEqual([state.tokenSource, state.tokenPath, config.allowRemote], ['generated', tokenFile, true]);
  assert.match((await host.cli(['doctor'])).stdout, /warn +config +these keys are ignored: typo/);

  const token = 'a-token-from-the-config';
  await host.configure({ token });
  assert.equal((await host.rpc('ping', {}, { token })).tokenSource, 'config');
  const { url } = host;
  host.writeConfig({ enabled: false });
  await until(async () => (await isClosed(url)) && !existsSync(join(host.state, 'bridge.json')));
  host.writeConfig({});
  await host.ready();
});

test('the exported schema names every offending key', async () => {
  const { Config } = await import(join(installed, 'index.mjs'));
  const { issues } = Config['~standard'].validate({ path: '/', maxSessions: 0 });
  assert.match(issues[0].message, /`path`.*`maxSessions`/);
  assert.deepEqual(Config['~standard'].validate(undefined), { value: {} });
});

test('a token file saved on Windows works for the server and both clients', async () => {
  const [path, token] = [join(host.state, 'token'), 'saved-by-notepad-0123456789'];
  const { resolveConnection } = await import('../../lib/client.mjs');
  process.env.DSH_HOME = host.home;
  for (const [form, bytes] of Object.entries(savedForms(`${token}\n`))) {
    writeFileSync(path, bytes);
    await host.toggle();
    assert.equal((await host.rpc('ping', {}, { token })).tokenSource, 'file', form);
    assert.deepEqual([(await host.cli(['ping'])).code, resolveConnection().token], [0, token], form);
  }
  writeFileSync(path, GBK);
  assert.match((await host.cli(['ping'])).stderr, /is not valid UTF-8 text/);
  assert.throws(resolveConnection, /is not valid UTF-8 text/);
  rmSync(path);
  await host.toggle();
  assert.match(host.token, /^[0-9a-f]{64}$/);
});

test('an upgrade under a running host asks for a restart', async () => {
  const path = join(installed, 'package.json');
  const manifest = readFileSync(path, 'utf8');
  await host.setEnabled(false);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(manifest), version: '9.9.9' }));
  assert.match(JSON.stringify(await host.setEnabled(true)), /is now 9\.9\.9.*Restart DSH/);
  writeFileSync(path, manifest);
  await host.toggle();
});

test('SIGTERM answers a waiting call, and the plugin has unloaded before the host exits', async () => {
  const gate = host.model.gate();
  const asking = failure(host.ask(`${gate} say:never`));
  await gate.reached;
  await host.stop('SIGTERM');
  assert.deepEqual([(await asking).code, host.process.child.exitCode], [-32006, 0]);
  // The host cuts an unload short after 5 s, which would leave these.
  assert.deepEqual(readdirSync(join(host.state, 'instances')), []);
  assert.ok(existsSync(join(host.state, 'endpoint.json')));
});
