import assert from 'node:assert/strict';
import { once } from 'node:events';
import { symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { GBK, guiHolds, savedForms, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, escalate, launch, tool, until, useHost } from '../support/host.mjs';

const host = useHost();
const launcher = () => join(host.packageDir, 'bin', 'dsh-rpc.mjs');
const shell = (script, ...args) => launch('bash', ['-c', script, launcher(), ...args], { env: host.env }).done;

async function stdoutOf(args, options) {
  const { code, stdout, stderr } = await host.cli(args, options);
  assert.equal(code, 0, stderr);
  return stdout;
}

/** Runs the CLI with a terminal for all three streams. */
function onTerminal(args) {
  const python = 'import pty, sys; pty.spawn(sys.argv[1:])';
  const sized = ['sh', '-c', 'stty cols 120 rows 30; exec "$@"', 'sh', process.execPath, launcher(), ...args];
  return launch('python3', ['-c', python, ...sized], { env: { ...host.env, TERM: 'xterm' }, input: null });
}

test('ask prints the answer, and ends stderr with a summary', async () => {
  const { code, stdout, stderr } = await host.cli([
    '--model=deepseek-flash',
    'ask',
    bash('true'),
    '--cwd',
    '.',
    '--',
    'say:你好',
    '--world',
  ]);
  assert.deepEqual([code, stdout], [0, '你好 --world\n']);
  assert.match(
    stderr,
    /^task rpc-\S+\nbash {2}true\nsession session-\S+ · turn 1 · completed · \d+\.\ds · 1 tool calls · /,
  );
  assert.ok(
    stderr.endsWith(`254 tokens · ${stderr.split('\n')[0]} · ${host.root} · ${stderr.match(/about \$0\.\d+/)}\n`),
  );
  const json = await stdoutOf(['ask', 'say:hi', '--json', '--cwd', '.']);
  assert.equal(json, `${JSON.stringify(JSON.parse(json), null, 2)}\n`);
  assert.deepEqual([JSON.parse(json).text, JSON.parse(json).cwd], ['hi', host.root]);
  assert.match((await host.cli(['ask', 'blank'])).stderr, /the answer is empty/);
});

test('--stream prints its own answer as it comes, and nobody else’s', async () => {
  const sessionId = await host.session();
  const [theirs, ours] = [await guiHolds(host, sessionId), host.model.gate()];
  const asking = host.launchCli([
    'ask',
    '--stream',
    '--verbose',
    '--session',
    sessionId,
    `chunks:2 say:one ${bash('true')} say:tw ${ours} say:o`,
  ]);
  await until(() => asking.out.stderr.includes('agent/inbox/spliced'));
  theirs.open();
  await until(() => asking.out.stdout === 'one\n\ntw');
  ours.open();
  const { stdout, stderr } = await asking.done;
  assert.equal(stdout, 'one\n\ntwo\n');
  assert.match(stderr, /· tool\/call bash\n.*reason: \{"kind":"completed"\}/s);
  assert.match((await host.cli(['ask', '--stream', 'say:x'])).stderr, /^new session session-/);
});

test('the session commands print what scripts expect', async () => {
  const cwd = host.dir();
  const workspace = JSON.parse(
    await stdoutOf(['call', 'dsh.workspaces.create', JSON.stringify({ path: cwd, title: 'T' })]),
  );
  const id = (await stdoutOf(['create', '--workspace', workspace.id, '--permission', 'read-only'])).trim();
  assert.equal(await stdoutOf(['workspaces']), `${workspace.id}  T  [ok, 1 sessions]\n  ${cwd}\n`);
  const listed = await host.cli(['sessions', '--limit', '1']);
  assert.equal(listed.stdout, `${id}  idle,blank  ${cwd}\n`);
  assert.match(listed.stderr, /^\d+ session\(s\)\n$/);
  assert.match(await stdoutOf(['prompt', '--session', id, 'say:later']), /^rpc-\S+\n$/);
  assert.equal(await stdoutOf(['wait', '--session', id]), 'later\n');
  assert.match(
    await stdoutOf(['history', '--session', id]),
    /^\d+ event\(s\), turn 1, idle\n {6}0 permission\/preset\n/,
  );
  assert.equal(await stdoutOf(['cancel', '--session', id]), `cancelled ${id}\n`);
});

test('the commands about the bridge print what scripts expect', async () => {
  assert.match(await stdoutOf(['permissions']), /^ {2}read-only {2}read-only\n\* workspace-write {2}/);
  const [plugin, ...ping] = (await stdoutOf(['ping'])).trimEnd().split('\n');
  assert.match(plugin, /^plugin {5}: dsh-rpc-agent \S+ \(protocol 2026-11-04\)$/);
  const token = `token src  : generated → ${join(host.state, 'token')}`;
  assert.deepEqual(ping, [
    `origin     : ${host.endpoint.origin}`,
    'endpoint   : /dsh-rpc',
    'loopback   : on',
    token,
    'active runs: 0',
  ]);
  assert.match(
    await stdoutOf(['discover']),
    /dsh\.sessions\.cancel\n.*\n {4}sessionId: .*\n {2}→ \{accepted, sessionId\}/,
  );
  assert.equal(JSON.parse(await stdoutOf(['models'])).groups[0].id, 'deepseek-official');
  const health = await host.cli(['health', '--wait', '5000']);
  assert.deepEqual([JSON.parse(health.stdout).ok, /^ready after \d+ms\n$/.test(health.stderr)], [true, true]);
  assert.equal(
    (await shell('eval "$("$0" env)"; echo "$DSH_RPC_URL $DSH_RPC_TOKEN"')).stdout,
    `${host.url} ${host.token}\n`,
  );
  assert.match(
    await stdoutOf(['env', '--shell', 'powershell']),
    /^\$env:DSH_RPC_URL = 'http.*\n\$env:DSH_RPC_TOKEN = "\$\(Get-Content /,
  );
  assert.equal((await shell('source <("$0" completions bash) && complete -p dsh-rpc')).code, 0);
  assert.doesNotMatch(await stdoutOf(['doctor'], { env: { NO_PROXY: '*' } }), /FAIL|warn/);
  for (const args of [[], ['-h'], ['ask', '--help']]) assert.match(await stdoutOf(args), /Usage: dsh-rpc/);
});

test('the task commands detach, list, wait, follow and cancel', async () => {
  const slow = await startHeld(host, 'say:slow');
  const quick = (await stdoutOf(['ask', '--detach', '--idempotency-key', 'k', '--project', 'p', 'say:quick'])).trim();
  const waiting = host.launchCli(['tasks', 'wait', '--json', slow.taskId, quick]);
  const following = host.launchCli(['tasks', 'follow', slow.taskId]);
  await until(() => waiting.out.stdout.includes('quick'));
  assert.match(await stdoutOf(['tasks', 'list', '--status', 'running']), new RegExp(`^${slow.taskId} {2}running `));
  assert.equal(await stdoutOf(['tasks', 'get', slow.taskId]), '');
  slow.gate.open();
  const { code, stdout } = await waiting.done;
  assert.deepEqual(
    [
      code,
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).text),
    ],
    [0, ['quick', 'slow']],
  );
  assert.equal((await following.done).stdout, 'slow\n');
  assert.equal(await stdoutOf(['tasks', 'wait', '--idempotency-key', 'k']), 'quick\n');
  assert.equal(
    JSON.parse((await stdoutOf(['tasks', 'follow', quick, '--json'])).trim().split('\n').at(-1)).type,
    'result',
  );

  const doomed = await startHeld(host, 'say:never');
  assert.equal(await stdoutOf(['tasks', 'cancel', doomed.taskId]), `${doomed.taskId}  aborted\n`);
  const exits = ['get', 'wait', 'follow'].map(
    async (command) => (await host.cli(['tasks', command, doomed.taskId])).code,
  );
  assert.deepEqual(await Promise.all(exits), [0, 1, 1]);
});

