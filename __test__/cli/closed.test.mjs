// While DSH is closed: reading the ledger, and a host that a client starts.

import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, test } from 'node:test';
import { hostExecutable, hostVersion } from '../../scripts/build/tools.mjs';
import { backgroundHosts, killBackgroundHosts, untilGone } from '../support/background.mjs';
import { range, startHeld, waitTask } from '../support/helpers.mjs';
import { escalate, until, useHost } from '../support/host.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';
import { page } from '../support/soak/doors.mjs';

const host = useHost();
afterEach(() => killBackgroundHosts(host));

async function cli(...args) {
  const { code, stdout, stderr } = await host.cli(args);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}
const json = async (...args) => JSON.parse((await host.cli([...args, '--json'])).stdout);

test('tasks and usage are read from the ledger, and an unfinished task is stale', async () => {
  const { token } = await host.rpc('dsh.clients.add', { name: 'reader', anyDir: true });
  const done = await host.ask('say:完成', { title: 'finished', idempotencyKey: 'key' });
  await host.ask('say:own', {}, { token });
  const cut = await startHeld(host, 'say:never');
  await host.stop('SIGKILL');

  assert.equal(await cli('tasks', 'get', done.taskId.slice(4, 12)), '完成');
  assert.equal(await cli('tasks', 'get', '--idempotency-key', 'key'), '完成');
  const statuses = async (...args) => (await json('tasks', 'list', ...args)).items.map(({ status }) => status);
  assert.deepEqual((await statuses()).slice(1), ['completed', 'completed']);
  assert.deepEqual([(await json('tasks', 'get', cut.taskId)).stale, await statuses('--status', 'unknown')], [true, []]);
  assert.match((await host.cli(['tasks', 'get', cut.taskId])).stderr, /stale: DSH is closed.*`dsh-rpc start`/);
  const counts = [[], ['--client', 'reader'], ['--token', token]].map((as) => json('usage', ...as));
  assert.deepEqual(
    (await Promise.all(counts)).map(({ total }) => total.tasks),
    [3, 1, 1],
  );
  const refused = await host.cli(['ask', 'say:x']);
  assert.deepEqual([refused.code, refused.stderr.includes('dsh-rpc start'), backgroundHosts(host)], [3, true, []]);
});

test('racing callers start one host, and MCP starts one too', async () => {
  const answers = await Promise.all(range(5).map((n) => cli('ask', '--start', `say:answer-${n}`)));
  assert.deepEqual(
    answers,
    range(5).map((n) => `answer-${n}`),
  );
  const [{ pid }, ...others] = backgroundHosts(host);
  assert.deepEqual(
    [others, (await json('ping')).host],
    [[], { version: hostVersion(), untested: hostVersion() !== '0.2.1-rc.2', background: true }],
  );
  assert.match(await cli('start'), /already running in the background/);
  assert.match(await cli('stop'), /stopped the background DSH/);
  await untilGone(pid);

  const mcp = await connect(transports.stdio(host, { env: { ...host.env, DSH_RPC_START: '1' } }));
  assert.deepEqual(backgroundHosts(host), []);
  assert.equal((await mcp.call('dsh_ask', { prompt: 'say:through-mcp' })).structuredContent.answer, 'through-mcp');
  // A client that ends its server's process tree must not find the host in it.
  const parentOf = (pid) => Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/PPid:\s+(\d+)/)[1]);
  for (let { pid } = backgroundHosts(host)[0]; pid > 1; pid = parentOf(pid)) assert.notEqual(pid, mcp.transport.pid);
  const waiting = await mcp.call('dsh_ask', { prompt: escalate('true') });
  assert.match(texts(waiting).join('\n'), /no window; `dsh-rpc window`/);
  await mcp.close();
  const url = await cli('window');
  assert.ok((await fetch(url, { redirect: 'manual' })).headers.get('set-cookie'));
  const files = readdirSync(host.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const secrets = [new URL(url).searchParams.get('token'), host.env.DEEPSEEK_BASE_URL];
  const holdsSecret = ({ parentPath, name }) => secrets.some((it) => readFileSync(join(parentPath, name)).includes(it));
  assert.deepEqual(files.filter(holdsSecret), []);

  assert.match((await host.cli(['stop'])).stderr, /1 task\(s\) have not ended.*--force/);
  await cli('stop', '--force');
});

