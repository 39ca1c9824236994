// The CLI in pipes, under other programs, and on a narrow terminal.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { rpcCall } from '../../lib/client.mjs';
import { failure, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, escalate, launch, until, useHost } from '../support/host.mjs';
import { onTerminal } from '../support/terminal.mjs';

const host = useHost();
const launcher = () => join(host.packageDir, 'bin', 'dsh-rpc.mjs');
const shell = (script) => launch('bash', ['-c', script, launcher()], { env: host.env, cwd: host.root }).done;
const sent = (marker) => host.requests.findLast(({ prompt }) => prompt?.includes(marker));
const short = (id) => id.replace(/^(rpc|session)-/, '').slice(0, 8);

test('a first or last dash stands for stdin, and unused stdin is pointed out and left unread', async () => {
  await host.cli(['ask', 'say:last', 'word', '-'], { input: 'the diff\n' });
  assert.ok(sent('say:last').prompt.includes('say:last word\n\nthe diff\n'));
  await host.cli(['ask', '-', 'say:first'], { input: 'the diff\n' });
  assert.ok(sent('say:first').prompt.includes('the diff\n\nsay:first'));
  const loop = await shell('printf "a\\nb\\n" | while read -r it; do "$0" ask "say:$it"; done');
  assert.deepEqual([loop.stdout, loop.stderr.match(/stdin holds data/g).length], ['a\nb\n', 1]);
  assert.equal((await host.cli(['ask', 'review', '-'], { input: '' })).code, 2);
});

test('--attach - attaches stdin, also on a retry, and leaves no file', async () => {
  const ask = () => host.cli(['ask', '--attach', '-', '--idempotency-key', 'piped', 'say:attached'], { input: 'log' });
  assert.equal((await ask()).stdout, 'attached\n');
  assert.match(JSON.stringify(sent('say:attached').body), /stdin\.txt/);
  assert.match((await ask()).stderr, /replayed/);
  assert.deepEqual(readdirSync(join(host.state, 'piped')), []);
});

test('a prompt may begin with front matter, and a duration may have a unit', async () => {
  assert.equal((await host.cli(['ask', '---\nk: v\n---\nsay:read', '--timeout', '1m'])).stdout, 'read\n');
  const { stderr } = await host.cli(['ask', '--max-duration-ms', '1s', `${host.model.gate()}`]);
  assert.match(stderr, /stopped at its time limit of 1\.0s/);
});

test('off a terminal the id comes on acceptance, and SIGTERM says how to go on', async () => {
  const gate = host.model.gate();
  const asking = host.launchCli(['ask', `${gate} say:survived`]);
  const [, taskId] = await until(() => asking.out.stderr.match(/^task (\S+)$/m));
  asking.child.kill('SIGTERM');
  const { code, stderr } = await asking.done;
  gate.open();
  assert.deepEqual(
    [code, stderr.includes(`tasks wait ${taskId}`), (await waitTask(host, taskId)).text],
    [130, true, 'survived'],
  );
});

/** Gives a program non-blocking pipes, and reads only once its stdout is full. */
const NON_BLOCKING = `import os, select, subprocess, sys, time
out, their_out = os.pipe(); their_in, into = os.pipe()
os.set_blocking(their_out, False); os.set_blocking(their_in, False)
child = subprocess.Popen(sys.argv[2:], stdin=their_in, stdout=their_out)
os.write(into, sys.argv[1].encode())
while child.poll() is None and select.select([], [their_out], [], 0)[1]: time.sleep(0.01)
os.close(their_out); os.close(into)
sys.stdout.buffer.write(os.fdopen(out, 'rb').read())`;

