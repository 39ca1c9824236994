// Each way of handing a task in. All take a key, so that a call which was cut can be repeated, and give the task's id.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { collect } from '../helpers.mjs';
import { connect, transports } from '../mcp.mjs';

export async function openDoors(host) {
  const { token } = await host.rpc('dsh.clients.add', { name: 'soak', anyDir: true, maxRunning: 2 });
  const stdio = await connect(transports.stdio(host));

  async function overMcp(client, { text, cwd, idempotencyKey }) {
    const result = await client.call('dsh_ask', { prompt: text, cwd, idempotency_key: idempotencyKey });
    return result.structuredContent?.task_id ?? assert.fail(JSON.stringify(result));
  }

  const doors = {
    rpc: async (params) => (await host.rpc('ask', params)).taskId,
    durable: async (params) => (await host.rpc('ask', { ...params, durable: true, wait: false })).taskId,
    namedClient: async (params) => (await host.rpc('ask', params, { token })).taskId,
    async stream(params) {
      const last = (await collect(host.stream(params))).at(-1);
      return last.taskId ?? assert.fail(JSON.stringify(last));
    },
    async cli({ text, cwd, idempotencyKey }) {
      const { stdout, stderr } = await host.cli([
        'ask',
        '--json',
        '--cwd',
        cwd,
        '--idempotency-key',
        idempotencyKey,
        text,
      ]);
      return JSON.parse(stdout || '{}').taskId ?? assert.fail(stderr);
    },
    mcpStdio: (params) => overMcp(stdio, params),
    async mcpHttp(params) {
      const client = await connect(transports.http(host));
      return overMcp(client, params).finally(() => client.close());
    },
    async protocol2({ text, cwd, idempotencyKey }) {
      const id = `00000000-0000-4000-8000-${idempotencyKey.replace(/\D/g, '').padStart(12, '0')}`;
      const { port, token } = JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'));
      const request = {
        method: 'POST',
        headers: { authorization: `Bearer ${token}` },
        body: JSON.stringify({ id, text, cwd }),
      };
      const reply = await (await fetch(`http://127.0.0.1:${port}/tasks`, request)).json();
      return reply.id ?? assert.fail(reply.error);
    },
  };
  return { doors, close: () => stdio.close() };
}

/** A call of the Tasks page's. */
export async function page(host, request) {
  const options = { method: 'POST', headers: { cookie: host.cookie }, body: JSON.stringify(request) };
  const reply = await (await fetch(`${host.webOrigin}/api/dsh-rpc/page`, options)).json();
  return reply.result ?? assert.fail(JSON.stringify(reply));
}
