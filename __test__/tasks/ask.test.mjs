import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { activeRuns, collect, failure, guiHolds, startHeld, untilRuns, waitTask } from '../support/helpers.mjs';
import { bash, until, useHost } from '../support/host.mjs';

const host = useHost({ config: {} });
const sessionCount = async () => (await host.rpc('dsh.sessions.list')).total;
const lastRequest = () => host.requests.at(-1).body;

test('an ask with a tool call gives text, tools and summed usage, and a second continues it', async () => {
  const workspace = await host.rpc('dsh.workspaces.create', { path: host.dir(), title: 'Demo' });
  const first = await host.ask(`think:hm say:one ${bash('echo hi')} say:two`, { workspaceId: workspace.id });
  assert.deepEqual(
    [first.status, first.turn, first.text, first.reasoning, first.created, first.cwd, first.timedOut],
    ['completed', 1, 'one\n\ntwo', 'hm', true, workspace.path, false],
  );
  assert.deepEqual(
    first.tools.map(({ name, error }) => [name, error]),
    [['bash', undefined]],
  );
  const { cost, ...tokens } = first.usage;
  assert.equal(cost.currency, 'USD');
  assert.deepEqual(tokens, { inputTokens: 200, outputTokens: 14, totalTokens: 254, cacheReadTokens: 40 });
  assert.match(first.requestId, /^rpc-[0-9a-f-]{36}$/);

  const second = await host.ask('say:three', { sessionId: first.sessionId });
  assert.deepEqual([second.turn, second.text, second.created, second.cwd], [2, 'three', false, null]);
  assert.match(JSON.stringify(lastRequest().messages), /say:one/);

  const { items } = await host.web('session/list', { _request: {} });
  assert.ok(items.some((item) => item.sessionId === first.sessionId));
  const listed = (await host.rpc('dsh.workspaces.list')).items.find((item) => item.id === workspace.id);
  assert.deepEqual([listed.title, listed.status, listed.sessions], ['Demo', 'ok', 1]);
  const [session] = (await host.rpc('dsh.sessions.list', { limit: 1 })).items;
  assert.deepEqual([session.sessionId, session.latestTaskId, session.origin], [first.sessionId, second.taskId, null]);
});

test('a turn that fails or is cut short passes its status through', async () => {
  const failed = await host.ask('fail:401');
  assert.deepEqual([failed.status, failed.reason.error.code], ['error', 'AUTH']);
  const cut = await host.ask('say:half maxtokens');
  assert.deepEqual([cut.status, cut.text], ['max-tokens', 'half']);
});

test('a turn that completes without text says that it is empty', async () => {
  const result = await host.ask('think:nothing blank');
  assert.deepEqual([result.status, result.text, result.empty], ['completed', '', true]);
});

test('a 400 KB answer arrives whole', async () => {
  assert.equal((await host.ask('repeat:40000 say:字😀abc')).text, '字😀abc'.repeat(40_000));
});

test('a timeout returns the text so far and leaves the turn running', async () => {
  const gate = host.model.gate();
  const { taskId, sessionId } = await host.ask(`say:early ${bash('true')} ${gate} say:late`, { wait: false });
  await gate.reached;
  const timedOut = await host.rpc('dsh.sessions.wait', { sessionId, timeoutMs: 1 });
  assert.deepEqual([timedOut.status, timedOut.timedOut, timedOut.text], ['timeout', true, 'early']);
  const waits = [1, 2].map(() => host.rpc('dsh.sessions.wait', { sessionId }));
  await untilRuns(host, 2);
  gate.open();
  for (const result of [...(await Promise.all(waits)), await waitTask(host, taskId)]) {
    assert.deepEqual([result.status, result.text], ['completed', 'early\n\nlate']);
  }
});

