// Callers with a token of their own, and limits.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { causes, collect, failure, getTask, range, startHeld, untilRuns, waitTask } from '../support/helpers.mjs';
import { bash, escalate, subagent, until, useHost, write } from '../support/host.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';
import { makeRepository } from '../support/repositories.mjs';

const host = useHost({ config: { approvals: { mode: 'delegate' } } });
const FORBIDDEN = -32002;
const { methods } = JSON.parse(readFileSync(new URL('../../docs/openrpc.json', import.meta.url), 'utf8'));

async function addClient(name, limits) {
  const { token } = await host.rpc('dsh.clients.add', { name, anyDir: !limits?.directories, ...limits });
  const rpc = (method, params) => host.rpc(method, params, { token });
  return { name, token, rpc, ask: (text, params) => rpc('ask', { text, ...params }) };
}

async function refusal(call) {
  const { code, message } = await failure(call);
  assert.equal(code, FORBIDDEN, message);
  return message;
}

test("no method, stream or MCP tool shows or changes another caller's task or session", async () => {
  const [cwd, secret] = [makeRepository(), { title: 'secret', project: 'secret', idempotencyKey: 'secret' }];
  const done = await host.ask(`${write('secret')} say:secret`, { cwd, isolate: true, ...secret });
  const asking = await host.ask(escalate('echo secret'), { cwd, title: 'secret', returnOnPending: true });
  const waiting = waitTask(host, asking.taskId);
  await untilRuns(host, 1);
  await host.rpc('dsh.workspaces.create', { path: cwd, title: 'secret' });
  const client = await addClient('outsider', { directories: [host.dir()], approve: true });
  const state = async () => {
    const tasks = await Promise.all([done, asking].map(({ taskId }) => getTask(host, taskId)));
    const histories = [done, asking].map(({ sessionId }) => host.rpc('dsh.sessions.history', { sessionId }));
    const facts = tasks.map(({ status, pending, checkout, resolved }) => [status, pending, checkout, resolved]);
    const archived = (await host.rpc('dsh.sessions.list')).items.filter((it) => it.archived && !it.blank);
    return [facts, await Promise.all(histories), archived, existsSync(join(cwd, 'secret')), host.requests.length];
  };
  const before = await state();
  const marks = ['secret', cwd, ...[done, asking].flatMap(({ taskId, sessionId }) => [taskId, sessionId])];
  const showsNothing = (name, reply) =>
    assert.deepEqual([name, marks.filter((mark) => JSON.stringify(reply).includes(mark))], [name, []]);

  const mcp = await connect(transports.http({ url: host.url, token: client.token }));
  for (const { taskId, sessionId } of [done, asking]) {
    const theirs = { taskId, sessionId, approvalId: asking.pending[0].id };
    const fillers = { text: 'say:x', decision: 'allow-once', status: 'aborted', olderThanMs: 0, name: 'x' };
    const samples = { ...theirs, ...fillers, path: cwd, questionId: 'q', answers: [{ id: 'q', selected: [] }] };
    for (const { name, params } of methods) {
      const wanted = params.filter((param) => param.required || param.name in theirs).map((param) => param.name);
      const call = client.rpc(name, Object.fromEntries(wanted.map((param) => [param, samples[param]])));
      const reply = await call.catch(({ code, message, data }) => ({ code, message, data }));
      showsNothing(name, reply);
      if (wanted.some((param) => param in theirs) || /clients|host|workspaces.create/.test(name)) {
        assert.deepEqual([name, reply.code], [name, FORBIDDEN]);
      }
    }
    for (const params of [{ taskId }, { sessionId, text: 'say:x' }, { session_id: ` ${sessionId}`, text: 'say:x' }]) {
      const lines = await collect(host.stream(params, { token: client.token }));
      assert.deepEqual([lines.length, lines[0].error.code], [1, FORBIDDEN]);
    }
    const args = { ...samples, task_id: taskId, session_id: sessionId, approval_id: theirs.approvalId };
    Object.assign(args, { prompt: 'say:x', question_id: 'q', id: theirs.approvalId });
    for (const { name, inputSchema } of (await mcp.listTools()).tools) {
      const ids = ['task_id', 'session_id'].filter((id) => id in (inputSchema.properties ?? {}));
      for (const id of ids.length > 0 ? ids : [undefined]) {
        const given = [...(inputSchema.required ?? []), name === 'dsh_ask' && 'prompt', id]
          .filter(Boolean)
          .map((param) => [param, args[param]]);
        const reply = await mcp.call(name, Object.fromEntries(given));
        showsNothing(name, reply);
        if (id) assert.match(texts(reply)[0], /the client "outsider" may/, name);
      }
    }
  }
  await mcp.close();
  assert.equal((await failure(client.rpc('dsh.tasks.get', { idempotencyKey: 'secret' }))).code, -32003);
  assert.equal((await client.rpc('dsh.usage')).total.tasks, 0);
  assert.deepEqual(await state(), before);

  const own = await client.ask('say:own', secret);
  assert.deepEqual([own.text, own.created, own.client], ['own', true, 'outsider']);
  assert.equal((await client.ask('say:own', secret)).taskId, own.taskId);
  assert.equal((await getTask(host, own.taskId)).text, 'own');
  await host.rpc('dsh.tasks.cancel', { taskId: asking.taskId });
  await waiting;
});

