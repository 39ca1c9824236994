// What a caller with nobody at the GUI is told.

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { crc32, deflateSync } from 'node:zlib';
import { hostExecutable, root } from '../../scripts/build/tools.mjs';
import { getTask, range, waitTask } from '../support/helpers.mjs';
import { ANY_PRESET, bash, escalate, launch, TestHost, tool, until, useHost } from '../support/host.mjs';

const host = useHost({ config: ANY_PRESET });
const causes = (result) => result.refusals?.map(({ name, cause }) => `${name} ${cause}`);
const subagent = (prompt) => tool('subagent', { description: 'child', prompt });
const write = (file_path, content) => tool('write', { file_path, content });
const SCHEMA = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };

function png() {
  const chunk = (type, data) => {
    const [length, sum, body] = [Buffer.alloc(4), Buffer.alloc(4), Buffer.concat([Buffer.from(type), data])];
    length.writeUInt32BE(data.length);
    sum.writeUInt32BE(crc32(body));
    return [length, body, sum];
  };
  const header = chunk('IHDR', Buffer.from([0, 0, 0, 8, 0, 0, 0, 8, 8, 0, 0, 0, 0]));
  const pixels = chunk('IDAT', deflateSync(Buffer.alloc(9 * 8)));
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    ...header,
    ...pixels,
    ...chunk('IEND', Buffer.alloc(0)),
  ]);
}

test('a refused write is in the result although the model says "done"', async () => {
  const cwd = host.dir();
  const script = `${write('a', 'x')} ${bash('echo > b')} ${escalate('echo > c')} say:done`;
  const result = await host.ask(script, { cwd, permissionPreset: 'read-only', denyApprovals: true });
  assert.deepEqual([result.status, result.text], ['completed', 'done']);
  assert.deepEqual(causes(result), ['write sandbox', 'bash sandbox', 'bash approval']);
  assert.deepEqual(
    result.refusals.map(({ callId }) => callId),
    result.tools.map(({ callId }) => callId),
  );
  assert.ok(['a', 'b', 'c'].every((name) => !existsSync(join(cwd, name))));
});

test('talk of being denied, by the model or by a command, is no refusal', async () => {
  const marker = '[sandbox: file access denied under read-only mode]';
  const result = await host.ask(`${bash(`echo '${marker}'`)} say:FS_SANDBOX_DENIED ${marker}`);
  assert.deepEqual([result.status, result.refusals], ['completed', undefined]);
});