test('each kind of failure has its exit code and its message', async () => {
  const spare = createServer().listen(0, '127.0.0.1');
  await once(spare, 'listening');
  const closed = `http://127.0.0.1:${spare.address().port}/dsh-rpc`;
  await new Promise((resolve) => spare.close(resolve));
  const empty = { env: { DSH_HOME: host.dir() } };
  const work = `${tool('write', { file_path: 'a', content: 'a\n' })} ${tool('present', { files: [{ path: 'a' }] })}`;
  for (const [args, code, message, options] of [
    [['ask', 'fail:401'], 1, /reason: .*AUTH.*\nsession .* error/],
    [['ask', '--timeout', '1000', `${host.model.gate()}`], 1, /· timeout · .*timed out.*tasks wait rpc-/],
    [['wait', '--session', 'gone'], 1, /^dsh-rpc: .*not found.*`dsh-rpc sessions`\n$/],
    [['ask', '--session', 's', '--cwd', '.', 'x'], 1, /describe a new session/],
    [['ping', '--token', 'wrong'], 1, /wrong token/],
    [['doctor', '--token', 'wrong'], 1, /FAIL +token .*Remedy/],
    [['doctor'], 1, /FAIL +endpoint .*Start DSH/, empty],
    [['ping'], 1, /Start DSH/, empty],
    [['ping', '--url', 'ftp://127.0.0.1'], 1, /not an http/],
    [['frobnicate'], 2, /^dsh-rpc: unrecognized subcommand/],
    [['ask', '--nope', 'x'], 2, /--nope/],
    [['ask'], 2, /required/],
    [['wait'], 2, /--session/],
    [['sessions', '--limit', '0'], 2, /positive/],
    [['call', 'ping', '{'], 2, /not valid JSON/],
    [['health'], 2, /Start DSH/, empty],
    [['ping', '--url', closed], 3, /nothing is listening/],
    [['health', '--wait', '300'], 3, /Start DSH/, empty],
    [
      ['ask', '--unattended', '--cwd', host.dir(), `${work} ${escalate('true')}`],
      4,
      /refused: bash.*\nchanged: a \(\+1 -0\)\nartifact: /,
    ],
    [['ping', '--model', 'x'], 2, /unexpected argument '--model'/],
  ]) {
    const result = await host.cli(args, options);
    assert.match(result.stderr + result.stdout, message);
    assert.equal(result.code, code, args.join(' '));
  }
});

