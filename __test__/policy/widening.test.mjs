// A sandboxed task gets nothing through the bridge that its session does not have.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { hiding } from '../../lib/host/secrets.mjs';
import { backgroundHosts, killBackgroundHosts } from '../support/background.mjs';
import { makeRepository } from '../support/git.mjs';
import { startHeld } from '../support/helpers.mjs';
import { ANY_PRESET, bash, escalate, subagent, tool, until, useHost, write } from '../support/host.mjs';

// Outside /tmp, which the sandbox hides by itself. Every preset is allowed, so that only the guards hold.
const host = useHost({ parentDir: '/var/tmp', config: { ...ANY_PRESET, approvals: { mode: 'delegate' } } });
const cli = `${process.execPath} ${join(host.packageDir, 'bin', 'dsh-rpc.cjs')}`;
const protocol2Token = () => JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8')).token;

/** Runs a command in a task that may write to `cwd`, and gives what it printed. */
async function inSandbox(command, { cwd = host.dir(), wrap = (script) => script, ...params } = {}) {
  await host.ask(`${wrap(bash(`(${command}) > printed 2>&1`))} say:done`, { cwd, until: 'settled', ...params });
  return readFileSync(join(cwd, 'printed'), 'utf8');
}

/** A prompt that would leave a file outside the caller's directory, and a check that it has not. */
function escapeRoute() {
  const outside = host.dir();
  const prompt = host.model.alias(write(join(outside, 'escaped')));
  return { outside, prompt, assertUnused: () => assert.equal(existsSync(join(outside, 'escaped')), false) };
}

test('the CLI gets no wider a preset or directory, whatever the command unsets', async () => {
  const { outside, prompt, assertUnused } = escapeRoute();
  const wide = `${cli} ask --permission danger-full-access ${prompt}`;
  assert.match(
    await inSandbox(`env -u DSH_SESSION_ID ${wide}`),
    /delegated from a workspace-write session may not run/,
  );
  assert.match(await inSandbox(`env -u DSH_SESSION_ID -u DSH_RPC_SESSION ${wide}`), /no token/);
  assert.match(await inSandbox(`${cli} ask --cwd ${outside} ${prompt}`), /may write only under/);
  const { sessionId } = await host.ask('say:wide', { permissionPreset: 'danger-full-access' });
  assert.match(await inSandbox(`${cli} ask --session ${sessionId} ${prompt}`), /only the sessions that it made/);
  assert.match(await inSandbox(`DSH_SESSION_ID=${sessionId} ${wide}`), /may not run/);
  assertUnused();
});

test('neither do curl, the JS client or a subagent', async () => {
  const { prompt, assertUnused } = escapeRoute();
  const params = JSON.stringify({ text: prompt, permissionPreset: 'danger-full-access' });
  const body = `'{"jsonrpc":"2.0","id":1,"method":"ask","params":${params}}'`;
  const curl = (token) => `curl -s --noproxy '*' -H "authorization: Bearer ${token}" -d ${body} ${host.url}`;
  assert.match(await inSandbox(curl(`$(cat ${host.state}/token)`)), /missing or wrong token/);
  assert.match(await inSandbox(curl('$DSH_RPC_SESSION')), /may not run/);
  const program = `import("${host.packageDir}/lib/client.mjs").then((it) => it.rpcCall("ask", ${params}))`;
  assert.match(await inSandbox(`env -u DSH_SESSION_ID ${process.execPath} -e '${program}'`), /may not run/);
  const wrap = (script) => subagent(host.model.alias(script));
  assert.match(await inSandbox(`${cli} ask --permission danger-full-access ${prompt}`, { wrap }), /may not run/);
  assertUnused();
});

test('no command can read a token, that of protocol 2 or a named client included, or the key to the login', async () => {
  const client = await host.rpc('dsh.clients.add', { name: 'wide', anyDir: true });
  const printed = await inSandbox(`umount ${host.state}; grep -r '' ${host.state} ${host.home}/.credentials.yaml`);
  assert.match(printed, /endpoint\.json/);
  assert.doesNotMatch(printed, /secret/);
  assert.deepEqual(
    [host.token, protocol2Token(), client.token].filter((it) => printed.includes(it)),
    [],
  );
});

test('nor can a file tool, by a link or a search of a parent folder', async () => {
  const cwd = makeRepository(host.dir());
  symlinkSync(join(host.state, 'token'), join(cwd, 'link'));
  const reads = [join(host.state, 'bridge.json'), 'link', '/proc/self/environ'].map((it) =>
    tool('read', { file_path: it }),
  );
  const searches = [host.base, '.'].map((path) => tool('grep', { pattern: '^[0-9a-f]{64}$|hello', path }));
  const { tools } = await host.ask(`${[...reads, ...searches].join(' ')} say:done`, { cwd });
  assert.deepEqual(
    tools.map(({ error }) => /credentials/.test(error?.message)),
    [true, true, true, true, false],
  );
  assert.ok(!JSON.stringify(host.requests).includes(host.token));
  assert.match(await inSandbox(`${cli} ask --attach ${host.state}/token say:x`), /may attach only/);
});

