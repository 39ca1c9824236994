// A call that is waiting for DSH when the plugin unloads still gets a true reply.

import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { useHost } from '../support/host.mjs';
import { probe, withProbe } from '../support/probe.mjs';

const host = useHost({ ...withProbe(), later: '' });
afterEach(() => host.ready());

test('a delegated request whose session is being looked up is told of the unload', async () => {
  const headers = { 'x-dsh-rpc-parent': await host.session() };
  await probe(host, 'reloadDuring', { call: 'agents.get' });
  const response = await host.post({ jsonrpc: '2.0', id: 1, method: 'dsh.ping' }, { headers });
  assert.deepEqual([response.status, (await response.json()).error?.code], [503, -32006]);
});

test('a task whose session is being archived gives its answer', async () => {
  await probe(host, 'reloadDuring', { call: 'workspaceRegistry.archiveSession' });
  const { status, text } = await host.ask('say:kept', { archive: true });
  assert.deepEqual([status, text], ['completed', 'kept']);
});
