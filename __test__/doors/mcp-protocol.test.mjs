// MCP on the wire: versions, the tasks extension, the conformance suite, and stdio's manners.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { root } from '../../scripts/build/tools.mjs';
import { escalate, launch, until, useHost } from '../support/host.mjs';
import { CLIENT_INFO, LAUNCHER, modernMeta, rawHttp, rawStdio, texts } from '../support/mcp.mjs';

const HANDSHAKE_VERSIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];
const TASKS = 'io.modelcontextprotocol/tasks';
const askFor = (prompt, args) => ({ name: 'dsh_ask', arguments: { prompt, ...args } });

describe('MCP protocol', () => {
  const host = useHost();
  const activeRuns = async () => (await host.rpc('dsh.ping')).activeRuns.length;

  function open(t, raw, target = host) {
    const server = raw(target);
    t.after(() => server.close());
    return server;
  }

  for (const [name, raw] of Object.entries({ stdio: rawStdio, http: rawHttp })) {
    describe(`over ${name}`, () => {
      for (const version of HANDSHAKE_VERSIONS) {
        test(`${version} is agreed and serves a call`, async (t) => {
          const server = open(t, raw);
          const { result } = await server.initialize(version);
          assert.deepEqual([result.protocolVersion, result.capabilities.tools], [version, {}]);
          assert.deepEqual((await server.request('ping')).result, {});
          assert.deepEqual((await server.request('resources/list')).result, { resources: [] });
          assert.deepEqual((await server.request('prompts/list')).result, { prompts: [] });
          assert.equal((await server.request('no/such')).error.code, -32601);
          assert.equal(texts((await server.request('tools/call', askFor(`say:${version}`))).result)[0], version);
        });
      }

      test('an unknown version is offered the newest that has a handshake', async (t) => {
        assert.equal((await open(t, raw).initialize('1999-01-01')).result.protocolVersion, '2025-11-25');
      });

      test('2026-07-28 needs no handshake', async (t) => {
        const [server, _meta] = [open(t, raw), modernMeta()];
        const { supportedVersions, capabilities } = (await server.request('server/discover', { _meta })).result;
        assert.deepEqual(supportedVersions, [...HANDSHAKE_VERSIONS, '2026-07-28']);
        assert.ok(capabilities.extensions[TASKS]);
        assert.equal((await server.request('tools/list', { _meta })).result.tools.length, 14);
        const { result } = await server.request('tools/call', { ...askFor('say:modern'), _meta });
        assert.deepEqual([result.resultType, texts(result)[0]], ['complete', 'modern']);
      });

      describe('with the tasks extension', () => {
        const _meta = modernMeta({ extensions: { [TASKS]: {} } });
        const start = async (server, prompt) =>
          (await server.request('tools/call', { ...askFor(prompt), _meta })).result;
        const get = async (server, taskId) => (await server.request('tasks/get', { taskId, _meta })).result;
        const ending = (server, taskId) =>
          until(() => get(server, taskId).then((task) => task.status !== 'working' && task));

        test("dsh_ask gives a task that is the bridge's own, and any server can read it", async (t) => {
          const [server, gate] = [open(t, raw), host.model.gate()];
          const { resultType, taskId } = await start(server, `${gate} say:native`);
          assert.equal(resultType, 'task');
          await gate.reached;
          assert.equal((await get(server, taskId)).status, 'working');
          assert.equal((await host.rpc('dsh.tasks.get', { taskId })).status, 'running');
          gate.open();
          const { status, result } = await ending(open(t, raw), taskId);
          assert.deepEqual([status, texts(result)[0]], ['completed', 'native']);
        });

        test('an approval wakes a model without forms once, and tasks/cancel stops the task', async (t) => {
          const server = open(t, raw);
          const { taskId } = await start(server, escalate('true'));
          const woken = await ending(server, taskId);
          assert.match(woken.statusMessage, /approval \S+ for bash/);
          assert.match(woken.result.structuredContent.advice, /waits for the user/);
          const params = { name: 'dsh_wait', arguments: { task_id: taskId }, _meta };
          const again = (await server.request('tools/call', params)).result;
          assert.equal((await get(server, again.taskId)).status, 'working');
          await server.request('tasks/cancel', { taskId: again.taskId, _meta });
          assert.equal((await get(server, again.taskId)).status, 'cancelled');
          assert.equal((await host.rpc('dsh.tasks.get', { taskId })).status, 'running');
          assert.ok((await server.request('tasks/cancel', { taskId, _meta })).result);
          assert.equal((await ending(server, taskId)).status, 'cancelled');
          assert.equal((await host.rpc('dsh.tasks.get', { taskId })).status, 'aborted');
        });

        test('several tasks are one, which ends with the last of them', async (t) => {
          const [server, gate] = [open(t, raw), host.model.gate()];
          const tasks = [{ prompt: 'say:one' }, { prompt: `${gate} say:two` }];
          const { taskId } = (await server.request('tools/call', { name: 'dsh_ask', arguments: { tasks }, _meta }))
            .result;
          await until(async () => (await get(server, taskId)).statusMessage === '1 of 2 tasks have ended');
          gate.open();
          const { result } = await ending(open(t, raw), taskId);
          assert.deepEqual(
            result.structuredContent.tasks.map(({ answer }) => answer),
            ['one', 'two'],
          );
        });

        test('a failed turn is a result with isError, and an unknown task a protocol error', async (t) => {
          const server = open(t, raw);
          const { status, result } = await ending(server, (await start(server, 'fail:401')).taskId);
          assert.deepEqual([status, result.isError], ['completed', true]);
          assert.equal((await server.request('tasks/get', { taskId: 'rpc-none', _meta })).error.code, -32602);
        });
      });
    });
  }

  test('over HTTP, closing the response ends the wait and not the task', async () => {
    const [gate, hangUp] = [host.model.gate(), new AbortController()];
    const { taskId } = await host.ask(`${gate} say:survived`, { wait: false });
    const params = { name: 'dsh_wait', arguments: { task_id: taskId, timeout_ms: 3_600_000 }, _meta: modernMeta() };
    const headers = {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': 'dsh_wait',
    };
    const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params };
    const waiting = host.post(message, { route: '/mcp', headers, signal: hangUp.signal }).then((it) => it.text());
    await until(async () => (await activeRuns()) === 1);
    hangUp.abort();
    await assert.rejects(waiting);
    await until(async () => (await activeRuns()) === 0);
    gate.open();
    assert.equal((await host.rpc('dsh.tasks.wait', { taskId })).text, 'survived');
  });

  describe('the stdio server', () => {
    /** Starts a call that would wait for an hour, and resolves once it is waiting. */
    async function waitingCall(send) {
      const gate = host.model.gate();
      const { taskId } = await host.ask(`${gate} say:survived`, { wait: false });
      const params = { name: 'dsh_wait', arguments: { task_id: taskId, timeout_ms: 3_600_000 } };
      send({ id: 'waiting', method: 'tools/call', params });
      await until(async () => (await activeRuns()) === 1);
      return async function assertOnlyTheWaitEnded() {
        await until(async () => (await activeRuns()) === 0);
        gate.open();
        assert.equal((await host.rpc('dsh.tasks.wait', { taskId })).text, 'survived');
      };
    }

    test('lists its tools before DSH has ever run, and a call says how to start it', async (t) => {
      const server = open(t, rawStdio, { home: host.dir() });
      await server.initialize();
      assert.equal((await server.request('tools/list')).result.tools.length, 14);
      const { result } = await server.request('tools/call', askFor('hi'));
      assert.equal(result.isError, true);
      assert.match(texts(result)[0], /Start DSH/);
    });

    test('takes initialize after server/discover, as Codex sends them', async (t) => {
      const server = open(t, rawStdio);
      await server.request('server/discover', { _meta: modernMeta() });
      assert.equal((await server.initialize('2025-06-18')).result.protocolVersion, '2025-06-18');
      assert.equal((await server.request('tools/call', { name: 'dsh_status' })).result.isError, false);
    });

    test('answers bad lines, goes on, and writes only protocol to stdout', async (t) => {
      const server = open(t, rawStdio);
      const write = (line) => server.child.stdin.write(Buffer.concat([Buffer.from(line), Buffer.from('\r\n')]));
      write('not json');
      server.send({ method: 'notifications/initialized' });
      await server.initialize();
      for (const line of ['', [0xc4, 0xe3], '[]', '{"id":"bare"}', 'x'.repeat(17 << 20)]) write(line);
      write('\ufeff{"jsonrpc":"2.0","id":"marked","method":"ping"}');
      assert.deepEqual((await server.reply('marked')).result, {});
      assert.equal((await server.request('tools/call', {})).error.code, -32602);
      assert.equal(texts((await server.request('tools/call', askFor('say:alive'))).result)[0], 'alive');

      const { code, stdout } = await server.close();
      assert.equal(code, 0);
      assert.ok(stdout.endsWith('\n') && server.messages().every(({ jsonrpc }) => jsonrpc === '2.0'));
      const errors = server.messages().flatMap(({ id, error }) => (error ? [`${id} ${error.code}`] : []));
      assert.deepEqual(errors, ['null -32700', 'null -32700', 'null -32600', 'bare -32600', 'null -32600', '2 -32602']);
    });

    test('reports a bad flag on stderr alone', async () => {
      const { code, stdout, stderr } = await launch(process.execPath, [LAUNCHER, '--wait-ms', 'soon']).done;
      assert.deepEqual([code, stdout], [2, '']);
      assert.match(stderr, /--wait-ms/);
    });

    test('serves other requests while one waits, and never answers a cancelled one', async (t) => {
      const server = open(t, rawStdio);
      await server.initialize();
      const assertOnlyTheWaitEnded = await waitingCall(server.send);
      assert.match(texts((await server.request('tools/call', { name: 'dsh_status' })).result)[0], /active runs: 1$/);
      server.send({ method: 'notifications/cancelled', params: { requestId: 'waiting' } });
      await assertOnlyTheWaitEnded();
      await server.close();
      assert.ok(server.messages().every(({ id }) => id !== 'waiting'));
    });

    test('at the end of input finishes short calls, abandons a wait and exits 0', async (t) => {
      const server = open(t, rawStdio);
      await server.initialize();
      const assertOnlyTheWaitEnded = await waitingCall(server.send);
      server.send({ id: 'last', method: 'tools/call', params: { name: 'dsh_status' } });
      assert.equal((await server.close()).code, 0);
      assert.equal((await server.reply('last')).result.isError, false);
      await assertOnlyTheWaitEnded();
    });

    test('exits when its client is killed in mid-call', async (t) => {
      const relay = `process.stdin.pipe(require('node:child_process')
        .spawn(process.execPath, [process.argv[1]], { stdio: ['pipe', 'pipe', 'inherit'] }).stdin)`;
      const client = launch(process.execPath, ['-e', relay, LAUNCHER], { env: { DSH_HOME: host.home }, input: null });
      t.after(() => client.child.kill('SIGKILL'));
      const send = (message) => client.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
      const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: CLIENT_INFO };
      send({ id: 1, method: 'initialize', params });
      const assertOnlyTheWaitEnded = await waitingCall(send);
      client.child.kill('SIGKILL');
      // The server shares the client's stderr, which therefore closes only when both are gone.
      assert.equal((await client.done).stderr, '');
      await assertOnlyTheWaitEnded();
    });
  });

  describe('@modelcontextprotocol/conformance', () => {
    const suite = join(root, 'node_modules', '@modelcontextprotocol', 'conformance', 'dist', 'index.js');
    const preload = new URL('../support/node20-glob.mjs', import.meta.url).href;
    // The suite cannot send a token. Every other header passes as it came, Host and Origin included.
    const proxy = createServer((incoming, outgoing) => {
      const headers = { ...incoming.headers, authorization: `Bearer ${host.token}` };
      const forwarded = request(`${host.url}/mcp`, { method: incoming.method, headers }, (reply) => {
        reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
      });
      incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
    });
    /** By scenario, the status of each of its checks. */
    const outcomes = {};

    before(async () => {
      await once(proxy.listen(0, '127.0.0.1'), 'listening');
      const [url, dir] = [`http://127.0.0.1:${proxy.address().port}/mcp`, host.dir()];
      const args = ['--import', preload, suite, 'server', '--url', url, '--suite', 'all', '--output-dir', dir];
      const { stderr } = await launch(process.execPath, args, { cwd: dir }).done;
      for (const run of readdirSync(dir)) {
        const checks = JSON.parse(readFileSync(join(dir, run, 'checks.json'), 'utf8'));
        const scenario = run.match(/^server-(.+)-\d{4}-\d\d-\d\dT/)[1];
        const judged = checks.filter(({ status }) => status !== 'INFO');
        outcomes[scenario] = Object.fromEntries(judged.map(({ id, status }) => [id, status]));
      }
      assert.notDeepEqual(outcomes, {}, stderr);
    });
    after(() => proxy.close().closeAllConnections());

    const applicable = [
      'server-initialize',
      'ping',
      'tools-list',
      'tools-call-error',
      'tools-call-simple-text',
      'resources-list',
      'prompts-list',
      'server-sse-multiple-streams',
    ];
    for (const scenario of applicable) {
      test(scenario, () => assert.deepEqual([...new Set(Object.values(outcomes[scenario]))], ['SUCCESS']));
    }

    test('dns-rebinding-protection, except that a page on localhost is refused as well', () => {
      assert.deepEqual(outcomes['dns-rebinding-protection'], {
        'localhost-host-rebinding-rejected': 'SUCCESS',
        'localhost-host-valid-accepted': 'FAILURE',
      });
    });

    /** These are written for what the suite's own example server has. */
    const inapplicable = {
      exampleTools: ['tools-call-with-progress', 'json-schema-2020-12', 'server-sse-polling'],
      resultsThatAreNotText: ['image', 'audio', 'embedded-resource', 'mixed-content'].map((it) => `tools-call-${it}`),
      exampleRequestsToTheClient: [
        'tools-call-sampling',
        'tools-call-elicitation',
        'elicitation-sep1034-defaults',
        'elicitation-sep1330-enums',
      ],
      undeclaredCapabilities: ['logging-set-level', 'tools-call-with-logging', 'completion-complete'],
      resources: ['read-text', 'read-binary', 'templates-read', 'subscribe', 'unsubscribe'].map(
        (it) => `resources-${it}`,
      ),
      prompts: ['simple', 'with-args', 'embedded-resource', 'with-image'].map((it) => `prompts-get-${it}`),
    };

    test('every scenario of the suite is either checked or known not to apply', () => {
      const known = [...applicable, 'dns-rebinding-protection', ...Object.values(inapplicable).flat()];
      assert.deepEqual(Object.keys(outcomes).sort(), known.sort());
    });
  });
});