test('it works and attaches files only under its directories, with links followed', async () => {
  const [inside, outside] = [host.dir('项目'), host.dir('项目-other')];
  writeFileSync(join(outside, 'file'), 'x');
  writeFileSync(join(inside, 'file'), 'x');
  symlinkSync(outside, join(inside, 'link'));
  const client = await addClient('文档', { directories: [inside] });
  const { id: workspaceId } = await host.rpc('dsh.workspaces.create', { path: outside });
  for (const place of [{ cwd: outside }, { cwd: join(inside, 'link') }, { cwd: `${inside}/..` }, { workspaceId }]) {
    assert.ok((await refusal(client.ask('say:x', place))).includes(`only under ${inside}`));
    await refusal(client.rpc('dsh.sessions.create', place));
  }
  await refusal(client.ask('say:x', { attachments: [{ path: join(inside, 'link', 'file') }] }));
  assert.equal((await client.ask('say:x', { attachments: [{ path: join(inside, 'file') }] })).directory, inside);
  const elsewhere = await host.cli(['ask', '--client', '文档', 'say:x'], { cwd: outside });
  assert.deepEqual([elsewhere.code, elsewhere.stderr.includes(`only under ${inside}`)], [1, true]);

  const repo = makeRepository({ 'docs/a': 'a' });
  const part = await addClient('part', { directories: [join(repo, 'docs')] });
  assert.match(await refusal(part.ask('say:x', { isolate: true })), /isolate a task in a repository/);
});

test('its presets hold for new sessions, changed ones and subagents', async () => {
  const cwd = makeRepository();
  const client = await addClient('reader', { permissionPresets: ['read-only'] });
  const task = await client.ask(`${write('own')} ${subagent(write('child'))}`, { cwd, until: 'settled' });
  assert.deepEqual([task.permissionPreset, causes(task)?.[0]], ['read-only', 'write sandbox']);
  assert.deepEqual([existsSync(join(cwd, 'own')), existsSync(join(cwd, 'child'))], [false, false]);
  const [{ sessionId }, wider] = [task, { permissionPreset: 'workspace-write' }];
  for (const method of ['ask', 'dsh.sessions.configure']) {
    await refusal(client.rpc(method, { sessionId, text: 'say:x', ...wider }));
  }
  await refusal(client.rpc('dsh.sessions.create', wider));
  await host.rpc('dsh.sessions.configure', { sessionId, ...wider });
  assert.match(await refusal(client.ask('say:x', { sessionId })), /set `permissionPreset` to read-only/);
  const { options, defaultPreset } = await client.rpc('dsh.permissions.catalog');
  assert.deepEqual([options.map(({ value }) => value), defaultPreset], [['read-only'], 'read-only']);
});

test('it decides approvals only with approve', async () => {
  for (const approve of [false, true]) {
    const client = await addClient(`approve-${approve}`, { approve });
    const { taskId, pending } = await client.ask(escalate('true'), { cwd: host.dir(), returnOnPending: true });
    const decision = { approvalId: pending[0].id, decision: 'allow-once' };
    const decided = client.rpc('dsh.approvals.resolve', decision);
    if (approve) await decided;
    else await refusal(decided).then(() => host.rpc('dsh.approvals.resolve', decision));
    assert.equal((await client.rpc('ping')).approvals.mode, approve ? 'delegate' : 'off');
    assert.equal((await client.rpc('dsh.tasks.wait', { taskId })).status, 'completed');
  }
});

