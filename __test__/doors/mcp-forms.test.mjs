// A pending approval reaches the person as a form, by each of the three ways that MCP has for that.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { escalate, until, useHost } from '../support/host.mjs';
import { CLIENT_INFO, modernMeta, rawHttp, transports } from '../support/mcp.mjs';

const ALLOW = { action: 'accept', content: { decision: 'allow-once' } };
const ask = { name: 'dsh_ask', arguments: { prompt: `${escalate('echo deploy')} say:Deployed.`, title: '部署' } };

/** Each asks, has `respond` answer every form, and returns the view that the model gets. */
const WAYS = {
  async 'a request of the server'(host, respond) {
    const client = new Client(CLIENT_INFO, { capabilities: { elicitation: {} } });
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => respond(params));
    await client.connect(transports.stdio(host));
    return (await client.callTool(ask).finally(() => client.close())).structuredContent;
  },
  async "the call's result"(host, respond) {
    const [server, _meta] = [rawHttp(host), modernMeta({ elicitation: { form: {} } })];
    const { inputRequests, requestState } = (await server.request('tools/call', { ...ask, _meta })).result;
    const [[id, { params }]] = Object.entries(inputRequests);
    const inputResponses = { [id]: await respond(params) };
    return (await server.request('tools/call', { ...ask, requestState, inputResponses, _meta })).result
      .structuredContent;
  },
  async 'an MCP task'(host, respond) {
    const server = rawHttp(host);
    const _meta = modernMeta({ elicitation: { form: {} }, extensions: { 'io.modelcontextprotocol/tasks': {} } });
    const { taskId } = (await server.request('tools/call', { ...ask, _meta })).result;
    const get = async () => (await server.request('tasks/get', { taskId, _meta })).result;
    const [[id, { params }]] = Object.entries(await until(async () => (await get()).inputRequests));
    await server.request('tasks/update', { taskId, inputResponses: { [id]: await respond(params) }, _meta });
    const hasEnded = (task) => ['completed', 'cancelled'].includes(task.status) && task;
    const { result } = await until(async () => hasEnded(await get()));
    return result?.structuredContent ?? { status: 'aborted' };
  },
};

describe('in delegate mode', () => {
  const host = useHost({ config: { approvals: { mode: 'delegate' } } });
  for (const [name, way] of Object.entries(WAYS)) {
    test(`by ${name}, the person decides, and a closed form leaves it to the model`, async () => {
      const tasks = async () => (await host.rpc('dsh.tasks.list')).items.length;
      const [shown, earlier] = [[], await tasks()];
      const allowed = await way(host, (form) => shown.push(form.message) && ALLOW);
      assert.deepEqual([allowed.answer, allowed.refusals, shown.length], ['Deployed.', undefined, 1]);
      assert.match(shown[0], /"部署".*echo deploy/s);
      assert.equal(await tasks(), earlier + 1);
      const rejected = await way(host, () => ({ action: 'accept', content: { decision: 'reject' } }));
      assert.equal(rejected.refusals[0].cause, 'approval');
      const closed = await way(host, () => ({ action: 'decline' }));
      assert.deepEqual([closed.finished, closed.pending_items[0].can_respond], [false, true]);
      assert.match(closed.advice, /declined\. Do not allow it/);
      await host.rpc('dsh.tasks.cancel', { taskId: closed.task_id });
    });
  }
});

describe('by default', () => {
  const host = useHost();
  for (const [name, way] of Object.entries(WAYS)) {
    test(`by ${name}, the form says where to go, and decides nothing`, async () => {
      const shown = [];
      const view = way(host, (form) => shown.push(form.message) && ALLOW);
      await until(() => shown.length);
      assert.match(shown[0], /waits for you in DSH's window/);
      const [{ taskId }] = (await host.rpc('dsh.approvals.pending')).pending;
      assert.equal((await host.rpc('dsh.tasks.get', { taskId })).pending.length, 1);
      await host.rpc('dsh.tasks.cancel', { taskId });
      assert.equal((await view).status, 'aborted');
      assert.equal(shown.length, 1);
    });
  }
});
