// What is particular to Windows, on the Windows host. wine.mjs runs this with Node for Windows.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { TestHost, until, write } from '../../__test__/support/host.mjs';
import { doTheMainJob } from '../../__test__/support/main-job.mjs';
import { buggyProject } from '../../__test__/support/projects.mjs';
import { git, makeRepository, writeFiles } from '../../__test__/support/repositories.mjs';

const host = new TestHost({
  plugins: [process.env.TARBALL],
  // Wine has no symbolic links, and pnpm makes one for a store outside the profile.
  env: {
    npm_config_store_dir: '.store',
    npm_config_offline: 'true',
    npm_config_ignore_scripts: 'true',
    npm_config_update_notifier: 'false',
  },
});

before(async () => {
  await host.install();
  host.packageDir = join(host.home, 'profiles', 'web', 'node_modules', '@punchact', 'dsh-rpc-agent');
  await host.start();
});
after(() => host.dispose());

const readState = (name) => JSON.parse(readFileSync(join(host.state, name), 'utf8'));

async function cli(args, options) {
  const { code, stdout, stderr } = await host.cli(args, options);
  assert.equal(code, 0, stderr);
  return stdout;
}

const cliJson = async (...args) => JSON.parse(await cli([...args, '--json']));
const livePids = async () => (await cliJson('instances')).map(({ pid }) => pid);

test('the CLI asks in Chinese, from arguments and from stdin', async () => {
  assert.equal(await cli(['ask', '--cwd', host.dir(), '请回答 say:你好，世界 🐳']), '你好，世界 🐳\n');
  assert.equal(host.executions('请回答'), 1);
  assert.equal(await cli(['ask', '--cwd', host.dir(), '-'], { input: 'say:来自管道' }), '来自管道\n');
});

test('a directory with spaces and Chinese reaches the host without a verbatim prefix', async () => {
  const cwd = host.dir('我的 项目 one');
  for (const given of [cwd, `\\\\?\\${cwd}`]) {
    const { sessionId } = await cliJson('ask', '--cwd', given, 'say:here');
    const { items } = await host.rpc('dsh.sessions.list');
    assert.equal(items.find((session) => session.sessionId === sessionId).cwd, realpathSync(cwd));
  }
});

const transports = {
  stdio: () => {
    const args = [join(host.packageDir, 'bin', 'dsh-rpc-mcp.mjs')];
    return new StdioClientTransport({ command: process.execPath, args, env: host.env, stderr: 'pipe' });
  },
  HTTP: () => {
    const requestInit = { headers: { authorization: `Bearer ${host.token}` } };
    return new StreamableHTTPClientTransport(new URL(`${host.url}/mcp`), { requestInit });
  },
};
for (const [name, transport] of Object.entries(transports)) {
  test(`an MCP client asks over ${name}`, async (t) => {
    const client = new Client({ name: 'wine-checks', version: '1' });
    await client.connect(transport());
    t.after(() => client.close());
    const result = await client.callTool({ name: 'dsh_ask', arguments: { prompt: 'say:工具', cwd: host.dir() } });
    assert.equal(result.structuredContent?.answer, '工具', JSON.stringify(result));
  });
}

test('a protocol 2 task completes', async () => {
  const { port, token } = readState('bridge.json');
  const call = (path, init) =>
    fetch(`http://127.0.0.1:${port}${path}`, { headers: { authorization: `Bearer ${token}` }, ...init });
  const id = randomUUID();
  const body = JSON.stringify({ id, text: 'say:桌面', cwd: host.dir('桌面 应用') });
  assert.equal((await call('/tasks', { method: 'POST', body })).status, 202);
  const snapshot = await until(async () => {
    const task = await (await call(`/tasks/${id}`)).json();
    return !['starting', 'running'].includes(task.status) && task;
  });
  assert.deepEqual([snapshot.status, snapshot.answer], ['completed', '桌面']);
});

test('`env` prints PowerShell, which names the token file and not the token', async () => {
  assert.deepEqual((await cli(['env'])).trim().split('\n'), [
    `$env:DSH_RPC_URL = '${host.url}'`,
    `$env:DSH_RPC_TOKEN = "$(Get-Content -TotalCount 1 -LiteralPath '${join(host.state, 'token')}')"`,
  ]);
});