test('wait gives idle for a blank session, and otherwise the last turn with its true status', async () => {
  const sessionId = await host.session();
  const idle = await host.rpc('dsh.sessions.wait', { sessionId });
  assert.deepEqual([idle.status, idle.turn, idle.requestId], ['idle', 0, null]);
  await host.ask('say:first', { sessionId });
  const prompted = await host.rpc('dsh.sessions.prompt', { sessionId, text: 'fail:400' });
  assert.deepEqual([prompted.accepted, prompted.mode], [true, 'queue']);
  await waitTask(host, prompted.requestId);
  const last = await host.rpc('dsh.sessions.wait', { sessionId });
  assert.deepEqual([last.status, last.turn, last.text], ['error', 2, '']);
});

test('one ask holds a session: another is refused, waits in line, or expires unsent', async () => {
  const [sessionId, gate] = [await host.session(), host.model.gate()];
  const holder = host.ask(`${gate} say:holder`, { sessionId });
  await gate.reached;
  const busy = await failure(host.ask('say:no', { sessionId }));
  const expired = await failure(host.ask('say:expired-unsent', { sessionId, queue: true, timeoutMs: 1000 }));
  const queued = host.ask('say:queued', { sessionId, queue: true });
  await until(async () => (await activeRuns(host)).map((run) => run.state).join() === 'running,queued');
  gate.open();
  assert.deepEqual([busy.code, busy.data], [-32004, { sessionId, taskId: (await holder).taskId }]);
  assert.deepEqual([expired.code, expired.data.sessionId], [-32005, sessionId]);
  assert.deepEqual([(await queued).text, (await queued).turn], ['queued', 2]);
  assert.equal(host.executions('expired-unsent'), 0);
});

test('queued asks with different presets each run under their own', async () => {
  const cwd = host.dir();
  const sessionId = await host.session({ cwd });
  const gate = await guiHolds(host, sessionId, `${bash('echo > theirs')} say:theirs`);
  const asks = [];
  for (const permissionPreset of ['read-only', 'workspace-write']) {
    asks.push(host.ask(`${bash(`echo > ${permissionPreset}`)} say:ok`, { sessionId, queue: true, permissionPreset }));
    await until(async () => (await activeRuns(host)).filter((run) => run.state === 'queued').length === asks.length);
  }
  const steer = await failure(
    host.rpc('dsh.sessions.prompt', { sessionId, text: 'x', mode: 'steer', model: 'deepseek-flash' }),
  );
  assert.equal(steer.code, -32004);
  gate.open();
  const [readOnly, writing] = await Promise.all(asks);
  assert.deepEqual([readOnly.turn, readOnly.refusals.length, writing.turn, writing.refusals], [2, 1, 3, undefined]);
  for (const written of ['theirs', 'workspace-write']) assert.equal(readFileSync(join(cwd, written), 'utf8'), '\n');
});

test('a model choice holds for that session alone, and effort applies to its current model', async () => {
  const { sessionId, selected } = await host.ask('say:ok', { model: 'deepseek-v4-pro' });
  assert.deepEqual(selected, { provider: 'deepseek-official', model: 'deepseek-v4-pro', reasoningEffort: 'high' });
  assert.equal(lastRequest().model, 'deepseek-v4-pro');
  const configured = await host.rpc('dsh.sessions.configure', { sessionId, reasoningEffort: 'low' });
  assert.deepEqual(configured.selected, { ...selected, reasoningEffort: 'low' });
  await host.ask('say:ok', { sessionId });
  assert.deepEqual([lastRequest().model, lastRequest().output_config.effort], ['deepseek-v4-pro', 'low']);
  await host.ask('say:ok');
  assert.equal(lastRequest().model, 'deepseek-flash');
  assert.equal((await host.rpc('models')).default.model, 'deepseek-flash');
});

