// Ways to speak MCP to the bridge: through the official SDK, or message by message.

import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { stageDir } from '../../scripts/build/stage.mjs';
import { launch, until } from './host.mjs';

export const LAUNCHER = join(stageDir('debug'), 'bin', 'dsh-rpc-mcp.mjs');
export const CLIENT_INFO = { name: 'test', version: '1' };

export const texts = (result) => result.content.map((block) => block.text);

export const transports = {
  stdio: ({ home, root }, { launcher = LAUNCHER, args = [], env } = {}) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [launcher, ...args],
      cwd: root,
      env: { DSH_HOME: home, ...env },
    }),
  http: ({ url, token }) =>
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
};

/** An SDK client, with `call(name, args)`. */
export async function connect(transport) {
  const client = new Client(CLIENT_INFO);
  await client.connect(transport);
  // Once it has the list, the SDK checks every result against its tool's output schema.
  await client.listTools();
  const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);
  return Object.assign(client, { call });
}

/** The stdio server, without a client's good manners. Reading `messages()` parses all of its stdout. */
export function rawStdio({ home }) {
  const server = launch(process.execPath, [LAUNCHER], { env: { DSH_HOME: home }, input: null });
  const messages = () =>
    server.out.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const send = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const reply = (id) => until(() => messages().find((message) => message.id === id));
  let lastId = 0;
  function request(method, params) {
    send({ id: ++lastId, method, params });
    return reply(lastId);
  }
  async function initialize(protocolVersion = '2025-11-25') {
    const answer = await request('initialize', { protocolVersion, capabilities: {}, clientInfo: CLIENT_INFO });
    send({ method: 'notifications/initialized' });
    return answer;
  }
  function close() {
    server.child.stdin.end();
    return server.done;
  }
  return { ...server, messages, send, reply, request, initialize, close };
}

/** The HTTP server, with the `request`, `initialize` and `close` of `rawStdio`. */
export function rawHttp(host) {
  let agreed;
  async function request(method, params = {}) {
    const version = params._meta?.['io.modelcontextprotocol/protocolVersion'] ?? agreed;
    const name = params.name ?? params.taskId;
    const headers = {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
      ...(version && { 'mcp-protocol-version': version }),
    };
    const response = await host.post({ jsonrpc: '2.0', id: 1, method, params }, { route: '/mcp', headers });
    const body = await response.text();
    return JSON.parse(body.match(/^data: (.+)$/m)?.[1] ?? body);
  }
  async function initialize(protocolVersion = '2025-11-25') {
    const answer = await request('initialize', { protocolVersion, capabilities: {}, clientInfo: CLIENT_INFO });
    agreed = answer.result.protocolVersion;
    return answer;
  }
  return { request, initialize, close() {} };
}

/** What each request carries from 2026-07-28 on, in place of a handshake. */
export const modernMeta = (capabilities = {}) => ({
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
  'io.modelcontextprotocol/clientCapabilities': capabilities,
});