test('a second host replaces endpoint.json once a reader lets go, and is live until killed', async (t) => {
  const second = new TestHost({ sharing: host });
  t.after(() => second.dispose());
  await second.install();
  const reader = openSync(join(host.state, 'endpoint.json'));
  const started = second.start();
  // Its own record comes first, so a draft after that is the new endpoint.json, which cannot be renamed yet.
  const isRegistered = () => existsSync(join(host.state, 'instances', `${second.pid}.json`));
  await until(() => isRegistered() && readdirSync(host.state).some((name) => name.startsWith('.tmp')));
  assert.equal(JSON.parse(readFileSync(reader, 'utf8')).pid, host.pid);
  closeSync(reader);
  await started;
  await until(() => readState('endpoint.json').pid === second.pid);

  assert.deepEqual(new Set(await livePids()), new Set([host.pid, second.pid]));
  await second.stop('SIGKILL');
  assert.deepEqual(await livePids(), [host.pid]);
  assert.equal(await cli(['ask', '--cwd', host.dir(), 'say:still-here']), 'still-here\n');
});

test('after a kill, a finished task keeps its answer, and a cut one is interrupted and not run again', async () => {
  const finished = await host.ask('say:完成', { cwd: host.dir() });
  const gate = host.model.gate();
  const ask = ['ask', '--cwd', host.dir(), '--idempotency-key', 'cut', '--detach', `被打断 ${gate} say:never`];
  const taskId = (await cli(ask)).trim();
  await gate.reached;
  await host.restart('SIGKILL');

  assert.equal((await host.rpc('dsh.tasks.get', { taskId: finished.taskId })).text, '完成');
  assert.equal((await host.rpc('dsh.tasks.get', { taskId })).status, 'interrupted');
  assert.equal((await host.cli(ask)).stdout.trim(), taskId);
  assert.equal(host.executions('被打断'), 1);
  assert.deepEqual(await livePids(), [host.pid]);
});

test('an isolated task sees uncommitted work, and its changes are applied with CRLF kept', async () => {
  const repo = makeRepository({ '说明.txt': 'one\n' });
  git(repo, ['config', 'core.autocrlf', 'true']);
  writeFiles(repo, { '说明.txt': 'one\r\nmine\r\n' });
  const prompt = `${write('新/文件.txt', 'theirs\r\n')} say:done`;
  const { taskId, changes, checkout } = await cliJson('ask', '--cwd', repo, '--isolate', prompt);
  assert.equal(readFileSync(join(checkout.path, '说明.txt'), 'utf8'), 'one\r\nmine\r\n');
  assert.deepEqual([changes.map(({ path }) => path), existsSync(join(repo, '新'))], [['新/文件.txt'], false]);
  assert.match(await cli(['tasks', 'diff', taskId]), /^\+theirs/m);
  await cli(['tasks', 'apply', taskId]);
  const texts = ['说明.txt', '新/文件.txt'].map((name) => readFileSync(join(repo, name), 'utf8'));
  assert.deepEqual(texts, ['one\r\nmine\r\n', 'theirs\r\n']);
});

/** DSH's sandbox cannot start a command under Wine, which refuses its grant on the directory. */
async function trusted(repository) {
  await cli(['trust', repository]);
  return repository;
}

test('the main job: a check that fails, a repair, the diff, an apply, an undo and a checked plan', async () => {
  await doTheMainJob(host, await trusted(buggyProject()));
});

test('installed packages reach the copy and the check directory, and no dotted folder holds the check', async () => {
  const cwd = makeRepository({
    '.gitignore': 'node_modules\n',
    'package.json': '{}\n',
    'check.js': `require('installed'); require('./new.js'); require('node:assert').match(process.cwd(), /dsh-rpc-checks/);`,
  });
  writeFiles(cwd, { 'node_modules/installed/index.js': '' });
  const task = await host.ask(write('new.js', ';'), { cwd: await trusted(cwd), isolate: true, check: 'node check.js' });
  assert.deepEqual([task.check.before, task.check.verdict], ['failed', 'passed'], JSON.stringify(task));
  const hasPackage = (dir) => existsSync(join(dir, 'node_modules', 'installed', 'index.js'));
  assert.ok(hasPackage(task.checkout.path));
  await cli(['tasks', 'discard', task.taskId]);
  assert.ok(hasPackage(cwd));
});

