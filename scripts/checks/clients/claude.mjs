// The real Claude Code, with a scripted model on loopback.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { launch } from '../../../__test__/support/host.mjs';
import { hostDir, run } from '../../build/tools.mjs';

export const VERSION = '2.1.358';
const installDir = join(hostDir, 'claude-code');
export const claude = join(
  installDir,
  'node_modules',
  '@anthropic-ai',
  `claude-code-${process.platform}-${process.arch}`,
  'claude',
);

/** Claude Code's model. `script` yields the tool calls of each message, and is given their results. */
export async function startModel(script) {
  let failure;
  async function nextBlocks({ messages, tools }) {
    if (!tools?.length) return [];
    const blocks = messages.findLast(({ role }) => role === 'user').content;
    const results = [blocks].flat().filter(({ type }) => type === 'tool_result');
    const shown = results.map(({ content }) =>
      typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'),
    );
    for (const text of shown) console.log(`  shown: ${text}\n`);
    // Anything else that the model is sent, such as the notice that wakes it.
    const said = [blocks]
      .flat()
      .map((block) => block.text ?? (typeof block === 'string' ? block : ''))
      .join('\n');
    const { value = [] } = await script.next(Object.assign(shown, { said })).catch((error) => {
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

export function installClaude() {
  if (existsSync(claude)) return;
  const quiet = ['--ignore-scripts', '--no-audit', '--no-fund'];
  run('npm', ['install', '--prefix', installDir, ...quiet, `@anthropic-ai/claude-code@${VERSION}`]);
}

export async function setUp(host, env, flags) {
  const args = [join(host.packageDir, 'bin', 'dsh-rpc.mjs'), 'setup', 'claude', ...flags];
  const { code, stdout, stderr } = await launch(process.execPath, args, { env: { ...env, DSH_HOME: host.home } }).done;
  assert.equal(code, 0, stdout + stderr);
}

/** The environment of a Claude Code that has a home of its own, and calls only `model`. */
export function environment(host, model) {
  const home = host.dir();
  return {
    HOME: home,
    CLAUDE_CONFIG_DIR: home,
    PATH: [dirname(claude), dirname(process.execPath)].join(delimiter),
    ANTHROPIC_API_KEY: 'scripted',
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
}
