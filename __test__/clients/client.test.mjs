// The JS client: on the real host, and against small servers for what the real one never does.

import assert from 'node:assert/strict';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { resolveConnection, rpcCall, rpcStream } from '../../lib/client.mjs';
import { clientDeclarations, manifestFiles } from '../../scripts/build/generate.mjs';
import { root } from '../../scripts/build/tools.mjs';
import { collect, failure } from '../support/helpers.mjs';
import { launch, useHost } from '../support/host.mjs';
import { makeRepository } from '../support/repositories.mjs';

const host = useHost();

async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}/dsh-rpc` };
}

/** Makes this process use a home of its own, and returns a function that publishes a URL there. */
function fakeHome() {
  process.env.DSH_HOME = host.dir();
  const state = join(process.env.DSH_HOME, 'dsh-rpc');
  mkdirSync(state);
  writeFileSync(join(state, 'token'), host.token);
  return (endpoint) => writeFileSync(join(state, 'endpoint.json'), JSON.stringify(endpoint));
}

test('it finds the bridge through DSH_HOME, calls it and streams', async () => {
  process.env.DSH_HOME = host.home;
  assert.deepEqual([resolveConnection().url, resolveConnection().endpoint.pid], [host.url, host.pid]);
  assert.equal((await rpcCall('ask', { text: 'say:你好' })).text, '你好');
  assert.equal((await collect(rpcStream({ text: 'repeat:50000 say:字' }))).at(-1).text, '字'.repeat(50_000));
  await assert.rejects(rpcCall('nope'), { code: -32601, status: 200 });
  await assert.rejects(rpcCall('ping', {}, { token: 'wrong' }), { code: -32001, status: 401 });
  await assert.rejects(collect(rpcStream({}, { token: 'wrong' })), { code: -32001, status: 401 });
  await assert.rejects(rpcCall('ping', {}, { url: `${host.webOrigin}/dsh-rpc` }), {
    code: -32000,
    message: /not mounted/,
  });
});

test("a check finds the programs on the caller's PATH, unless it sends none", async (t) => {
  const [cwd, { PATH }] = [makeRepository(), process.env];
  const programs = join(cwd, 'my 100% 程序');
  mkdirSync(programs);
  writeFileSync(join(programs, 'only-mine'), '#!/bin/sh\necho found\n', { mode: 0o755 });
  process.env.PATH = programs + delimiter + PATH;
  t.after(() => Object.assign(process.env, { PATH }));
  const ask = (options) =>
    rpcCall('ask', { text: 'say:x', cwd, check: 'only-mine' }, { url: host.url, token: host.token, ...options });
  assert.equal((await ask()).check.output, 'found');
  assert.match((await ask({ searchPath: null })).reason.message, /cannot be found or run, on DSH's PATH/);
});

test('a host that has gone, or does not know the token, is passed over for the one that has the session', async (t) => {
  const publish = fakeHome();
  const instances = join(process.env.DSH_HOME, 'dsh-rpc', 'instances');
  mkdirSync(instances);
  t.mock.method(process, 'kill', () => true);
  async function hostThatSays(pid, status, reply) {
    const { server, url } = await serve(t, (request, response) => {
      if (request.method === 'GET') response.end(JSON.stringify({ pid }));
      else response.writeHead(status).end(JSON.stringify(reply));
    });
    writeFileSync(join(instances, `${pid}.json`), JSON.stringify({ url, pid }));
    return { server, url, pid };
  }
  const held = { code: -32004, message: 'held', data: { kind: 'session/writer-held' } };
  const { url, pid } = await hostThatSays(1, 200, { error: held });
  publish({ url, pid });
  const gone = await hostThatSays(2);
  await hostThatSays(3, 401, { error: { code: -32001, message: 'wrong token' } });
  await new Promise((resolve) => gone.server.close(resolve));
  await assert.rejects(rpcCall('ping'), held);
  await hostThatSays(4, 200, { result: 'here' });
  assert.equal(await rpcCall('ping'), 'here');
});

test('a request waits for an exiting host to let go of its session', async (t) => {
  const publish = fakeHome();
  const held = { error: { code: -32004, message: 'held', data: { kind: 'session/writer-held' } } };
  const replies = [held, held, { result: 'free' }];
  const { url } = await serve(t, (_, response) => response.end(JSON.stringify(replies.shift())));
  publish({ url });
  assert.equal(await rpcCall('ping'), 'free');
});

test('it says what is missing, and falls back to the origin', () => {
  const publish = fakeHome();
  assert.throws(resolveConnection, /no bridge has published/);
  assert.throws(() => resolveConnection({ url: 'file:///x' }), /not an http/);
  assert.throws(() => resolveConnection({ url: '' }), /`url` is empty/);
  publish({ origin: 'http://127.0.0.1:1' });
  assert.equal(resolveConnection().url, 'http://127.0.0.1:1/dsh-rpc');
});

test('a refused address is tried again only if the published one has changed', async (t) => {
  const publish = fakeHome();
  const { server, url } = await serve(t);
  await new Promise((resolve) => server.close(resolve));
  publish({ url, pid: 4242, startedAt: 'noon' });
  const refusal = await failure(rpcCall('ping'));
  assert.equal(refusal.code, 'ECONNREFUSED');
  for (const part of ['nothing is listening', url, 'pid 4242', 'health --wait'])
    assert.ok(refusal.message.includes(part), part);

  const republish = () => publish({ url: host.url });
  subscribe('net.client.socket', republish);
  t.after(() => unsubscribe('net.client.socket', republish));
  assert.equal((await rpcCall('ping')).pid, host.pid);
  await assert.rejects(rpcCall('ping', {}, { url }), { code: 'ECONNREFUSED' });
});

test('a request that may have arrived is never sent again', async (t) => {
  const publish = fakeHome();
  let arrived = 0;
  const { url } = await serve(t, (request) => {
    publish({ url: host.url });
    if (++arrived === 1) request.socket.destroy();
  });
  publish({ url });
  await assert.rejects(rpcCall('ask', { text: 'say:not-resent' }), { code: 'ECONNRESET' });
  await assert.rejects(rpcCall('ask', { text: 'say:not-resent' }, { url, timeoutMs: 200 }), { code: 'ETIMEDOUT' });
  assert.equal(host.executions('not-resent'), 0);
});

test('a line that is not JSON is passed on as malformed', async (t) => {
  const { url } = await serve(t, (_, response) => response.end('oops\n\n{"type":"result"}'));
  assert.deepEqual(await collect(rpcStream({}, { url, token: 't' })), [
    { type: 'malformed', line: 'oops' },
    { type: 'result' },
  ]);
});

test('the generated files are fresh, and the declarations catch mistakes in a program that uses the package', async () => {
  for (const [path, text] of [...clientDeclarations(), ...manifestFiles()]) {
    assert.equal(readFileSync(path, 'utf8'), text, `${path} is stale; run \`npm run generate\``);
  }
  const app = host.dir();
  mkdirSync(join(app, 'node_modules', '@punchact'), { recursive: true });
  symlinkSync(host.packageDir, join(app, 'node_modules', '@punchact', 'dsh-rpc-agent'), 'junction');
  const program = `
    import { rpcCall, rpcStream } from '@punchact/dsh-rpc-agent/http-client';
    const text: string = (await rpcCall('ask', { text: 'hi', until: 'settled' })).text;
    for await (const line of rpcStream({ text })) if (line.type === 'result') line.tools[0].name.trim();
    // @ts-expect-error
    await rpcCall('ask', { text: 'hi', until: 'later' });
    // @ts-expect-error
    (await rpcCall('dsh.tasks.list')).text;`;
  writeFileSync(join(app, 'main.mts'), program);
  const args = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2023', 'main.mts'];
  const { code, stdout } = await launch(join(root, 'node_modules', '.bin', 'tsc'), args, { cwd: app }).done;
  assert.deepEqual([code, stdout], [0, '']);
});
