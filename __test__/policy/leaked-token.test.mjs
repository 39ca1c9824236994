// The main token is useless to a confined command, wherever it found it.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ANY_PRESET, bash, launch, TestHost, until, useHost } from '../support/host.mjs';

const host = useHost({ parentDir: '/var/tmp', config: ANY_PRESET });
const REFUSED = /confined.*DSH_RPC_SESSION.* 403$/s;
const SERVED = /"result".* 200$/s;

const request = (method, params) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
const curl = (token, { url = host.url, body = request('ping'), flags = '' } = {}) =>
  `curl -s -m 20 --noproxy '*' -w ' %{http_code}' ${flags} -H "authorization: Bearer ${token}" -d '${body}' ${url}`;

/** Runs a shell script in a task of `runner`, and gives what it printed. */
async function printedBy(script, { runner = host, cwd = host.dir(), ...params } = {}) {
  writeFileSync(join(cwd, 'script'), script);
  await runner.ask(`${bash('bash script > printed 2>&1')} say:done`, { cwd, ...params });
  return readFileSync(join(cwd, 'printed'), 'utf8');
}

test('every door refuses it', async () => {
  const body = JSON.stringify({ text: 'say:streamed' });
  assert.match(await printedBy(curl(host.token)), REFUSED);
  assert.match(await printedBy(curl(host.token, { url: `${host.url}/stream`, body })), REFUSED);
  assert.match(await printedBy(curl(host.token, { url: `${host.url}/mcp`, body: request('tools/list') })), REFUSED);
  const { port, token } = JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'));
  const task = JSON.stringify({ id: crypto.randomUUID(), text: 'say:two', cwd: host.dir() });
  assert.match(await printedBy(curl(token, { url: `http://127.0.0.1:${port}/tasks`, body: task })), REFUSED);
  assert.match(
    await printedBy(curl(host.token, { url: `${host.url}/health`, flags: '-X GET' })),
    /"authenticated":false/,
  );
});

test('however the command connects, and from a check too', async () => {
  const mapped = host.url.replace('127.0.0.1', '[::ffff:127.0.0.1]');
  assert.match(await printedBy(curl(host.token, { flags: '--interface lo' })), REFUSED);
  assert.match(await printedBy(curl(host.token, { url: mapped, flags: '-g' })), REFUSED);
  const cwd = host.dir();
  await host.ask('say:done', { cwd, check: `${curl(host.token)} > printed` });
  assert.match(readFileSync(join(cwd, 'printed'), 'utf8'), REFUSED);
});

test('a daemon that has left its parent, its session and its variables is refused', async () => {
  const cwd = host.dir();
  writeFileSync(join(cwd, 'daemon'), `until [ -e orphaned ]; do sleep 0.02; done; ${curl(host.token)}; touch finished`);
  const script =
    '(env -i PATH="$PATH" setsid bash daemon &); touch orphaned; until [ -e finished ]; do sleep 0.02; done';
  assert.match(await printedBy(`timeout 30 bash -c '${script}'`, { cwd }), REFUSED);
});

/** Has a confined command ask for a task and exit. The host is stopped meanwhile, so it looks only afterwards. */
async function sendAndExit(token, text, { times = 1 } = {}) {
  const cwd = host.dir();
  const body = request('ask', { text, cwd, wait: false });
  const { port, pathname } = new URL(host.url);
  const head = `POST ${pathname} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer ${token}`;
  // With more to read, the server does not notice the hang-up while it serves the request.
  writeFileSync(join(cwd, 'request'), `${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}GET`);
  const send = `cat request > /dev/tcp/127.0.0.1/${port}`;
  const whileStopped = `touch ready; until [ -e stopped ]; do sleep 0.02; done; ${send}; touch sent`;
  const printed = printedBy(`timeout 30 bash -c '${whileStopped}'; for n in $(seq 2 ${times}); do ${send}; done`, {
    cwd,
  });
  await until(() => existsSync(join(cwd, 'ready')));
  process.kill(host.pid, 'SIGSTOP');
  try {
    writeFileSync(join(cwd, 'stopped'), '');
    await until(() => existsSync(join(cwd, 'sent')));
  } finally {
    process.kill(host.pid, 'SIGCONT');
  }
  assert.equal(await printed, '');
}

test('a command that sends and exits at once starts nothing', async () => {
  await sendAndExit(host.token, 'smuggled say:x', { times: 100 });
  // A named client's token shows that such a request would be carried out.
  const { token } = await host.rpc('dsh.clients.add', { name: 'hasty', anyDir: true });
  await sendAndExit(token, 'entitled say:x');
  await until(() => host.executions('entitled') === 1);
  assert.equal(host.executions('smuggled'), 0);
});

test("a confined command keeps its session's credential, and a named client's token", async () => {
  const { token } = await host.rpc('dsh.clients.add', { name: 'inside', anyDir: true });
  assert.match(await printedBy(curl('$DSH_RPC_SESSION')), SERVED);
  assert.match(await printedBy(curl(token)), SERVED);
});

test("everyone else is served beside a confined command, also from someone else's sandbox", async () => {
  const cwd = host.dir();
  const held = printedBy('touch started; timeout 60 bash -c "until [ -e go ]; do sleep 0.05; done"', { cwd });
  await until(() => existsSync(join(cwd, 'started')));
  const foreign = `bwrap --ro-bind / / --dev /dev --unshare-pid --proc /proc ${curl(host.token)}`;
  for (const command of [curl(host.token), foreign]) {
    assert.match((await launch('bash', ['-c', command]).done).stdout, SERVED);
    assert.match(await printedBy(command, { permissionPreset: 'danger-full-access' }), SERVED);
  }
  writeFileSync(join(cwd, 'go'), '');
  await held;
});

test('a command that another DSH on this home has confined is refused', async (t) => {
  const other = await new TestHost({ sharing: host }).open();
  t.after(() => other.dispose());
  assert.match(await printedBy(curl(host.token), { runner: other }), REFUSED);
});