test('a long answer goes whole through a non-blocking pipe, on MCP too', async () => {
  const run = (input, ...args) =>
    launch('python3', ['-c', NON_BLOCKING, input, process.execPath, ...args], { env: host.env }).done;
  assert.equal((await run('', launcher(), 'ask', 'repeat:20000 say:0123456789')).stdout.length, 200_001);
  const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 't', version: '1' } };
  const requests = [
    { id: 0, method: 'initialize', params: hello },
    ...Array.from({ length: 12 }, (_, n) => ({ id: n + 1, method: 'tools/list' })),
  ];
  const input = requests.map((request) => `${JSON.stringify({ jsonrpc: '2.0', ...request })}\n`).join('');
  const { stdout } = await run(input, join(host.packageDir, 'bin', 'dsh-rpc-mcp.mjs'));
  assert.equal(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)).length,
    13,
  );
});

test('--stream says when an attempt is discarded, and a closed pipe keeps the exit code', async () => {
  assert.match(
    (await host.cli(['ask', '--stream', 'say:half sleep:100 drop:1 say:-whole'])).stderr,
    /last 4 characters above are discarded/,
  );
  const failing = `'repeat:40000 say:0123456789 maxtokens'`;
  assert.equal((await shell(`"$0" ask ${failing} | head -c 1; exit \${PIPESTATUS[0]}`)).code, 1);
});

test('ids may be short, and -c continues the latest task of this directory', async () => {
  const cwd = host.dir();
  assert.match((await host.cli(['ask', '-c', 'say:x'], { cwd })).stderr, /no task has run in this directory/);
  const { taskId, sessionId, gate } = await startHeld(host, `${bash('echo hi')} say:one`, { cwd });
  await host.ask('say:elsewhere');
  assert.equal((await host.cli(['steer', short(sessionId), 'say:two'])).stdout, `corrected ${taskId}\n`);
  gate.open();
  assert.equal((await host.cli(['wait', short(taskId), '--final'])).stdout, 'two\n');
  assert.equal(JSON.parse((await host.cli(['ask', '-c', '--json', 'say:three'], { cwd })).stdout).sessionId, sessionId);
  assert.match(
    (await host.cli(['history', short(taskId)])).stdout,
    /^> hold.*\n {2}bash {2}echo hi\n.*> say:three\n\nthree\n$/s,
  );
  const doomed = await startHeld(host, 'say:never');
  assert.equal((await host.cli(['cancel', short(doomed.taskId)])).stdout, `${doomed.taskId}  aborted\n`);
  assert.match((await host.cli(['wait', 'zzzz'])).stderr, /no task or session has an id that starts with zzzz/);
});

test('tables and help fit 80 columns, with Chinese too', async () => {
  const { taskId } = await host.ask('say:x', {
    title: '重构解析器并补全所有的单元测试和文档'.repeat(3),
    cwd: host.dir('很长的目录名称'.repeat(4)),
  });
  const width = (line) => [...line].reduce((sum, c) => sum + (c > '\u2e80' ? 2 : 1), 0);
  for (const args of [
    ['tasks', 'list'],
    ['sessions'],
    ['usage', '--by', 'directory'],
    ['models'],
    ['--help'],
    ['ask', '--help'],
  ]) {
    const lines = await onTerminal(host, args).lines;
    assert.deepEqual([lines.length > 1, lines.filter((line) => width(line) > 80)], [true, []]);
  }
  const [heading, row] = await onTerminal(host, ['tasks', 'list']).lines;
  assert.match(row, new RegExp(`^${short(taskId)}  重构解析器.*… +completed +\\d+s  …`));
  assert.equal(width(row.split('completed')[0]), heading.indexOf('STATUS'));
  const asked = await onTerminal(host, ['ask', '--stream', '--verbose', `say:a ${bash('true')} say:b`]).lines;
  assert.ok(asked.includes('bash  true') && !asked.join().includes('tool/call'), asked.join('\n'));
  assert.match(asked.at(-1), /^completed · task \w{8} · \S+ · \d+\.\ds · 254 tokens · about \$0\.\d+$/);
});