test('a piped prompt or a schema file saved on Windows gives the same request as a clean one', async () => {
  const [prompt, schema, path] = ['say:{"n":\n"你好"}\n', '{\n"required": ["n"]}\n', join(host.dir(), 'schema.json')];
  const ask = (input, schemaBytes) => {
    writeFileSync(path, schemaBytes);
    return host.cli(['ask', '-', '--output-schema', path, '--idempotency-key', 'saved'], { input });
  };
  assert.deepEqual(JSON.parse((await ask(prompt, schema)).stdout), { n: '你好' });
  for (const [form, input] of Object.entries(savedForms(prompt))) {
    assert.match((await ask(input, savedForms(schema)[form])).stderr, /^replayed/, form);
  }
  assert.match((await ask(GBK, schema)).stderr, /stdin is not valid UTF-8 text/);
  assert.match((await ask(prompt, GBK)).stderr, /schema\.json is not valid UTF-8 text/);
});

test('a 400 KB answer goes whole through a slow pipe, and a closed pipe is no error', async () => {
  const { stdout } = await shell(
    '"$0" ask "repeat:40000 say:0123456789" | while read -r -n 4096 part; do printf %s "$part"; done',
  );
  assert.equal(stdout, '0123456789'.repeat(40_000));
  const [{ sessionId }] = (await host.rpc('dsh.sessions.list')).items;
  const piped = await shell('set -o pipefail; "$0" history --json --session "$1" | head -1', sessionId);
  assert.deepEqual([piped.code, piped.stdout, piped.stderr], [0, '{\n', '']);
});

test('it goes direct despite proxy variables, and runs through a link', async (t) => {
  let proxied = 0;
  const proxy = createServer((socket) => socket.destroy(void proxied++)).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  t.after(() => proxy.close());
  const url = `http://127.0.0.1:${proxy.address().port}`;
  const env = {
    ...host.env,
    HTTP_PROXY: url,
    http_proxy: url,
    ALL_PROXY: url,
    NO_PROXY: '',
    no_proxy: '',
    NODE_USE_ENV_PROXY: '1',
  };
  const [file, dir] = [join(host.dir(), 'dsh-rpc'), join(host.dir(), 'linked')];
  symlinkSync(launcher(), file);
  symlinkSync(host.packageDir, dir, 'junction');
  const viaClient = ['-e', `import(process.argv[1]).then((it) => it.rpcCall('ping'))`, join(dir, 'lib', 'client.mjs')];
  for (const args of [[file, 'ping'], [join(dir, 'bin', 'dsh-rpc.mjs'), 'ping'], viaClient]) {
    assert.equal((await launch(process.execPath, args, { env }).done).code, 0);
  }
  assert.equal(proxied, 0);
  assert.match((await host.cli(['doctor'], { env })).stdout, /warn +proxy +HTTP_PROXY and ALL_PROXY/);
});

test('Ctrl-C says how to pick the task up, and does not stop it', async () => {
  const gate = host.model.gate();
  const asking = host.launchCli(['ask', '--stream', `say:begun ${gate} say:-finished`]);
  await until(() => asking.out.stdout === 'begun');
  asking.child.kill('SIGINT');
  const { code, stderr } = await asking.done;
  gate.open();
  assert.deepEqual(
    [code, (await waitTask(host, stderr.match(/dsh-rpc tasks wait (\S+)/)[1])).text],
    [130, 'begun-finished'],
  );
});

test('a terminal shows a spinner with the time and the tool, and never obeys the answer', async () => {
  const [cwd, answer] = [host.dir(), '\x1b]0;title\x07<b>red</b>'];
  const sessionId = await host.session({ cwd });
  const asking = onTerminal([
    'ask',
    '--session',
    sessionId,
    `${bash('while [ ! -e go ]; do sleep 0.1; done')} say:${answer}`,
  ]);
  await until(() => /\ds · bash/.test(asking.out.stdout));
  const waiting = onTerminal(['wait', '--session', sessionId]);
  await until(() => /\ds · bash/.test(waiting.out.stdout));
  writeFileSync(join(cwd, 'go'), '');
  for (const { stdout } of await Promise.all([asking.done, waiting.done])) {
    assert.ok(stdout.includes('␛]0;title␇<b>red</b>') && !stdout.includes('\x1b]0'));
  }
  assert.equal(await stdoutOf(['wait', '--session', sessionId]), `${answer}\n`);
  assert.equal(JSON.parse(await stdoutOf(['wait', '--session', sessionId, '--json'])).text, answer);
});
