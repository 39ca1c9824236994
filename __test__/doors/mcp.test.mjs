// The tools, as the official SDK uses them over both transports.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { escalate, tool, until, useHost } from '../support/host.mjs';
import { connect, LAUNCHER, texts, transports } from '../support/mcp.mjs';

describe('MCP tools', () => {
  const host = useHost({ config: { approvals: { mode: 'delegate' } }, model: { fallback: ' ' } });
  const activeRuns = async () => (await host.rpc('dsh.ping')).activeRuns.length;
  const statusOf = async (taskId) => (await host.rpc('dsh.tasks.get', { taskId })).status;

  async function connectFor(t, transport) {
    const client = await connect(transport);
    t.after(() => client.close());
    return client;
  }

  for (const [name, transport] of Object.entries(transports)) {
    describe(`over ${name}`, () => {
      let mcp;
      before(async () => {
        mcp = await connect(transport(host));
      });
      after(() => mcp.close());

      const ask = async (prompt, args) => (await mcp.call('dsh_ask', { prompt, ...args })).structuredContent;
      const follow = ({ next_call }) => mcp.call(next_call.tool, next_call.arguments);
      const textOf = async (name, args) => {
        const result = await mcp.call(name, args);
        assert.ok(!result.isError, texts(result).join('\n'));
        return texts(result)[0];
      };

      test('the list is small, strict and truthful about what only reads', async () => {
        const { tools } = await mcp.listTools();
        assert.ok(Buffer.byteLength(JSON.stringify(tools)) < 13_000, `${JSON.stringify(tools).length} bytes`);
        const names = (readOnly) => tools.filter((it) => it.annotations.readOnlyHint === readOnly).map((it) => it.name);
        assert.deepEqual(names(false), [
          'dsh_ask',
          'dsh_apply',
          'dsh_steer',
          'dsh_cancel',
          'dsh_respond',
          'dsh_workspaces',
        ]);
        assert.equal(
          names(true).join(' '),
          'dsh_wait dsh_diff dsh_tasks dsh_sessions dsh_history dsh_models dsh_permissions dsh_status',
        );
        for (const { title, description, inputSchema } of tools) {
          assert.ok(title && description);
          assert.equal(inputSchema.additionalProperties, false);
        }
        assert.equal(mcp.getServerVersion().name, 'dsh-rpc');
        assert.match(mcp.getInstructions(), /full prompt, cwd/);
      });

      test('dsh_ask answers, and dsh_wait, dsh_sessions and dsh_history find the turn', async () => {
        const cwd = host.dir();
        const prompt = `${tool('write', { file_path: join(cwd, 'a.txt'), content: 'a' })} say:你好`;
        const result = await mcp.call('dsh_ask', { prompt, cwd });
        const { session_id, task_id, answer, status, next_call } = result.structuredContent;
        assert.deepEqual([result.isError, answer, status, next_call], [false, '你好', 'completed', undefined]);
        const [first, summary, footer] = texts(result);
        assert.equal(first, '你好');
        assert.match(
          summary,
          new RegExp(`^— session ${session_id} · turn 1 · completed · \\d+\\.\\ds · 1 tool calls$`),
        );
        assert.ok(footer.startsWith(`task ${task_id}`));
        assert.ok(existsSync(join(cwd, 'a.txt')));

        assert.equal(await textOf('dsh_wait', { session_id }), '你好');
        assert.equal(await textOf('dsh_wait', { task_id }), '你好');
        assert.match(await textOf('dsh_history', { session_id }), /^user: .*^tool: write .*^assistant: 你好$/ms);
        const sessions = await mcp.call('dsh_sessions', { limit: 500 });
        assert.ok(texts(sessions)[0].split('\n').includes(`${session_id}  idle  ${cwd}`));
        const listed = await until(async () => {
          const { sessions } = (await mcp.call('dsh_sessions')).structuredContent;
          return sessions.find((it) => it.session_id === session_id && it.title === 'Scripted title');
        });
        assert.equal(listed.latest_task_id, task_id);
      });

      test('what dsh_workspaces, dsh_models and dsh_permissions list, dsh_ask takes', async () => {
        const path = host.dir();
        const [, workspace_id] = (await textOf('dsh_workspaces', { path, title: 'Demo' })).match(/^workspace (\S+) /);
        assert.ok((await textOf('dsh_workspaces')).includes(`${workspace_id}  Demo  [ok, 0 sessions]\n  ${path}`));
        const [, model] = (await textOf('dsh_models')).match(/^ {2}(\S+)/m);
        assert.match(await textOf('dsh_permissions'), /^ {2}read-only {2}.*^\* workspace-write/ms);

        const marker = randomUUID();
        const write = tool('write', { file_path: join(path, 'a.txt'), content: 'a' });
        const view = await ask(`${marker} ${write} say:done`, { workspace_id, model, permission: 'read-only' });
        assert.deepEqual(view.notes, ['refused: write (the sandbox denied it)']);
        assert.ok(model.endsWith(`/${host.requests.find(({ prompt }) => prompt?.includes(marker)).body.model}`));
      });

      test('dsh_status has its four lines', async () => {
        const { version } = await host.rpc('dsh.ping');
        const lines = [`plugin: dsh-rpc-agent ${version}`, `endpoint: ${host.url}`, 'token source: generated'];
        assert.equal(await textOf('dsh_status'), [...lines, 'active runs: 0'].join('\n'));
      });

      test('a project keeps its session, and a key its task', async () => {
        const [project, idempotency_key] = [randomUUID(), randomUUID()];
        const first = await ask(`say:${project}`, { project, idempotency_key });
        assert.equal((await ask(`say:${project}`, { project, idempotency_key })).task_id, first.task_id);
        assert.equal(host.executions(project), 1);
        const second = await ask('say:again', { project, until: 'turn' });
        assert.deepEqual([second.session_id, second.turn], [first.session_id, 2]);
      });

      test('attachments and an output schema reach the task', async () => {
        const file = join(host.dir(), `${randomUUID()}.txt`);
        writeFileSync(file, 'notes');
        const output_schema = { type: 'object', required: ['n'] };
        const view = await ask('say:{"n":1} chunks:1', { attachments: [file], output_schema });
        assert.deepEqual(view.output, { n: 1 });
        assert.ok(JSON.stringify(host.requests.at(-1).body).includes(file.slice(-40)));
      });

      test('a turn that outlasts the wait is no error, and the named call gets its answer', async () => {
        const [gate, marker] = [host.model.gate(), randomUUID()];
        const result = await mcp.call('dsh_ask', { prompt: `${gate} say:${marker}`, timeout_ms: 1000 });
        const view = result.structuredContent;
        assert.deepEqual([result.isError, view.finished], [false, false]);
        assert.ok(view.activity && view.session_id);
        assert.ok(texts(result).at(-1).endsWith(`next: call dsh_wait with {"task_id":"${view.task_id}"}`));
        gate.open();
        assert.equal(texts(await follow(view))[0], marker);
        assert.equal(host.executions(marker), 1);
      });

      test('progress says what the task is doing', async () => {
        const gate = host.model.gate();
        const seen = [];
        const onprogress = (progress) => seen.push(progress) === 2 && gate.open();
        const result = await mcp.call('dsh_ask', { prompt: `${gate} say:late` }, { onprogress });
        assert.equal(texts(result)[0], 'late');
        assert.ok(seen[0].progress < seen[1].progress);
        assert.ok(seen.every(({ message }) => message.length > 0));
      });

      test('cancelling a request ends the wait and not the task', async () => {
        const [gate, idempotency_key, cancel] = [host.model.gate(), randomUUID(), new AbortController()];
        const args = { prompt: `${gate} say:survived`, idempotency_key, timeout_ms: 3_600_000 };
        const asked = mcp.call('dsh_ask', args, { signal: cancel.signal });
        await gate.reached;
        await until(async () => (await activeRuns()) === 1);
        cancel.abort();
        await assert.rejects(asked);
        await until(async () => (await activeRuns()) === 0);
        const { taskId, status } = await host.rpc('dsh.tasks.get', { idempotencyKey: idempotency_key });
        assert.equal(status, 'running');
        gate.open();
        assert.equal(await textOf('dsh_wait', { task_id: taskId }), 'survived');
      });

      for (const key of ['task_id', 'session_id']) {
        test(`dsh_cancel stops the task by its ${key}`, async () => {
          const gate = host.model.gate();
          const view = await ask(`${gate} say:never`, { timeout_ms: 1000 });
          await gate.reached;
          assert.equal(await textOf('dsh_cancel', { [key]: view[key] }), `cancelled ${view[key]}`);
          const result = await follow(view);
          assert.deepEqual([result.isError, result.structuredContent.status], [true, 'aborted']);
          assert.match(texts(result)[2], /^reason: \{"kind":"aborted"/);
        });
      }

      test('dsh_ask returns at an approval, which dsh_respond decides', async () => {
        const file = join(host.dir(), 'allowed');
        const view = await ask(`${escalate(`touch ${file}`)} say:done`);
        assert.equal(view.finished, false);
        const [, id] = view.pending[0].match(/^approval (\S+) for bash/);
        assert.match(await textOf('dsh_respond', { id, decision: 'allow-once' }), /dsh_wait/);
        assert.equal(texts(await follow(view))[0], 'done');
        assert.ok(existsSync(file));
      });

      test('dsh_respond answers a question', async () => {
        const questions = [{ id: 'colour', question: 'Which?', options: [{ label: 'red' }, { label: 'blue' }] }];
        const view = await ask(`${tool('ask_user_question', { questions })} say:done`);
        const [, id] = view.pending[0].match(/^question (\S+): .*Which\?/);
        const custom = randomUUID();
        await textOf('dsh_respond', { id, answers: [{ id: 'colour', custom }] });
        assert.equal(texts(await follow(view))[0], 'done');
        assert.ok(JSON.stringify(host.requests.at(-1).body).includes(custom));
      });

      test('a turn without text says that it is empty', async () => {
        const result = await mcp.call('dsh_ask', { prompt: 'think:only' });
        assert.deepEqual([result.isError, texts(result)[0]], [false, '(the Harness returned no text)']);
        assert.match(result.structuredContent.notes[0], /^empty/);
      });

      test('a 400 KB answer comes in pages that split no character', async () => {
        const pages = [await ask('repeat:50000 say:a😀好')];
        while (pages.at(-1).next_call) pages.push((await follow(pages.at(-1))).structuredContent);
        assert.ok(pages.every(({ answer }) => [...answer].length <= 20_000 && answer.isWellFormed()));
        assert.ok(pages.map(({ answer }) => answer).join('') === 'a😀好'.repeat(50_000));
        const beyond = await textOf('dsh_wait', { task_id: pages[0].task_id, offset: Number.MAX_SAFE_INTEGER });
        assert.equal(beyond, '(no text after this offset)');
      });

      test('half an emoji is replaced', async () => {
        assert.equal((await ask('say:a\ud83d')).answer, 'a\ufffd');
      });

      test('a failed turn is an error with its reason', async () => {
        const result = await mcp.call('dsh_ask', { prompt: 'fail:401' });
        assert.deepEqual([result.isError, result.structuredContent.status], [true, 'error']);
        assert.match(texts(result)[2], /^reason: .*AUTH/);
      });

      test('a bad call is refused by name', async () => {
        for (const [name, args, message] of [
          ['dsh_ask', {}, /^`prompt` is required$/],
          ['dsh_ask', { prompt: ' ' }, /^`prompt` is required$/],
          ['dsh_wait', {}, /^`session_id` is required$/],
          ['dsh_cancel', {}, /^`session_id` is required$/],
          ['dsh_nope', {}, /^unknown tool: dsh_nope$/],
          ['dsh_ask', { prompt: 'x', sessionId: 's' }, /`sessionId`/],
          ['dsh_ask', { prompt: 'x', queue: 'yes' }, /^`queue`/],
          ['dsh_ask', { prompt: 'x', timeout_ms: 999 }, /^`timeout_ms`/],
          ['dsh_ask', { prompt: 'x', timeout_ms: 1000.5 }, /^`timeout_ms`/],
          ['dsh_sessions', { limit: 501 }, /^`limit`/],
          ['dsh_status', { verbose: true }, /`verbose`/],
          ['dsh_respond', { id: 'x' }, /`decision`.*`answers`/],
          ['dsh_wait', { session_id: 'missing' }, /not found.*\n\{"kind":"session\/not-found"/],
        ]) {
          const result = await mcp.call(name, args);
          assert.equal(result.isError, true);
          assert.match(texts(result)[0], message);
        }
      });
    });
  }

  test('the HTTP server needs the token', async () => {
    await assert.rejects(connect(transports.http({ url: host.url, token: 'not-the-token-at-all' })), { code: 401 });
  });

  test("a wait by session that reports progress gives its own turn, not the next person's", async (t) => {
    const [mcp, gate] = [await connectFor(t, transports.http(host)), host.model.gate()];
    const { sessionId } = await host.ask(`${gate} say:ours`, { wait: false });
    await gate.reached;
    await host.guiPrompt(sessionId, 'say:theirs');
    assert.equal(texts(await mcp.call('dsh_wait', { session_id: sessionId }, { onprogress: gate.open }))[0], 'ours');
    await until(async () => (await host.rpc('dsh.sessions.wait', { sessionId })).text === 'theirs');
  });

  test('--wait-ms bounds a call, and a client that exits stops no task', async (t) => {
    const mcp = await connectFor(t, transports.stdio(host, { args: ['--wait-ms', '1000'] }));
    const gate = host.model.gate();
    const { finished, task_id } = (await mcp.call('dsh_ask', { prompt: `${gate} say:late` })).structuredContent;
    assert.equal(finished, false);
    await mcp.close();
    gate.open();
    await until(async () => (await statusOf(task_id)) === 'completed');
  });

  test("a relative cwd is taken from the stdio server's directory", async (t) => {
    const mcp = await connectFor(t, transports.stdio(host));
    const cwd = host.dir('项目 a');
    const { task_id } = (await mcp.call('dsh_ask', { prompt: 'say:hi', cwd: '项目 a' })).structuredContent;
    assert.equal((await host.rpc('dsh.tasks.get', { taskId: task_id })).cwd, cwd);
  });

  test('the stdio server ignores proxy variables', async (t) => {
    let connections = 0;
    const proxy = createServer((socket) => {
      connections += 1;
      socket.destroy();
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    t.after(() => proxy.close());
    const url = `http://127.0.0.1:${proxy.address().port}`;
    const env = { HTTP_PROXY: url, http_proxy: url, ALL_PROXY: url, all_proxy: url };
    const mcp = await connectFor(t, transports.stdio(host, { env }));
    assert.equal(texts(await mcp.call('dsh_ask', { prompt: 'say:direct' }))[0], 'direct');
    assert.equal(connections, 0);
  });

  test('the launcher runs through a link to it, or to its package', async (t) => {
    const [fileLink, packageLink] = ['dsh-rpc-mcp', 'package'].map((name) => join(host.dir('links'), name));
    symlinkSync(LAUNCHER, fileLink);
    symlinkSync(host.packageDir, packageLink, 'junction');
    for (const launcher of [fileLink, join(packageLink, 'bin', 'dsh-rpc-mcp.mjs')]) {
      const mcp = await connectFor(t, transports.stdio(host, { launcher }));
      assert.match(texts(await mcp.call('dsh_status'))[0], /^plugin: dsh-rpc-agent/);
    }
  });

  test('both clients outlive a restart of DSH between dsh_ask and dsh_wait', async (t) => {
    const [stdio, http] = [await connectFor(t, transports.stdio(host)), await connectFor(t, transports.http(host))];
    const ended = (await stdio.call('dsh_ask', { prompt: 'say:kept' })).structuredContent;
    const [gate, marker] = [host.model.gate(), randomUUID()];
    const asking = stdio.call('dsh_ask', { prompt: `${gate} say:${marker}` });
    await gate.reached;
    await until(async () => (await activeRuns()) === 1);
    await host.stop('SIGKILL');

    const cut = await asking;
    assert.equal(cut.isError, false);
    assert.match(cut.structuredContent.notes[0], /cut short.*before you ask again/);
    const { tool, arguments: args } = cut.structuredContent.next_call;
    const whileDown = await stdio.call(tool, args);
    assert.equal(whileDown.isError, true);
    assert.match(texts(whileDown)[0], /nothing is listening.*Start DSH/);

    await host.start();
    for (const mcp of [stdio, http]) {
      assert.equal(texts(await mcp.call('dsh_wait', { task_id: ended.task_id }))[0], 'kept');
      assert.equal((await mcp.call(tool, args)).structuredContent.status, 'interrupted');
    }
    assert.equal(host.executions(marker), 1);
  });
});