test('a terminal shows who waits for what, once and without JSON, and a batch as answers', async () => {
  const shown = async (args, options) => (await onTerminal(host, args, options).lines).join('\n');
  const asked = await shown(['ask', '--return-on-pending', escalate('npm install')]);
  assert.equal(asked.match(/approval of bash\n {2}command: npm install\n/g).length, 1);
  assert.doesNotMatch(asked + (await shown(['pending'])), /\{"/);
  assert.match(await shown(['tasks', 'list', '--limit', '1', '--since', 'today']), / waiting /);
  await host.cli(['cancel', asked.match(/task (\w{8})/)[1]]);
  assert.equal(await shown(['tasks', 'list', '--search', 'no such title']), 'No task matches.');

  writeFileSync(join(host.root, 'list.txt'), 'a.js\n');
  const batch = await shown(['batch', 'list.txt', '--template', 'say:fine-{}']);
  assert.match(batch, /a\.js · completed · task \w{8}\n {2}fine-a\.js/);
});

test('--final prints nothing of a task that was cut short, and piped text stays out of the title', async () => {
  const args = ['ask', '--final', '--max-tokens', '0.01k', `say:narration ${bash('sleep 60')}`];
  const { code, stdout, stderr } = await host.cli(args);
  assert.deepEqual([code, stdout, /limit of 10 tokens/.test(stderr)], [1, '', true]);
  const piped = await host.cli(['ask', '--json', 'say:review', '-'], { input: 'the diff' });
  assert.equal(JSON.parse(piped.stdout).title, 'say:review');
});

test('a wrong guess at a command, and a dead end, name the command that works', async () => {
  const refusal = async (...args) => (await host.cli(args, { cwd })).stderr;
  const cwd = host.dir();
  assert.match(await refusal('diff', 'abc'), /did you mean: dsh-rpc tasks diff/);
  assert.match(await refusal('修一下'), /did you mean: dsh-rpc ask/);
  const { taskId, sessionId } = await host.ask('say:x', { cwd });
  assert.match(await refusal('steer', taskId, 'more'), new RegExp(`dsh-rpc ask --session ${short(taskId)} `));
  await host.rpc('dsh.sessions.archive', { sessionId });
  assert.match(await refusal('ask', '-c', 'more'), /is archived; leave -c out/);
});

test('the Python example delegates a task', async () => {
  const example = join(import.meta.dirname, '..', '..', 'examples', 'python', 'ask.py');
  const [cwd, env] = [host.dir(), { ...host.env, http_proxy: 'http://127.0.0.1:1', no_proxy: '' }];
  const run = (prompt) => launch('python3', ['-I', example, prompt], { env, cwd }).done;
  const { stdout, stderr } = await run(`${bash('true')} say:你好`);
  assert.deepEqual([stdout, stderr.includes('bash  true'), stderr.includes(cwd)], ['你好\n', true, true]);
  assert.equal((await run('fail:401')).code, 1);
});

test("after a kill nothing goes to the program that has DSH's port, and the task says what to do", async (t) => {
  const gate = host.model.gate();
  const { taskId } = await host.ask(`${bash('true')} ${gate} say:cut`, { wait: false });
  await gate.reached;
  const { port } = new URL(host.url);
  await host.stop('SIGKILL');
  const received = [];
  const squatter = createServer((socket) => socket.on('data', (data) => received.push(data) && socket.destroy()));
  await once(squatter.listen(port, '127.0.0.1'), 'listening');
  t.after(() => squatter.close());
  process.env.DSH_HOME = host.home;
  const [cli, client] = [await host.cli(['ask', 'secret']), await failure(rpcCall('ask', { text: 'secret' }))];
  assert.deepEqual([cli.code, client.code, received], [3, 'ECONNREFUSED', []]);
  await host.start();
  assert.match(
    (await host.cli(['wait', taskId])).stderr,
    /Files may have changed.*dsh-rpc history rpc-.*tasks resolve rpc-\S+ --status/s,
  );
});