test('a missing sandbox is a refusal, and doctor finds it', async (t) => {
  const bare = new TestHost();
  t.after(() => bare.dispose());
  await bare.install();
  const failing = bare.dir('no-sandbox');
  writeFileSync(join(failing, 'bwrap'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  bare.options.env = { PATH: `${failing}:${bare.env.PATH}` };
  await bare.start();
  assert.deepEqual(causes(await bare.ask(`${bash('echo hi')} say:done`)), ['bash no-sandbox']);
  assert.match((await bare.cli(['doctor'])).stdout, /FAIL +sandbox .*bubblewrap/);
});

test('by default a task ends with its turn and lists what it left running', async () => {
  const child = host.model.gate();
  const job = bash('while [ ! -e stop ]; do sleep 0.1; done', { run_in_background: true });
  const cwd = host.dir();
  const result = await host.ask(`${job} ${subagent(`${child} say:late`)} say:started`, { cwd });
  assert.deepEqual([result.text, result.background.map(({ kind }) => kind)], ['started', ['subagent', 'job']]);
  writeFileSync(join(cwd, 'stop'), '');
  child.open();
});

test('a settled task gives the answer that follows its subagent, and not the turns between', async () => {
  const child = host.model.gate();
  // The child's closing message is the script for the parent's follow-up turn.
  const script = `${subagent(`${child} ${escalate('true')} say:say:follow-up`)} say:started`;
  const { taskId, sessionId } = await host.ask(script, { until: 'settled', wait: false, cwd: host.dir() });
  await child.reached;
  await host.guiPrompt(sessionId, 'say:theirs');
  await until(async () => (await host.rpc('dsh.sessions.wait', { sessionId })).text === 'theirs');
  await host.toggle();
  const standing = await getTask(host, taskId);
  assert.deepEqual([standing.status, standing.background.map(({ label }) => label)], ['running', ['child']]);
  child.open();
  const result = await waitTask(host, taskId);
  assert.deepEqual([result.status, result.text, result.background], ['completed', 'started\n\nfollow-up', undefined]);
  assert.deepEqual(causes(result), ['bash approval']);
});

for (const parent of ['idle', 'in its turn']) {
  test(`cancelling a task stops its subagents too, with the parent ${parent}`, async () => {
    const [child, own] = [host.model.gate(), host.model.gate()];
    const script = `${subagent(`${child} say:never`)} ${own} say:started`;
    const { taskId, sessionId } = await host.ask(script, {
      until: parent === 'idle' ? 'settled' : 'turn',
      wait: false,
    });
    await Promise.all([child.reached, own.reached]);
    const [{ id }] = (await getTask(host, taskId)).background;
    const running = async () =>
      (await host.rpc('dsh.sessions.list')).items.filter((it) => [id, sessionId].includes(it.sessionId) && it.running);
    if (parent === 'idle') own.open();
    await until(async () => (await running()).length === (parent === 'idle' ? 1 : 2));
    await host.rpc('dsh.tasks.cancel', { taskId });
    const result = await waitTask(host, taskId);
    assert.deepEqual([result.status, result.background, await running()], ['aborted', undefined, []]);
    assert.equal((await host.ask('say:usable', { sessionId })).text, 'usable');
  });
}

test('only a presented file that truly lies inside cwd is an artifact', async () => {
  const [cwd, outside] = [host.dir('project'), host.dir('project-sibling')];
  mkdirSync(join(cwd, 'docs'));
  for (const dir of [join(cwd, 'docs'), outside]) writeFileSync(join(dir, '报告.md'), '#');
  symlinkSync(outside, join(cwd, 'leaves'));
  symlinkSync(join(cwd, 'docs'), join(cwd, 'stays'));
  const present = (path) => tool('present', { files: [{ path, description: 'Report' }] });
  const paths = [join(outside, '报告.md'), 'leaves/报告.md', 'docs/报告.md', 'stays/报告.md', 'missing.md'];
  const { artifacts } = await host.ask(`${paths.map(present).join(' ')} say:done`, { cwd });
  const path = join(cwd, 'docs', '报告.md');
  assert.deepEqual(artifacts, [{ artifactId: artifacts[0].artifactId, name: '报告.md', description: 'Report', path }]);
});

test('an edited file shows in changes, also when the turn is cancelled', async () => {
  const cwd = host.dir();
  writeFileSync(join(cwd, 'a.txt'), 'one\ntwo\n');
  const edit = tool('edit', { file_path: 'a.txt', old_string: 'two', new_string: '2\n3' });
  const { changes } = await host.ask(`${tool('read', { file_path: 'a.txt' })} ${edit} say:done`, { cwd });
  assert.deepEqual(changes, [{ path: 'a.txt', added: 2, deleted: 1 }]);

  const gate = host.model.gate();
  const { taskId } = await host.ask(`${write('b.txt', 'b\n')} ${gate} say:never`, { cwd, wait: false });
  await gate.reached;
  await host.rpc('dsh.tasks.cancel', { taskId });
  assert.deepEqual((await waitTask(host, taskId)).changes, [{ path: 'b.txt', added: 1, deleted: 0 }]);
});

test('an attached picture and text file reach the model', async () => {
  const [picture, notes] = [join(host.dir(), '图.png'), join(host.dir(), '笔记.txt')];
  writeFileSync(picture, png());
  writeFileSync(notes, 'attached words');
  assert.equal((await host.cli(['ask', '--attach', picture, '--attach', notes, 'say:seen'])).stdout, 'seen\n');
  const blocks = host.requests.at(-1).body.messages.flatMap(({ content }) => content);
  assert.ok(blocks.some(({ type }) => type === 'image'));
  // The host gives the model a file as the path of its own copy.
  const [copy] = blocks
    .map(({ text }) => text)
    .join()
    .match(/\/[^\s"]*笔记\.txt/);
  assert.equal(readFileSync(copy, 'utf8'), 'attached words');
});

test('a bad attachment or schema is refused by name, before a session is made', async () => {
  const before = (await host.rpc('dsh.sessions.list')).total;
  const huge = join(host.dir(), 'huge.bin');
  writeFileSync(huge, '');
  truncateSync(huge, 21 << 20);
  for (const [params, message] of [
    [{ attachments: [{ path: huge }] }, /huge\.bin: it is over 20 MiB/],
    [{ attachments: [{ path: join(host.root, 'missing.png') }] }, /missing\.png/],
    [{ attachments: [{ path: host.root }] }, /not a regular file/],
    [{ attachments: [{ path: 'relative.txt' }] }, /absolute/],
    [{ attachments: range(21).map(() => ({ path: huge })) }, /at most 20/],
    [{ outputSchema: { type: 'nonsense' } }, /`outputSchema` is not a usable JSON Schema/],
    [{ outputSchema: { description: 'x'.repeat(70_000) } }, /over 64 KiB/],
  ]) {
    await assert.rejects(host.ask('say:no', params), { code: -32602, message });
  }
  assert.equal((await host.rpc('dsh.sessions.list')).total, before);
});

test('a prompt that the host refuses leaves no wider preset behind', async () => {
  const path = join(host.dir(), 'broken.png');
  writeFileSync(path, png().subarray(0, 12));
  const sessionId = await host.session({ cwd: host.dir(), permissionPreset: 'read-only' });
  const params = { sessionId, attachments: [{ path }], permissionPreset: 'danger-full-access' };
  await assert.rejects(host.ask('say:no', params), { code: -32602 });
  assert.deepEqual(causes(await host.ask(`${write('a', 'x')} say:done`, { sessionId })), ['write sandbox']);
});

test('a task that passes either budget stops', async () => {
  const never = host.model.gate();
  // Each model step reports 127 tokens.
  const tokens = await host.ask(`${bash('true')} ${bash('true')} ${never} say:never`, { maxTokens: 200 });
  assert.deepEqual([tokens.status, tokens.reason], ['aborted', { kind: 'budget', maxTokens: 200 }]);
  const inChild = await host.ask(`${subagent(`${bash('true')} ${never} say:never`)} say:started`, {
    maxTokens: 300,
    until: 'settled',
  });
  assert.deepEqual([inChild.status, inChild.reason.kind, inChild.background], ['aborted', 'budget', undefined]);
  const time = await host.ask(`${never} say:never`, { maxDurationMs: 1500 });
  assert.deepEqual([time.status, time.reason], ['aborted', { kind: 'budget', maxDurationMs: 1500 }]);
  assert.equal((await host.ask('say:within', { maxTokens: 127, maxDurationMs: 600_000 })).status, 'completed');
});

test('a structured answer is valid, corrected once, or an error', async () => {
  const ask = (script) => host.ask(script, { outputSchema: SCHEMA });
  const valid = await ask(`say:thinking ${bash('true')} say:\`\`\`json\n{"n":1}\n\`\`\``);
  assert.deepEqual([valid.status, valid.output], ['completed', { n: 1 }]);
  assert.ok(JSON.stringify(host.requests.at(-1).body.messages).includes('satisfies this JSON Schema'));

  const corrected = await ask('say:{"n":"1"} endturn say:{"n":2}');
  assert.deepEqual([corrected.status, corrected.output, corrected.turn], ['completed', { n: 2 }, 1]);
  assert.match(JSON.stringify(host.requests.at(-1).body.messages), /was not accepted.*#\/n/);

  const invalid = await ask('say:prose endturn say:{} endturn say:{"n":3}');
  const reason = { kind: 'invalid-output', violations: ['#: "n" is a required property'] };
  assert.deepEqual([invalid.status, invalid.reason, invalid.output], ['error', reason, undefined]);
});

test('the CI example starts its own host, fans out reviews and collects their JSON', async () => {
  const ci = new TestHost({ model: { fallback: '{"verdict":"ok","findings":[]}' } });
  await ci.install();
  try {
    const bin = ci.dir('bin');
    symlinkSync(hostExecutable(), join(bin, 'dsh'));
    symlinkSync(join(ci.packageDir, 'bin', 'dsh-rpc.mjs'), join(bin, 'dsh-rpc'));
    const options = { cwd: ci.dir('repository'), env: { ...ci.env, PATH: `${bin}:${ci.env.PATH}` } };
    const { code, stdout, stderr } = await launch(
      'bash',
      [join(root, 'examples/ci/review.sh'), 'a.js', 'b c.js'],
      options,
    ).done;
    assert.equal(code, 0, stderr);
    const results = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(
      results.map(({ output, permissionPreset }) => [output.verdict, permissionPreset]),
      range(2).map(() => ['ok', 'read-only']),
    );
    assert.ok(ci.requests.some(({ body }) => JSON.stringify(body.messages).includes('b c.js')));
  } finally {
    await ci.dispose();
  }
});
