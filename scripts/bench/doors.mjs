// The ways in that a row is measured through, each with the same few calls.

import { join } from 'node:path';
import { connect, texts, transports } from '../../__test__/support/mcp.mjs';
import { succeeds } from './measure.mjs';

const TASK_ID = /rpc-[\da-f-]{36}/;

function cli(host) {
  return {
    name: 'CLI',
    start: async (cwd, prompt) => (await succeeds(host.cli(['ask', '--isolate', '--detach', prompt], { cwd }))).trim(),
    check: (taskId) => succeeds(host.cli(['tasks', 'check', taskId])),
    apply: (taskIds) => succeeds(host.cli(['tasks', 'apply', ...taskIds])),
    close() {},
  };
}

/** The stdio server is kept running, as a client keeps it. */
export async function connectMcp(host) {
  const launcher = join(host.packageDir, 'bin', 'dsh-rpc-mcp.mjs');
  return connect(transports.stdio(host, { launcher, args: ['--wait-ms', '600000'], env: { PATH: host.env.PATH } }));
}

async function mcp(host) {
  const client = await connectMcp(host);
  async function call(name, args) {
    const result = await client.call(name, args, { timeout: 600_000 });
    if (result.isError) throw new Error(texts(result)[0]);
    return texts(result).join('\n');
  }
  return {
    name: 'MCP',
    start: async (cwd, prompt) =>
      (await call('dsh_ask', { prompt, cwd, isolate: true, wait: false })).match(TASK_ID)[0],
    check: (task_id) => call('dsh_apply', { task_id, recheck: true }),
    apply: (task_ids) => call('dsh_apply', { task_ids }),
    close: () => client.close(),
  };
}

/** The rows that `measure` gives for each door. */
export async function throughEachDoor(host, measure) {
  const rows = [];
  for (const open of [cli, mcp]) {
    const door = await open(host);
    try {
      rows.push(await measure(door));
    } finally {
      await door.close();
    }
  }
  return rows;
}
