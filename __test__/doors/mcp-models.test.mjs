// What a client's model sends, and what it is told.

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { escalate, tool, useHost, write } from '../support/host.mjs';
import { CLIENT_INFO, connect, texts, transports } from '../support/mcp.mjs';

describe('a model over MCP', () => {
  const host = useHost();
  let mcp;
  before(async () => {
    mcp = await connect(transports.stdio(host));
  });
  after(() => mcp.close());
  const ask = async (prompt, args) => (await mcp.call('dsh_ask', { prompt, ...args })).structuredContent;

  test('may write every argument as text, and fill the unused ones', async () => {
    const asText = {
      timeout_ms: '20000',
      queue: 'true',
      output_schema: '{"type":"array"}',
      max_tokens: '9000.0',
      attachments: '[]',
    };
    assert.deepEqual((await ask('say:[1]', asText)).output, [1]);
    const filled = {
      timeout_ms: 0,
      max_tokens: 0,
      max_duration_ms: 0,
      output_schema: {},
      attachments: [''],
      session_id: '',
      until: '',
    };
    const { answer, session_id, directory } = await ask('say:prose', filled);
    assert.deepEqual([answer, directory], ['prose', host.root]);
    assert.equal((await ask('say:again', { session_id, cwd: directory })).turn, 2);
    assert.match(
      texts(await mcp.call('dsh_ask', { prompt: 'x', session_id, cwd: host.dir() }))[0],
      /`workspace_id`.*`session_id`$/,
    );
  });

  test("works in its client's first root, and over HTTP never writes in DSH's own directory", async (t) => {
    const [root, client] = [host.dir('根 a'), new Client(CLIENT_INFO, { capabilities: { roots: {} } })];
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    await client.connect(transports.stdio(host));
    const http = await connect(transports.http(host));
    t.after(() => Promise.all([client.close(), http.close()]));
    assert.equal(
      (await client.callTool({ name: 'dsh_ask', arguments: { prompt: 'say:x' } })).structuredContent.directory,
      root,
    );
    const writer = (await http.call('dsh_ask', { prompt: `${write('stray.txt')} say:x` })).structuredContent;
    assert.match(writer.notes[0], /an empty directory of its own/);
    assert.deepEqual([readdirSync(writer.directory), readdirSync(host.dir('cwd'))], [['stray.txt'], []]);
    const reader = await http.call('dsh_ask', { prompt: 'say:x', permission: 'read-only' });
    assert.match(reader.structuredContent.notes[0], /DSH's own directory/);
    const relative = await http.call('dsh_ask', { prompt: 'say:relative', cwd: '.' });
    assert.deepEqual([relative.isError, host.executions('say:relative')], [true, 0]);
    assert.match(relative.content[0].text, /`cwd` is relative.*pass an absolute one/);
  });

  test('finds the status, the reason and the next call in the first block', async () => {
    const gate = host.model.gate();
    const unfinished = await mcp.call('dsh_ask', {
      prompt: `say:Looking ${tool('get_goal', {})} ${gate} say:x`,
      timeout_ms: 2000,
      title: '查找',
    });
    const { task_id } = unfinished.structuredContent;
    assert.match(texts(unfinished)[0], new RegExp(`^Status: timeout.*still going.*dsh_wait with .*${task_id}`));
    assert.match(texts(await mcp.call('dsh_tasks', { search: '查' }))[0], new RegExp(`^${task_id}  running  查找`));
    await mcp.call('dsh_steer', { task_id, text: 'say:steered' });
    gate.open();
    const { answer, elapsed_ms, duration_ms } = (await mcp.call('dsh_wait', { task_id })).structuredContent;
    assert.ok(answer.endsWith('steered') && elapsed_ms > duration_ms);
    assert.match(texts(await mcp.call('dsh_ask', { prompt: 'fail:401' }))[0], /^Status: error.*Check the API key/);
  });

  test('gets refusals, changes and advice as fields', async () => {
    const view = await ask(`${write('a.txt')} ${escalate('true')} say:done`, { cwd: host.dir(), deny_approvals: true });
    assert.deepEqual(
      [view.refusals[0].cause, view.changes[0].path, view.usage.totalTokens],
      ['approval', 'a.txt', 381],
    );
    assert.match(view.advice, /refused 1 of its tool calls/);
  });

  test('is told who can decide an approval', async () => {
    const { pending_items, advice, task_id } = await ask(escalate('rm -r build'));
    assert.deepEqual([pending_items[0].detail, pending_items[0].can_respond], ['rm -r build', false]);
    assert.match(advice, /user.*alone can decide/);
    assert.match(texts(await mcp.call('dsh_status'))[1], /^approvals: off/);
    assert.equal((await host.rpc('ping')).approvals.mode, 'off');
    await mcp.call('dsh_cancel', { task_id });
  });

  test('reads a long Chinese answer in pages of at most 16,000 bytes', async () => {
    const first = await ask('repeat:19000 say:字');
    assert.deepEqual([Buffer.byteLength(first.answer), first.next_call.arguments.offset], [15_999, 5333]);
  });
});