test('its running cap and daily tokens hold, in subagents and across a restart', async () => {
  const capped = await addClient('capped', { maxRunning: 1 });
  const gates = range(3).map(() => host.model.gate());
  const tasks = [];
  for (const gate of gates) tasks.push(await capped.ask(`${gate} say:x`, { wait: false, durable: true }));
  const positions = async () => (await capped.rpc('dsh.tasks.list')).items.map((task) => task.queuePosition);
  await gates[0].reached;
  assert.deepEqual([await positions(), (await host.ask('say:free')).text], [[2, 1, undefined], 'free']);

  const metered = await addClient('metered', { maxTokensPerDay: 5000 });
  const held = await startHeld({ ...host, ask: metered.ask }, 'say:never');
  const spender = await metered.ask(subagent(`input:6000 ${bash('sleep 600')}`), { until: 'settled' });
  for (const { status, reason } of [spender, await waitTask(host, held.taskId)]) {
    assert.deepEqual([status, reason], ['aborted', { kind: 'budget', maxTokensPerDay: 5000 }]);
  }

  await host.restart('SIGKILL');
  assert.match(await refusal(metered.ask('say:x')), /5000 tokens a day, and has used 6\d{3}/);
  await gates[1].reached;
  assert.deepEqual(await positions(), [1, undefined, undefined]);
  for (const gate of [...gates, held.gate]) gate.open();
  assert.equal((await waitTask(host, tasks[2].taskId)).status, 'completed');
});

test('the CLI adds, lists and removes a client, and removal ends its open calls and queued tasks', async () => {
  const dir = host.dir();
  const added = await host.cli(['clients', 'add', 'brief', '--dir', '.', '--max-running', '1'], { cwd: dir });
  assert.match(added.stdout, /^[0-9a-f]{76}\n$/);
  assert.match((await host.cli(['clients', 'add', 'brief'])).stderr, /already a client named "brief"/);
  assert.match((await host.cli(['clients', 'add', '../x'])).stderr, /letters, digits/);
  assert.ok((await host.cli(['clients', 'list'])).stdout.includes(`brief  ${dir}; workspace-write, read-only; 1 at`));
  assert.match((await host.cli(['setup', 'claude', '--client', 'brief'])).stdout, /--start --client brief\n$/);

  const [gate, token] = [host.model.gate(), added.stdout.trim()];
  const running = collect(host.stream({ text: `${gate} say:x` }, { token }));
  await gate.reached;
  const queued = await host.ask('say:x', { wait: false }, { token });
  const waiting = host.launchCli(['wait', queued.taskId, '--client', 'brief']).done;
  await untilRuns(host, 2);
  assert.equal((await host.cli(['tasks', 'list', '--client', 'brief'])).stdout.trim().split('\n').length, 2);
  await host.cli(['clients', 'remove', 'brief']);
  assert.equal((await running).at(-1).error.code, -32001);
  assert.match((await waiting).stderr, /"brief" has been removed/);
  assert.equal((await failure(host.rpc('ping', {}, { token }))).code, -32001);
  assert.equal((await waitTask(host, queued.taskId)).status, 'aborted');
  gate.open();
});

test('a task that is delegated from a session gets no wider preset, and a chain stops at three', async () => {
  const cwd = makeRepository();
  mkdirSync(join(cwd, 'prompts'));
  const cli = `'${process.execPath}' '${host.packageDir}/bin/dsh-rpc.mjs' --url ${host.url} --token "$DSH_RPC_SESSION"`;
  const delegate = (level, flags = '') => bash(`${cli} ask ${flags} - < prompts/${level} 2>&1`);
  for (const level of [2, 3, 4])
    writeFileSync(join(cwd, 'prompts', `${level}`), `level-${level} ${delegate(level + 1)}`);
  const seen = (text) => host.requests.some(({ body }) => JSON.stringify(body.messages).includes(text));

  await host.ask(delegate(2, '--permission workspace-write'), { cwd, permissionPreset: 'read-only' });
  assert.deepEqual([host.executions('level-2'), seen('delegated from a read-only session may not')], [0, true]);
  await host.ask(delegate(2), { cwd, permissionPreset: 'read-only' });
  await until(() => seen('nested only 3 deep'));
  assert.deepEqual(
    [2, 3, 4].map((level) => host.executions(`level-${level}`)),
    [1, 1, 0],
  );
  const [{ taskId }] = (await host.rpc('dsh.tasks.list', { limit: 1 })).items;
  assert.equal((await getTask(host, taskId)).permissionPreset, 'read-only');
});