test('when the user opens DSH, the background host finishes its tasks and hands its sessions over', async () => {
  host.writeConfig({ maxRunning: 1 });
  await host.start();
  const { id: workspaceId } = await host.rpc('dsh.workspaces.create', { path: host.dir('kept') });
  const [{ url }, workspaces] = [host, await host.rpc('dsh.workspaces.list')];
  assert.match(await cli('stop'), /your own DSH is left alone/);
  await host.stop();

  const gate = host.model.gate();
  const running = await json('ask', '--start', '--detach', '--workspace', workspaceId, `${gate} say:first`);
  const queued = await json('ask', '--detach', 'say:was-queued');
  assert.match((await host.cli(['clean'])).stderr, /background DSH cannot archive/);
  const [{ pid }] = backgroundHosts(host);
  await host.start();
  assert.deepEqual([(await json('ping')).pid, host.url], [host.pid, url]);
  assert.deepEqual(await host.rpc('dsh.workspaces.list'), workspaces);
  gate.open();
  const results = await Promise.all([running, queued].map(({ taskId }) => waitTask(host, taskId)));
  assert.deepEqual(
    results.map(({ text }) => text),
    ['first', 'was-queued'],
  );
  assert.equal(await cli('ask', '--session', running.sessionId, 'say:during-the-handover'), 'during-the-handover');
  await untilGone(pid);
  await host.guiPrompt(queued.sessionId, 'say:from-the-gui');
  await until(() => host.executions('from-the-gui') === 1);
  await host.stop();
});

test('during the handover, approvals, waits, cancels and removals reach the background host', async () => {
  host.writeConfig({ approvals: { mode: 'delegate' } });
  await cli('start');
  await cli('clients', 'add', 'doomed', '--max-running', '1');
  const detached = (...args) => json('ask', '--detach', ...args);
  const asking = await detached(`${escalate('true')} say:allowed`);
  const held = await detached('--client', 'doomed', `${host.model.gate()} say:held`);
  const queued = await detached('--client', 'doomed', 'say:after-its-removal');
  await until(async () => /dsh-rpc window/.test((await host.cli(['tasks', 'get', asking.taskId])).stderr));
  assert.match((await host.cli(['tasks', 'get', held.taskId, '--profile', 'other'])).stderr, /no running DSH has/);
  await host.start();

  assert.equal((await json('wait', '--session', held.sessionId, '--timeout', '1s')).status, 'timeout');
  await assert.rejects(host.rpc('dsh.sessions.archive', { sessionId: held.sessionId }), /is at work/);
  await cli('clients', 'remove', 'doomed');
  assert.deepEqual([(await waitTask(host, queued.taskId)).status, host.executions('its-removal')], ['aborted', 0]);
  await cli('cancel', '--session', held.sessionId);
  assert.equal((await waitTask(host, held.taskId)).status, 'aborted');
  const [{ id, hint }] = (await json('pending')).pending;
  assert.match(hint, /dsh-rpc window/);
  assert.equal((await page(host, { want: 'watch' })).waiting[0].waitsFor.isElsewhere, true);
  await cli('approve', id);
  assert.equal((await waitTask(host, asking.taskId)).text, 'allowed');
  await host.stop();
});

test('an idle host exits, and a task that arrives at that moment runs once', async () => {
  host.writeConfig({ backgroundIdleMs: 700 });
  await cli('start');
  const [{ pid, url, tokenFile }] = backgroundHosts(host);
  await until(() => backgroundHosts(host)[0].leaving);
  const options = { url, token: readFileSync(tokenFile, 'utf8').trim() };
  const { rpcCall } = await import('../../lib/client.mjs');
  const late = rpcCall('ask', { text: 'say:too-late' }, options).catch(({ code, data }) => data?.kind ?? code);
  assert.equal(await cli('ask', '--start', 'say:at-that-moment'), 'at-that-moment');
  assert.match(await late, /^(host\/leaving|ECONN)/);
  assert.deepEqual([host.executions('at-that-moment'), host.executions('too-late')], [1, 0]);
  await untilGone(pid);
  await until(() => backgroundHosts(host).length === 0);
  host.writeConfig();
});

test('a host that cannot start says why, and without a record `dsh` on PATH is used', async () => {
  const failure = async (args, env) => {
    const { code, stderr } = await host.cli(['start', ...args], { env });
    assert.equal(code, 3, stderr);
    return stderr;
  };
  host.writeConfig({ tokenFile: host.dir() });
  assert.match(await failure([]), /cannot use the token file/);
  host.writeConfig({ enabled: false });
  assert.match(await failure([]), /the plugin is not running in the profile "web"/);
  host.writeConfig();
  assert.match(await failure(['--profile', 'missing']), /missing/);

  writeFileSync(join(host.state, 'launch.json'), JSON.stringify({ isDesktop: true, profile: 'web' }));
  for (const args of [[], ['--profile', 'web']]) assert.match(await failure(args), /open the app/);
  renameSync(join(host.state, 'launch.json'), join(host.root, 'launch.json'));
  assert.match(await failure([], { PATH: host.dir() }), /`dsh` is not on PATH/);
  mkdirSync(join(host.root, 'bin'));
  symlinkSync(hostExecutable(), join(host.root, 'bin', 'dsh'));
  const PATH = [join(host.root, 'bin'), host.env.PATH].join(delimiter);
  assert.equal((await host.cli(['ask', '--start', 'say:by-path'], { env: { PATH } })).stdout, 'by-path\n');
});
