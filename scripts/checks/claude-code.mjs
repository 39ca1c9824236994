// Has the real Claude Code delegate to the real DSH, and prints what its model is shown each time.
// Both models are scripted, on loopback. It is not part of `npm test`, because Claude Code is a large download.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { bash, escalate, launch, TestHost, write } from '../../__test__/support/host.mjs';
import { makeRepository, readFiles } from '../../__test__/support/repositories.mjs';
import { stage } from '../build/stage.mjs';
import { hostDir, installHost, run } from '../build/tools.mjs';

const VERSION = '2.1.358';
const installDir = join(hostDir, 'claude-code');
const claude = join(
  installDir,
  'node_modules',
  '@anthropic-ai',
  `claude-code-${process.platform}-${process.arch}`,
  'claude',
);

/** Claude Code's model. `script` yields the tool calls of each message, and is given their results. */
async function startModel(script) {
  let failure;
  async function nextBlocks({ messages, tools }) {
    if (!tools?.length) return [];
    const blocks = messages.findLast(({ role }) => role === 'user').content;
    const results = [blocks].flat().filter(({ type }) => type === 'tool_result');
    const shown = results.map(({ content }) =>
      typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'),
    );
    for (const text of shown) console.log(`  shown: ${text}\n`);
    const { value = [] } = await script.next(shown).catch((error) => {
      failure = error;
      return {};
    });
    for (const [name, input] of value) console.log(`${name} ${JSON.stringify(input)}`);
    return value;
  }
  const server = createServer(async (request, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
    const send = (type, body) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...body })}\n\n`);
    const calls = await nextBlocks(await json(request));
    const usage = { input_tokens: 1, output_tokens: 1 };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    send('message_start', {
      message: { id: crypto.randomUUID(), role: 'assistant', model: 'scripted', content: [], usage },
    });
    const blocks = calls.map(([name, input]) => [
      { type: 'tool_use', id: `toolu_${crypto.randomUUID()}`, name: `mcp__dsh__${name}`, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    ]);
    if (calls.length === 0)
      blocks.push([
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ]);
    for (const [index, [content_block, delta]] of blocks.entries()) {
      send('content_block_start', { index, content_block });
      send('content_block_delta', { index, delta });
      send('content_block_stop', { index });
    }
    send('message_delta', { delta: { stop_reason: calls.length ? 'tool_use' : 'end_turn' }, usage });
    send('message_stop', {});
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close(), failure: () => failure };
}

async function drive(host, cwd, script, setupFlags = []) {
  const model = await startModel(script);
  const home = host.dir();
  const env = {
    HOME: home,
    CLAUDE_CONFIG_DIR: home,
    PATH: [dirname(claude), dirname(process.execPath)].join(delimiter),
    ANTHROPIC_API_KEY: 'scripted',
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const setup = [join(host.packageDir, 'bin', 'dsh-rpc.mjs'), 'setup', 'claude', '--write', ...setupFlags];
  const chat = ['-p', 'Delegate to DSH.', '--permission-mode', 'default', '--allowedTools', 'mcp__dsh'];
  try {
    for (const [program, args, extra] of [
      [process.execPath, setup, { DSH_HOME: host.home }],
      [claude, chat],
    ]) {
      const { code, stdout, stderr } = await launch(program, args, { cwd, env: { ...env, ...extra }, timeout: 300_000 })
        .done;
      assert.equal(code, 0, stdout + stderr);
    }
    assert.ifError(model.failure());
    assert.ok((await script.next()).done, 'Claude Code stopped before the end of the script');
  } finally {
    model.close();
  }
}

/** One call, and what the model is shown of its result. */
async function* call(name, input) {
  const [shown] = yield [[name, input]];
  return shown.startsWith('{') ? JSON.parse(shown) : shown;
}

/** Each step uses only what the last result showed. */
async function* everyday(host, cwd) {
  const edit = yield* call('dsh_ask', { prompt: `${write('a.txt')} say:Edited.` });
  assert.deepEqual([edit.directory, edit.changes[0].path, existsSync(join(cwd, 'a.txt'))], [cwd, 'a.txt', true]);

  const refused = yield* call('dsh_ask', { prompt: `${write('b.txt')} say:All done.`, permission: 'read-only' });
  assert.match(refused.advice, /may not be done/);

  const asking = yield* call('dsh_ask', { prompt: `${escalate('true')} say:Installed.` });
  yield* call('dsh_respond', { id: asking.pending_items[0].id, decision: 'allow-once' });
  assert.equal((yield* call(asking.next_call.tool, asking.next_call.arguments)).answer, 'Installed.');

  assert.equal((yield* call('dsh_ask', { prompt: 'say:And more.', session_id: edit.session_id, cwd })).turn, 2);

  const gate = host.model.gate();
  const slow = yield* call('dsh_ask', { prompt: `${gate} say:Wrong way.`, timeout_ms: 1000 });
  yield* call('dsh_steer', { task_id: slow.task_id, text: 'say:Right way.' });
  gate.open();
  assert.match((yield* call(slow.next_call.tool, slow.next_call.arguments)).answer, /Right way/);

  assert.match(yield* call('dsh_ask', { prompt: 'fail:401' }), /Check the API key/);
}

/** As a named client that may only read. */
async function* confined() {
  const refusal = yield* call('dsh_ask', { prompt: 'say:Wide.', permission: 'danger-full-access' });
  const [permission] = refusal.match(/read-only/);
  assert.equal((yield* call('dsh_ask', { prompt: 'say:Narrow.', permission })).answer, 'Narrow.');
}

/** Starts isolated tasks of ten seconds in one message, reads their diffs, and applies all but a third. */
async function* fanOut(names) {
  const started = performance.now();
  const ask = (name) => [
    'dsh_ask',
    { prompt: `sleep:10000 ${bash(`echo ${name} > ${name}`)} say:Done.`, isolate: true, wait: false },
  ];
  const task_ids = (yield names.map(ask)).map((shown) => JSON.parse(shown).task_id);
  assert.ok((yield* call('dsh_wait', { task_ids })).finished);
  yield task_ids.map((task_id) => ['dsh_diff', { task_id }]);
  yield task_ids.slice(0, 2).map((task_id) => ['dsh_apply', { task_id }]);
  return performance.now() - started;
}

async function* oneThenThree(repo) {
  const [one, three] = [yield* fanOut(['a']), yield* fanOut(['b', 'c', 'd'])];
  assert.deepEqual(Object.keys(readFiles(repo)).sort(), ['README.md', 'a', 'b', 'c']);
  console.log(`Three tasks took ${(three / one).toFixed(2)}x the time of one.`);
}

installHost();
if (!existsSync(claude)) {
  run('npm', [
    'install',
    '--prefix',
    installDir,
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    `@anthropic-ai/claude-code@${VERSION}`,
  ]);
}
stage('debug');
const host = new TestHost({ config: { approvals: { mode: 'delegate' } } });
try {
  await host.open();
  const project = host.dir('project');
  await drive(host, project, everyday(host, project));
  await host.rpc('dsh.clients.add', { name: 'reader', anyDir: true, permissionPresets: ['read-only'] });
  await drive(host, project, confined(), ['--client', 'reader']);
  const repo = makeRepository();
  await drive(host, repo, oneThenThree(repo));
  console.log(`Claude Code ${VERSION} went through every step.`);
} finally {
  await host.dispose();
}
