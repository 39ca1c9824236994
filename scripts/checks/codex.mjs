// Has the real Codex CLI delegate a task to the real DSH. Both models are scripted, on loopback.
// It is not part of `npm test`, because Codex is a large download.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { doubtfulResults, fanOutOfFive } from '../../__test__/support/fan-out.mjs';
import { launch, TestHost } from '../../__test__/support/host.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';
import { stage } from '../build/stage.mjs';
import { hostDir, installHost, run } from '../build/tools.mjs';

const CODEX_VERSION = '0.177.3';
const ANSWER = 'DSH 的回答';
const codexDir = join(hostDir, 'codex');
const binDir = join(codexDir, 'node_modules', '.bin');

function installCodex() {
  const manifest = join(codexDir, 'node_modules', '@openai', 'codex', 'package.json');
  if (existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === CODEX_VERSION) return;
  const quiet = ['--ignore-scripts', '--no-audit', '--no-fund'];
  run('npm', ['install', '--prefix', codexDir, ...quiet, `@openai/codex@${CODEX_VERSION}`]);
}

/** Codex's model. `script` yields each tool call, is given what the model is shown, and returns its last words. */
async function startCodexModel(script) {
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

/** Everything that would make Codex call out is off. */
const offlineConfig = (modelUrl) => `# The user's own settings
model = "scripted"
model_provider = "scripted"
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

async function succeed(program, args, options) {
  const { code, stdout, stderr } = await launch(program, args, { timeout: 180_000, ...options }).done;
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

async function* delegating(host, cwd) {
  const gate = host.model.gate();
  const read = ([shown]) => JSON.parse(shown.match(/\{.*\}/s)[0]);
  const { next_call } = read(yield [['dsh_ask', { prompt: `${gate} say:${ANSWER}`, cwd, timeout_ms: 1000 }]]);
  gate.open();
  const { answer } = read(yield [[next_call.tool, next_call.arguments]]);
  const { calls, bytes } = yield* fanOutOfFive(makeRepository());
  yield* doubtfulResults();
  console.log(`Five tasks took ${calls} calls, and ${bytes} bytes besides the diffs.`);
  return answer;
}

async function delegate(host, home) {
  const cwd = host.dir();
  const model = await startCodexModel(delegating(host, cwd));
  try {
    const env = { HOME: home, CODEX_HOME: home, PATH: [binDir, dirname(process.execPath)].join(delimiter) };
    const configFile = join(home, 'config.toml');
    writeFileSync(configFile, offlineConfig(model.url));
    const setup = [join(host.packageDir, 'bin', 'dsh-rpc.mjs'), 'setup', 'codex'];
    await succeed(process.execPath, [...setup, '--write'], { cwd, env: { ...env, DSH_HOME: host.home } });
    assert.ok(readFileSync(configFile, 'utf8').startsWith(offlineConfig(model.url)));

    // Nobody can approve a tool under `exec`, so the user has to have done it beforehand.
    const approve = ['--config', 'mcp_servers.dsh.default_tools_approval_mode="approve"'];
    const exec = ['exec', '--skip-git-repo-check', ...approve, 'Ask DSH.'];
    assert.equal((await succeed(join(binDir, 'codex'), exec, { cwd, env })).trim(), ANSWER);
    assert.equal(host.executions(ANSWER), 1);
    await succeed(process.execPath, [...setup, '--remove'], { cwd, env: { ...env, DSH_HOME: host.home } });
    assert.equal(readFileSync(configFile, 'utf8'), offlineConfig(model.url));
    console.log(`Codex ${CODEX_VERSION} went through every step.`);
  } finally {
    model.close();
  }
}

installHost();
installCodex();
stage('debug');
const host = new TestHost();
// Codex does not work in full from the system's temporary directory.
const home = mkdtempSync(join(codexDir, 'home-'));
try {
  await delegate(await host.open(), home);
} finally {
  await host.dispose();
  rmSync(home, { recursive: true, force: true });
}