test('cmd.exe passes a check that should pass, and fails one that should fail', async () => {
  const cwd = makeRepository({
    'exit.js': 'process.exit(Number(process.argv[2]));\n',
    '我的 tools/pass.cmd': '@exit /b 0\r\n',
    '我的 tools/fail.cmd': '@exit /b 3\r\n',
  });
  const [pass, fail] = ['node exit.js 0', 'node exit.js 3'];
  const expected = {
    [`${pass} && ${pass}`]: 'passed 0',
    [`${pass} && ${fail}`]: 'failed 3',
    [`${fail} && ${pass}`]: 'failed 3',
    [`${fail} || ${pass}`]: 'passed 0',
    [`${fail}; ${pass}`]: 'failed 3',
    [`${pass} | ${pass}`]: 'passed 0',
    [`${fail} | ${pass}`]: 'failed 1',
    '"我的 tools\\pass.cmd"': 'passed 0',
    '"我的 tools\\fail.cmd"': 'failed 3',
    "'./我的 tools/pass.cmd'": 'passed 0',
    "'./我的 tools/fail.cmd'": 'failed 3',
    [`"${process.execPath}" "exit.js" 0`]: 'passed 0',
    [`"${process.execPath}" "exit.js" 3`]: 'failed 3',
    [`${pass}\n${pass}\n${pass}`]: 'passed 0',
    [`${fail}\n${pass}`]: 'failed 3',
    [`${pass}\r\n${fail}\r\n${pass}`]: 'failed 3',
    [`${pass}\n${fail}`]: 'failed 3',
    [`"我的 tools\\pass.cmd"\n${fail}`]: 'failed 3',
    [`"我的 tools\\fail.cmd"\n${pass}`]: 'failed 3',
  };
  const { taskId } = await host.ask('say:x', { cwd: await trusted(cwd) });
  const verdicts = {};
  for (const command of Object.keys(expected)) {
    const { verdict, exitCode } = (await host.rpc('dsh.tasks.check', { taskId, command })).check;
    // With the code, a failure for another cause, such as a path that is not found, does not count.
    verdicts[command] = `${verdict} ${exitCode}`;
  }
  assert.deepEqual(verdicts, expected);
});

test('setup connects Claude Code and Codex, whose entries start the server, and takes that back', async (t) => {
  const home = host.dir('用户 1');
  const files = { '.claude.json': '{\r\n  "a": 1\r\n}', '.codex/config.toml': 'model = "x"\r\n' };
  writeFiles(home, files);
  const setUp = (client, ...flags) => cli(['setup', client, ...flags], { env: { USERPROFILE: home } });
  for (const client of ['claude', 'codex']) await setUp(client, '--write', '--allow');
  const entry = JSON.parse(readFileSync(join(home, '.claude.json'), 'utf8')).mcpServers.dsh;
  const client = new Client({ name: 'wine-checks', version: '1' });
  await client.connect(new StdioClientTransport({ ...entry, stderr: 'pipe' }));
  t.after(() => client.close());
  const result = await client.callTool({ name: 'dsh_ask', arguments: { prompt: 'say:接入', cwd: host.dir() } });
  assert.equal(result.structuredContent?.answer, '接入', JSON.stringify(result));

  for (const client of ['claude', 'codex']) await setUp(client, '--remove');
  assert.deepEqual(readdirSync(home).sort(), ['.claude.json', '.codex']);
  for (const [name, text] of Object.entries(files)) assert.equal(readFileSync(join(home, name), 'utf8'), text);
});

test('while DSH is closed its tasks can be read, and a background host starts, answers and stops', async () => {
  const { taskId } = await host.ask('say:昨天', { cwd: host.dir() });
  await host.stop('SIGKILL');
  assert.equal(await cli(['tasks', 'get', taskId]), '昨天\n');
  assert.deepEqual(await livePids(), []);

  assert.match(await cli(['start']), /now running in the background/);
  assert.equal(await cli(['ask', '--cwd', host.dir(), 'say:后台']), '后台\n');
  const [pid] = await livePids();
  assert.match(await cli(['stop']), /stopped the background DSH/);
  await until(() => assert.throws(() => process.kill(pid, 0)) ?? true);
  assert.deepEqual(await livePids(), []);
});