test('a bad request is refused by name and leaves no session behind', async () => {
  const [before, sessionId] = [(await sessionCount()) + 1, await host.session()];
  const refusals = [
    [{ model: 'nope' }, /dsh\.models/],
    [{ reasoningEffort: 'huge' }, /off, low, high, max/],
    [{ permissionPreset: 'root' }, /read-only, workspace-write/],
    [{ agentPreset: 'nope' }, /nope/],
    [{ cwd: 'relative' }, /absolute/],
    [{ cwd: join(host.root, 'mistyped') }, /existing directory/],
    [{ cwd: host.root, workspaceId: 'w' }, /exclude/],
    [{ sessionId, cwd: host.root }, /sessionId/],
    [{ mode: 'now' }, /`mode`/],
    [{ text: ' ' }, /`text` is required/],
  ];
  for (const [params, message] of refusals) await assert.rejects(host.ask('say:no', params), { code: -32602, message });
  for (const [method, params] of [
    ['create', { sessionId }],
    ['create', { model: 'nope' }],
    ['configure', { sessionId }],
    ['prompt', { sessionId, text: 'x', cwd: host.root }],
  ]) {
    await assert.rejects(host.rpc(`dsh.sessions.${method}`, params), { code: -32602 });
  }
  await assert.rejects(host.ask('say:no', { workspaceId: 'gone' }), { code: -32003 });
  for (const method of ['ask', 'prompt', 'wait', 'cancel', 'history']) {
    const error = await failure(host.rpc(`dsh.sessions.${method}`, { sessionId: 'gone', text: 'x' }));
    assert.deepEqual([error.code, error.data.kind], [-32003, 'session/not-found'], method);
  }
  assert.equal(await sessionCount(), before);
});

test('one directory is one workspace, however it is spelled', async () => {
  const real = join(host.dir(), '我的 项目');
  const link = join(host.dir(), 'link');
  mkdirSync(real);
  symlinkSync(real, link, 'junction');
  const { id } = await host.rpc('dsh.workspaces.create', { path: real });
  for (const path of [`${real}/`, link, `${link}/.`]) {
    assert.deepEqual(await host.rpc('dsh.workspaces.create', { path }), { id, title: '我的 项目', path: real });
    assert.equal((await host.rpc('dsh.sessions.create', { cwd: path })).cwd, real);
  }
});

test('cancel stops the running turn, and succeeds again when idle', async () => {
  const { sessionId, taskId } = await startHeld(host, 'say:never');
  assert.deepEqual(await host.rpc('dsh.sessions.cancel', { sessionId }), { accepted: true, sessionId });
  assert.equal((await waitTask(host, taskId)).status, 'aborted');
  assert.equal((await host.rpc('dsh.sessions.cancel', { sessionId })).accepted, true);
});

test('history shows the end of the log, with only the content of assistant messages', async () => {
  const { sessionId } = await host.ask('say:old');
  await host.ask('say:new', { sessionId });
  const history = await host.rpc('dsh.sessions.history', { sessionId, limit: 1 });
  assert.deepEqual([history.turn, history.running, history.hasMore], [2, false, true]);
  assert.equal(history.cursor, history.records.at(-1).seq);
  const answers = history.records.filter((record) => record.type === 'assistant/message');
  assert.deepEqual(
    answers.map((record) => record.data.message),
    [{ content: [{ type: 'text', text: 'new' }] }],
  );
});

test('a stream gives the new session, a snapshot, events and deltas, then the result', async () => {
  const cwd = host.dir();
  const lines = await collect(host.stream({ text: 'chunks:3 say:abc', cwd, colour: 'red' }));
  const result = lines.at(-1);
  assert.deepEqual(lines[0], { type: 'session', sessionId: result.sessionId, cwd, agentPreset: 'standard' });
  assert.deepEqual(lines[1].frame, { type: 'snapshot', cursor: result.cursor, turn: 0, running: false, records: [] });
  const deltas = lines.filter((line) => line.frame?.frame?.chunk?.type === 'text-delta');
  assert.deepEqual(
    deltas.map((line) => line.frame.frame.chunk.text),
    ['a', 'b', 'c'],
  );
  assert.ok(lines.some((line) => line.frame?.event?.type === 'turn/end' && line.frame.event.seq === result.lastSeq));
  assert.deepEqual(
    [result.type, result.text, result.warnings],
    ['result', 'abc', ['unknown param `colour` was ignored']],
  );

  const error = { code: -32602, message: '`text` is required', kind: 'invalid-params' };
  assert.deepEqual(await (await host.post('', { route: '/stream' })).json(), { type: 'error', error });
});