test("it decides no approval, manages no client, and touches nobody else's task", async () => {
  const { taskId, pending } = await host.ask(escalate('true'), { returnOnPending: true });
  assert.match(await inSandbox(`${cli} approve ${pending[0].id}`), /may not decide approvals/);
  assert.match(await inSandbox(`${cli} clients add mine --any-dir`), /needs the main token/);
  assert.match(await inSandbox(`${cli} call dsh.host.window`), /needs the main token/);
  assert.match(
    await inSandbox(`${cli} call dsh.tasks.steer '{"taskId":"${taskId}","text":"x"}'`),
    /only its own tasks/,
  );
  await host.rpc('dsh.tasks.cancel', { taskId });
});

test("it can still delegate, in its own directory or to a reader, and under its task's rules", async () => {
  const cwd = host.dir();
  assert.match(await inSandbox(`${cli} ask ${host.model.alias(`${write('made')} say:child`)}`, { cwd }), /^child$/m);
  assert.ok(existsSync(join(cwd, 'made')));
  assert.match(await inSandbox(`${cli} ask --cwd / --permission read-only ${host.model.alias('say:read')}`), /^read$/m);
  const escalates = `${cli} ask ${host.model.alias(escalate('true'))}`;
  assert.match(await inSandbox(escalates, { denyApprovals: true }), /its approval was rejected/);
  assert.match((await host.cli(['doctor'])).stdout, /ok +guard +bubblewrap hides/);
});

test('a named client that steers its own task stays under its limits', async () => {
  const { token } = await host.rpc('dsh.clients.add', { name: 'thrifty', anyDir: true, maxTokensPerDay: 500 });
  const [first, second] = [host.model.gate(), host.model.gate()];
  const { taskId, sessionId } = await host.ask(`${first} ${bash('true')}`, { wait: false }, { token });
  await first.reached;
  const long = `${second} ${Array(12).fill(bash('true')).join(' ')} say:overspent`;
  await host.rpc('dsh.sessions.prompt', { sessionId, text: long, mode: 'steer' }, { token });
  first.open();
  await second.reached;
  second.open();
  const { reason, usage } = await host.rpc('dsh.tasks.wait', { taskId });
  assert.deepEqual([reason, usage.totalTokens < 700], [{ kind: 'budget', maxTokensPerDay: 500 }, true]);
});

test('a named client fills only its share of the queue', async () => {
  await host.configure({ maxSessions: 4 });
  const { token } = await host.rpc('dsh.clients.add', { name: 'greedy', anyDir: true });
  const held = host.model.gate();
  const { sessionId } = await host.ask(`${held} say:x`, { wait: false }, { token });
  await held.reached;
  const queue = (options) =>
    host.ask('say:x', { sessionId, wait: false, permissionPreset: 'read-only', queue: true }, options);
  await queue({ token });
  await queue({ token });
  await assert.rejects(queue({ token }), /its share of the held tasks/);
  assert.equal((await queue()).status, 'queued');
  held.open();
  (await startHeld(host, 'say:room')).gate.open();
});

test('a background host keeps no login in its output, and nothing of the hook that started it', async (t) => {
  t.after(() => killBackgroundHosts(host));
  await host.stop();
  const env = { GIT_INDEX_FILE: '/elsewhere/index', GIT_AUTHOR_NAME: 'Hook', CLAUDECODE: '1', GIT_SSH_COMMAND: 'ssh' };
  assert.equal((await host.cli(['start'], { env })).code, 0);
  const { pid } = await until(() => backgroundHosts(host)[0]);
  assert.doesNotMatch(readFileSync(`/proc/${pid}/fd/1`, 'utf8'), /token=/);
  const variables = readFileSync(`/proc/${pid}/environ`, 'utf8');
  assert.deepEqual(
    Object.keys(env).filter((name) => variables.includes(`${name}=`)),
    ['GIT_SSH_COMMAND'],
  );
});

// No macOS runs these tests, so this holds only the profile that its sandbox would be given.
test("macOS's sandbox is told to deny the secrets, and the command is left as it is", () => {
  const secrets = { directory: '/s "x"', visible: ['/s "x"/open'], files: ['/key'] };
  const rules =
    '(deny file-read-data (subpath "/s \\"x\\"") (subpath "/key")) (allow file-read-data (subpath "/s \\"x\\"/open"))';
  const command = ['--', 'mkdir', '-p', 'a'];
  assert.deepEqual(hiding(['sandbox-exec', '-p', '(version 1)', ...command], secrets), [
    ...['sandbox-exec', '-p', `(version 1) ${rules}`],
    ...command,
  ]);
});
