// The real Codex CLI, with a scripted model on loopback.

import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { hostDir, run } from '../../build/tools.mjs';

export const CODEX_VERSION = '0.177.3';
export const codexDir = join(hostDir, 'codex');
export const binDir = join(codexDir, 'node_modules', '.bin');

export function installCodex() {
  const manifest = join(codexDir, 'node_modules', '@openai', 'codex', 'package.json');
  if (existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === CODEX_VERSION) return;
  const quiet = ['--ignore-scripts', '--no-audit', '--no-fund'];
  run('npm', ['install', '--prefix', codexDir, ...quiet, `@openai/codex@${CODEX_VERSION}`]);
}

/** Codex's model. `script` yields each tool call, is given what the model is shown, and returns its last words. */
export async function startCodexModel(script) {
  const calls = [];
  async function nextItem({ input }) {
    const output = input.findLast(({ type }) => type === 'function_call_output')?.output ?? [];
    const shown = typeof output === 'string' ? output : output.map((part) => part.text).join('\n');
    if (shown) console.log(`  shown: ${shown}\n`);
    const { value, done } = await script.next([shown]).catch((error) => ({ value: error.stack, done: true }));
    if (done) return { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: value }] };
    const [[name, args]] = value;
    const call_id = `call_${calls.push(name)}`;
    return { type: 'function_call', call_id, namespace: 'mcp__dsh', name, arguments: JSON.stringify(args) };
  }
  const server = createServer(async (request, response) => {
    if (request.url !== '/v1/responses') return response.writeHead(404).end();
    const send = (type, body) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...body })}\n\n`);
    const item = await nextItem(await json(request));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    send('response.output_item.done', { item });
    send('response.completed', { response: { id: `response_${calls.length}` } });
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/v1`, close: () => server.close() };
}

/** Everything that would make Codex call out is off. The limit on a result is the one that its own models have. */
export const offlineConfig = (modelUrl) => `# The user's own settings
model = "scripted"
model_provider = "scripted"
tool_output_token_limit = 10000
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
model_catalog_lookup = false
unbounded_connection_retries = false

[model_providers.scripted]
name = "scripted"
base_url = "${modelUrl}"
wire_api = "responses"
`;
