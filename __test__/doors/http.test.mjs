// The listener: its files, guards, envelope, limits and reports.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { failure, GBK, range, savedForms, untilRuns } from '../support/helpers.mjs';
import { until, useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const config = { path: 'rpc/', maxBodyBytes: 200_000, maxSessions: 2, logRequests: true };
const host = useHost({ ...withProbe(), config });
const reply = async (body) => (await host.post(body)).json();
const PING = '{"id":1,"method":"ping"}';

/** Unlike `fetch`, this sends whichever headers it is given. */
async function raw(route, { method = 'POST', headers, body, auth = true } = {}) {
  const authorization = auth ? { authorization: `Bearer ${host.token}` } : {};
  const sent = request(new URL(route, host.url), { method, headers: { ...authorization, ...headers }, agent: false });
  const [response] = await once(sent.end(body), 'response');
  const text = Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, headers: response.headers, body: text && JSON.parse(text) };
}

test('the state directory holds a private token and an endpoint without it', () => {
  assert.match(readFileSync(join(host.state, 'token'), 'utf8'), /^[0-9a-f]{64}\n$/);
  for (const name of ['token', 'ledger.sqlite', 'ledger.sqlite-wal', 'bridge.log']) {
    assert.equal(statSync(join(host.state, name)).mode & 0o777, 0o600, name);
  }
  const text = readFileSync(join(host.state, 'endpoint.json'), 'utf8');
  const { url, origin, path, plugin, pid, startedAt, tokenFile } = JSON.parse(text);
  assert.deepEqual([url, path, plugin, pid], [`${origin}/rpc`, '/rpc', 'dsh-rpc-agent', host.pid]);
  assert.match(startedAt, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  assert.equal(tokenFile, join(host.state, 'token'));
  assert.ok(!text.includes(host.token));
});

test('the guards refuse in order, on both POST routes', async () => {
  const evil = { origin: 'https://example.test' };
  for (const [route, bodyCode, parseCode] of [
    ['/rpc', -32600, -32700],
    ['/rpc/stream', -32602, -32602],
  ]) {
    const cases = [
      [{ method: 'GET', headers: evil, auth: false }, 405, -32600, { allow: 'POST' }],
      [{ headers: evil, auth: false }, 403, -32002],
      [{ headers: { host: 'example.test' } }, 403, -32002],
      [{ auth: false, body: '{' }, 401, -32001, { 'www-authenticate': 'Bearer realm="dsh-rpc"' }],
      [{ headers: { authorization: `Bearer ${'0'.repeat(64)}` } }, 401, -32001],
      [{ body: 'x'.repeat(700_000) }, 413, bodyCode, { connection: 'close' }],
      [{ body: '{' }, 400, parseCode],
      [{ body: '['.repeat(5000) }, 400, parseCode],
      [{ body: '[]' }, 400, bodyCode],
    ];
    for (const [options, status, code, headers = {}] of cases) {
      const response = await raw(route, options);
      assert.deepEqual([response.status, response.body.id, response.body.error.code], [status, null, code]);
      for (const [name, value] of Object.entries({ ...headers, 'cache-control': 'no-store' })) {
        assert.equal(response.headers[name], value);
      }
      if (status === 413) assert.deepEqual(response.body.error.data, { limit: 200_000 });
    }
  }
  assert.equal((await raw('/dsh-rpc', { body: PING })).status, 404);
});

test('either header carries the token', async () => {
  for (const headers of [{ authorization: `bEaReR ${host.token}` }, { 'x-dsh-rpc-token': host.token }]) {
    assert.equal((await raw('/rpc', { auth: false, headers, body: PING })).body.result.ok, true);
  }
});

test('health and status need no token, and refuse a page that arrives by DNS rebinding', async () => {
  for (const route of ['/rpc/health', '/rpc/status', '/dsh-rpc/status']) {
    assert.equal((await raw(route, { method: 'GET', auth: false })).body.protocol, '2026-11-04');
    assert.equal((await raw(route, { method: 'HEAD', auth: false })).status, 200);
    const rebound = await raw(route, { method: 'GET', headers: { host: `example.test:${new URL(host.url).port}` } });
    assert.deepEqual([rebound.status, rebound.body], [403, { ok: false, error: 'loopback only' }]);
    const posted = await raw(route);
    assert.deepEqual([posted.status, posted.headers.allow, posted.body], [405, 'GET', { ok: false, error: 'use GET' }]);
  }
  for (const auth of [true, false])
    assert.equal((await raw('/rpc/health', { method: 'GET', auth })).body.authenticated, auth);
});

test('the envelope is JSON-RPC 2.0, a little forgiving', async () => {
  const invalid = [
    5,
    { method: '' },
    { method: 'ping', jsonrpc: '1.0' },
    { method: 'ping', params: null },
    { method: 'ping', id: {} },
  ];
  const batch = [
    ...invalid,
    { method: 'ping' },
    { method: 'nope' },
    { method: 'ping', id: null },
    { method: 'ping', id: 'a', params: [{}] },
    { method: 'ping', id: 2.5, params: [1] },
    { method: 'nope', id: 3 },
  ];
  const replies = await reply(batch);
  assert.deepEqual(
    replies.map(({ jsonrpc, id, error }) => [jsonrpc, id, error?.code]),
    [...invalid.map(() => [null, -32600]), [null, undefined], ['a', undefined], [2.5, -32602], [3, -32601]].map(
      (row) => ['2.0', ...row],
    ),
  );
  const { methods } = await host.rpc('discover');
  assert.deepEqual(replies.at(-1).error.data.available, methods.map(({ name }) => name).sort());
  assert.match(methods.find(({ name }) => name === 'dsh.sessions.ask').params.text, /^string, required/);
  assert.equal((await host.post([{ method: 'ping' }, { method: 'nope' }])).status, 204);
  assert.deepEqual((await host.rpc('ping', { x: 1 })).warnings, ['unknown param `x` was ignored']);
  assert.deepEqual((await reply(range(1001).map(() => ({ method: 'ping' })))).error.data, { limit: 1000 });
});

test('a body saved on Windows gives the same result as a clean one', async () => {
  const body = JSON.stringify({ id: 1, method: 'ask', params: { text: 'say:你好 😀' } }, null, 2);
  for (const [form, bytes] of Object.entries(savedForms(body)))
    assert.equal((await reply(bytes)).result.text, '你好 😀', form);
  const { error } = await reply(Buffer.concat([Buffer.from('{"method":"'), GBK, Buffer.from('"}')]));
  assert.match(error.message, /not valid UTF-8/);
});

test('half an emoji, from a caller or from the host, becomes U+FFFD', async () => {
  assert.equal((await host.ask('say:a\ud83db')).text, 'a\ufffdb');
  await probe(host, 'breakCatalog', { how: 'half-emoji' });
  assert.deepEqual((await host.rpc('models')).failures, ['a\ufffd']);
  assert.equal((await host.ask('halfemoji')).text, 'a\ufffdb');
});

test('a panic, a throw or a rejection costs one reply, and the host lives', async () => {
  await assert.rejects(host.rpc('debug.panic'), { code: -32603 });
  for (const [how, message] of [
    ['throw', /thrown on cue/],
    ['reject', /null/],
    ['bigint', /BigInt/],
  ]) {
    await probe(host, 'breakCatalog', { how });
    await assert.rejects(host.rpc('models'), { code: -32000, message });
  }
  assert.equal((await host.rpc('models')).groups.length, 1);
  assert.equal((await host.ask('say:alive')).text, 'alive');
});

test('status and the log count calls, and hold no token, session id or prompt', async () => {
  const [sessionId, gate] = [await host.session(), host.model.gate()];
  const asking = host.ask(`${gate} say:a-secret-prompt`, { sessionId });
  await gate.reached;
  await failure(host.rpc('a-secret-method'));
  const status = (await raw('/rpc/status', { method: 'GET' })).body;
  assert.deepEqual(
    status.activeRuns.map(({ run, prompt, state, hasSession }) => [run.length, prompt, state, hasSession]),
    [[8, true, 'running', true]],
  );
  const { method, ok, code } = status.calls.recent[0];
  assert.deepEqual([method, ok, code, status.calls.recent.length], ['(unknown)', false, -32601, 12]);
  const counts = Object.values(status.calls.byMethod).map(({ count }) => count);
  assert.deepEqual(
    counts,
    counts.toSorted((a, b) => b - a),
  );
  assert.equal(
    counts.reduce((sum, count) => sum + count),
    status.calls.total,
  );
  gate.open();
  const { taskId } = await asking;
  const log = () => readFileSync(join(host.state, 'bridge.log'), 'utf8');
  await until(() => log().includes(taskId));
  assert.match(log(), /method="dsh.sessions.ask" .*outcome="ok"/);
  for (const secret of [host.token, sessionId, 'a-secret'])
    assert.ok(!(JSON.stringify(status) + log()).includes(secret));
});

test('maxSessions caps waiting calls and held tasks', async () => {
  const [sessionId, gate] = [await host.session(), host.model.gate()];
  const waits = [host.ask(`${gate} say:ok`, { sessionId })];
  await gate.reached;
  waits.push(host.rpc('dsh.sessions.wait', { sessionId }));
  await untilRuns(host, 2);
  await assert.rejects(host.ask('say:no'), { code: -32004, data: { limit: 2 } });
  const hold = () => host.ask('say:held', { sessionId, queue: true, wait: false });
  const held = [await hold(), await hold()];
  await assert.rejects(hold(), { code: -32004, data: { limit: 2 } });
  gate.open();
  await Promise.all(waits);
  for (const { taskId } of held) assert.equal((await host.rpc('dsh.tasks.wait', { taskId })).text, 'held');
});

test('connections past the limit, and requests that never finish, are turned away', async () => {
  const { port } = new URL(host.url);
  const open = async (start) => {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    await once(socket, 'connect');
    socket.write(start);
    return socket.toArray().then(String);
  };
  const head = `POST /rpc HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${host.token}\r\n`;
  assert.match(await open(`${head}x: ${'x'.repeat(300_000)}\r\n\r\n`).catch((error) => error.code), /431|ECONNRESET/);
  assert.match(await open(`${head}content-length: 9999999999\r\n\r\nx`), /^HTTP\/1.1 413/);
  const slowBody = open(`${head}content-length: 10\r\n\r\n{`);
  const slowHeads = Promise.all(range(1026).map(() => open(head).catch(() => '')));
  const refusal = await until(() =>
    host.rpc('ping').then(
      () => null,
      (error) => error.status === 503 && error,
    ),
  );
  assert.deepEqual([refusal.code, refusal.data], [-32004, { limit: 1026 }]);
  assert.match(await slowBody, /^HTTP\/1.1 400.*took over 30 s/s);
  await slowHeads;
  assert.equal((await host.rpc('ping')).ok, true);
});

test('ping, health, status and tasks.get are answered while the JS thread is blocked', async () => {
  const { taskId } = await host.ask('say:stored');
  await probe(host, 'block', { ms: 600_000 });
  // The host's own server stops answering, and stays so until the host is killed.
  await until(() =>
    fetch(host.webOrigin, { signal: AbortSignal.timeout(500) }).then(
      () => false,
      () => true,
    ),
  );
  assert.equal((await host.rpc('ping')).pid, host.pid);
  assert.equal((await host.rpc('dsh.tasks.get', { taskId })).text, 'stored');
  for (const route of ['health', 'status']) assert.equal((await raw(`/rpc/${route}`, { method: 'GET' })).status, 200);
});
