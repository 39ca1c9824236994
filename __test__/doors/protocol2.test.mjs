// Protocol 2 on the wire, against the real host. The client's rows of the checklist are in task-client.test.mjs.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { escalate, launch, tool, until, useHost } from '../support/host.mjs';

const ACTIVE = ['starting', 'running', 'approval', 'cancelling'];

const write = (name) => tool('write', { file_path: name, content: `in ${name}` });
const present = (...paths) => tool('present', { files: paths.map((path) => ({ path, description: 'A result' })) });

describe('protocol 2', () => {
  const host = useHost({
    // This mode must not reach the tasks of this interface.
    config: { approvals: { mode: 'deny' } },
    // The host's API for archiving a session loads only with this.
    patch: readFileSync(new URL('../support/web-ui-fix.patch.yml', import.meta.url), 'utf8'),
  });
  const discoveryFile = () => join(host.state, 'bridge.json');
  const discover = () => JSON.parse(readFileSync(discoveryFile(), 'utf8'));

  function open(method, path, headers) {
    const { port, token } = discover();
    const all = Object.entries({ authorization: `Bearer ${token}`, ...headers }).filter(([, value]) => value);
    return http.request({ host: '127.0.0.1', port, method, path, headers: Object.fromEntries(all), agent: false });
  }

  async function call(method, path, body, headers) {
    const response = await new Promise((resolve, reject) => {
      const raw = typeof body === 'string' ? body : JSON.stringify(body);
      open(method, path, headers).on('response', resolve).on('error', reject).end(raw);
    });
    return { status: response.statusCode, body: JSON.parse(Buffer.concat(await response.toArray())) };
  }

  const creation = (text, params) => ({ id: randomUUID(), text, cwd: host.dir('work'), ...params });
  const post = (text, params) => call('POST', '/tasks', creation(text, params));
  const get = async (id) => (await call('GET', `/tasks/${id}`)).body;
  const listed = async () => (await call('GET', '/status')).body.tasks;
  const when = (id, check) => until(() => get(id).then((task) => check(task) && task));
  const ended = (id) => when(id, ({ status }) => !ACTIVE.includes(status));
  const resolve = (id, status) => call('POST', `/tasks/${id}/resolve`, { status });

  async function start(text, params) {
    const { status, body } = await post(text, params);
    assert.equal(status, 202, body.error);
    return body;
  }

  const run = async (text, params) => ended((await start(text, params)).id);

  /** A task whose turn stays open until the gate is. */
  async function hold(text, params) {
    const gate = host.model.gate();
    const { id } = await start(`${gate} ${text}`, params);
    await gate.reached;
    return { gate, ...(await when(id, (task) => task.status === 'running' && task.admission === 'accepted')) };
  }

  function assertRefused({ status, body }, expected, reason = /./) {
    assert.equal(status, expected, JSON.stringify(body));
    assert.deepEqual(Object.keys(body), ['error']);
    assert.match(body.error, reason);
  }

  describe('an unsupported host', () => {
    test('refuses the install by engines.dsh', async () => {
      const copy = host.dir('future-package');
      cpSync(host.packageDir, copy, { recursive: true, filter: (path) => !/\.node(\.new)?$/.test(path) });
      const manifest = JSON.parse(readFileSync(join(copy, 'package.json'), 'utf8'));
      writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, engines: { dsh: '>=99.0.0' } }));
      const env = { ...host.env, DSH_HOME: host.dir('other-home') };
      const { code, stdout, stderr } = await host.dsh(['plugin', '--profile', 'web', 'add', copy], { env });
      assert.notEqual(code, 0);
      assert.match(stdout + stderr, />=99\.0\.0/);
    });
  });

  describe('discovery and guards', () => {
    test('bridge.json is private, and agrees with /status', async () => {
      const { port, pid, token, ...greeting } = discover();
      const { name, version } = JSON.parse(readFileSync(join(host.packageDir, 'package.json'), 'utf8'));
      assert.deepEqual(greeting, {
        protocol: 2,
        pluginVersion: '0.2.0',
        implementation: { name, version },
        harnessVersion: (await host.dsh(['--version'])).stdout.trim(),
        capabilities: {
          correlation: 'rpcId-turn',
          recovery: 'unknown-no-replay',
          chat: true,
          tools: true,
          sessionReuse: true,
        },
      });
      assert.equal(pid, host.pid);
      assert.notEqual(String(port), new URL(host.url).port);
      assert.match(token, /^[0-9a-f]{64}$/);
      if (process.platform !== 'win32') assert.equal(statSync(discoveryFile()).mode & 0o777, 0o600);
      assert.deepEqual((await call('GET', '/status')).body, { ...greeting, storageHealthy: true, tasks: [] });
    });

    test('a wrong, missing or doubled token gets 401', async () => {
      const own = `Bearer ${discover().token}`;
      for (const authorization of [`Bearer ${'0'.repeat(64)}`, `Bearer ${host.token}`, null, [own, own]]) {
        assertRefused(await call('GET', '/status', undefined, { authorization }), 401);
      }
      await assert.rejects(host.rpc('dsh.tasks.list', {}, { token: discover().token }), { status: 401 });
    });

    test('`Host: localhost` and any Origin get 403', async () => {
      const { port } = discover();
      const origins = [`http://127.0.0.1:${port}`, 'null'].map((origin) => ({ origin }));
      for (const headers of [{ host: `localhost:${port}` }, { host: '127.0.0.1' }, ...origins]) {
        assertRefused(await call('GET', '/status', undefined, headers), 403);
      }
    });

    test('a bad parameter gets 400 with its name, and a huge body 413', async () => {
      writeFileSync(join(host.dir('work'), 'a-file'), '');
      for (const [name, ...values] of [
        ['id', 'not-a-uuid', randomUUID().replaceAll('-', ''), undefined],
        ['cwd', 'relative', join(host.root, 'absent'), join(host.dir('work'), 'a-file'), '', undefined],
        ['text', '', ' \n', 7, undefined],
        ['clientId', '', 'x'.repeat(161)],
        ['characterId', ' ', 'x'.repeat(161)],
        ['persona', 'x'.repeat(8001)],
        ['purpose', 'play'],
      ]) {
        for (const value of values) assertRefused(await post('hi', { [name]: value }), 400, RegExp(`\`${name}\``));
      }
      for (const body of ['', '[]', '{']) assertRefused(await call('POST', '/tasks', body), 400, /JSON object/);
      assertRefused(await post('x'.repeat(64 << 10)), 413);
      assert.equal(existsSync(join(host.root, 'absent')), false);
      assert.deepEqual(await listed(), []);
    });

    test('unknown routes, tasks and methods, and a body where none belongs', async () => {
      assertRefused(await call('GET', '/'), 404);
      assertRefused(await call('GET', `/tasks/${randomUUID()}`), 404);
      assertRefused(await call('DELETE', `/tasks/${randomUUID()}`), 405);
      assertRefused(await call('POST', `/tasks/${randomUUID()}/cancel`, {}), 400, /no body/);
    });

    test("the token reaches no other door's task", async () => {
      const { taskId } = await host.ask('say:private');
      assertRefused(await call('GET', `/tasks/${taskId}`), 404);
      assertRefused(await call('POST', `/tasks/${taskId}/cancel`), 404);
      assertRefused(await resolve(taskId, 'failed'), 404);
      assert.deepEqual(await listed(), []);
    });
  });

  describe('tasks', () => {
    test("the manual's few-line client gets a file written and presented", async () => {
      const manual = readFileSync(new URL('../../docs/protocol2.md', import.meta.url), 'utf8');
      const script = join(host.dir(), 'submit.mjs');
      writeFileSync(script, manual.match(/```js\n(.*?)```/s)[1]);
      const cwd = host.dir('项目 one');
      const text = `say:Writing. ${write('报告.md')} ${present('报告.md')} say:Done.`;
      const { stdout, stderr } = await launch(process.execPath, [script, discoveryFile(), text], { cwd }).done;
      assert.equal(stderr, '');
      const task = JSON.parse(stdout);
      const { status, admission, answer, error, turn, clientId, purpose } = task;
      assert.deepEqual(
        [status, admission, answer, error, turn, clientId, purpose],
        ['completed', 'accepted', 'Writing.\n\nDone.', null, 1, 'legacy', 'task'],
      );
      const [{ artifactId, ...file }, ...others] = task.artifacts;
      assert.deepEqual([file, others], [{ name: '报告.md', description: 'A result', path: join(cwd, '报告.md') }, []]);
      assert.ok(artifactId);
      assert.equal(readFileSync(file.path, 'utf8'), 'in 报告.md');
    });

    test('lengths count UTF-16 units', async () => {
      assert.equal((await run('😀'.repeat(4000))).status, 'completed');
      assertRefused(await post('😀'.repeat(4001)), 400, /8000 UTF-16/);
    });

    test('a long answer keeps its start, and is cut between characters', async () => {
      const task = await run('say:a repeat:8000 say:😀');
      assert.match(task.answer, /^a\s*(😀){7999}$/u);
      assert.equal(task.answerTruncated, true);
    });

    test('a directory is taken as spelled', async () => {
      // Windows has no names that end in a space.
      const cwd = host.dir(process.platform === 'win32' ? ' spaced' : 'work ');
      const task = await run(write('here.txt'), { cwd, clientId: ' app ' });
      assert.deepEqual([task.cwd, task.clientId, readdirSync(cwd)], [cwd, ' app ', ['here.txt']]);
    });

    test('a repeated id gives the same snapshot and one execution, and a new id meanwhile 409', async () => {
      const { id, gate, text } = await hold('say:only-once');
      const during = await post('say:overwritten', { id });
      assert.deepEqual([during.status, during.body.text, during.body.status], [200, text, 'running']);
      assertRefused(await post('say:too-early'), 409, RegExp(id));
      gate.open();
      const task = await ended(id);
      assert.deepEqual(await post('say:overwritten', { id }), { status: 200, body: task });
      assert.equal(task.answer, 'only-once');
      assert.deepEqual(['only-once', 'overwritten', 'too-early'].map(host.executions, host), [1, 0, 0]);
    });

    test('of requests that arrive together, one enters', async () => {
      const gate = host.model.gate();
      const replies = await Promise.all(Array.from({ length: 6 }, () => post(`${gate} say:racer`)));
      assert.deepEqual(replies.map(({ status }) => status).sort(), [202, 409, 409, 409, 409, 409]);
      gate.open();
      await ended(replies.find(({ status }) => status === 202).body.id);
      assert.equal(host.executions('racer'), 1);
    });

    test('a client that drops after posting cancels nothing', async () => {
      const gate = host.model.gate();
      const params = creation(`${gate} say:dropped`);
      const request = open('POST', '/tasks').on('error', () => {});
      request.on('response', () => request.socket.resetAndDestroy()).end(JSON.stringify(params));
      await gate.reached;
      await until(() => request.socket.destroyed);
      gate.open();
      const { status, cancelRequested } = await ended(params.id);
      assert.deepEqual([status, cancelRequested, host.executions('dropped')], ['completed', false, 1]);
    });

    test("a model's refusal is `failed`, with its reason, and takes no verdict", async () => {
      const task = await run('fail:401');
      assert.equal(task.status, 'failed');
      assert.match(task.error, /scripted failure 401/);
      assertRefused(await resolve(task.id, 'completed'), 409);
    });

    test('only presented files that exist inside the directory are registered, each once', async () => {
      const [cwd, outside] = [host.dir(), host.dir()];
      writeFileSync(join(outside, 'secret.txt'), 'secret');
      symlinkSync(outside, join(cwd, 'link'), 'junction');
      const refused = [present('absent.txt'), present(join(outside, 'secret.txt')), present('link/secret.txt')];
      const steps = [write('kept.txt'), write('named.txt'), ...refused, present('kept.txt'), present('./kept.txt')];
      const task = await run(`${steps.join(' ')} say:See ${join(cwd, 'named.txt')}`, { cwd });
      assert.deepEqual([task.status, ...task.artifacts.map(({ name }) => name)], ['completed', 'kept.txt']);
    });

    test('an approval is shown here and left to DSH, even in deny mode', async () => {
      const cwd = host.dir();
      const { id } = await start(escalate('touch approved.txt'), { cwd });
      const { approvals, sessionId, progress } = await when(id, ({ status }) => status === 'approval');
      assert.equal(approvals.length, 1);
      assert.match(progress, /approval in DSH/);
      // The same call through JSON-RPC is rejected at once, which shows that the mode is on.
      assert.equal((await host.ask(escalate('touch denied.txt'), { cwd })).status, 'completed');
      assertRefused(await call('POST', `/tasks/${id}/approve`), 404);
      assert.notEqual((await host.cli(['approve', approvals[0]])).code, 0);
      assert.deepEqual((await get(id)).approvals, approvals);

      await host.guiCancel(sessionId);
      const task = await ended(id);
      assert.deepEqual([task.status, task.approvals, readdirSync(cwd)], ['cancelled', [], []]);
    });

    test("cancel stops the task's own turn, and keeps what others queued", async () => {
      const other = host.model.gate();
      const elsewhere = host.ask(`${other} say:unharmed`);
      const { id, sessionId } = await hold('say:never');
      await other.reached;
      await host.guiPrompt(sessionId, 'say:queued-behind');
      const { status, body } = await call('POST', `/tasks/${id}/cancel`);
      assert.deepEqual([status, body.cancelRequested], [202, true]);
      assert.equal((await ended(id)).status, 'cancelled');
      other.open();
      assert.equal((await elsewhere).text, 'unharmed');
      await host.ask('say:wake', { sessionId });
      assert.equal(host.executions('queued-behind'), 1);
    });

    test("cancel leaves someone else's running turn alone, and a settled task as it was", async () => {
      const chat = { purpose: 'chat', characterId: 'patient' };
      const first = await run('say:first', chat);
      const gate = host.model.gate();
      const theirs = host.ask(`${gate} say:theirs`, { sessionId: first.sessionId });
      await gate.reached;
      const { id } = await start('say:withdrawn', chat);
      await when(id, ({ admission }) => admission === 'accepted');
      await call('POST', `/tasks/${id}/cancel`);
      assert.equal((await ended(id)).status, 'cancelled');
      assert.deepEqual(await call('POST', `/tasks/${first.id}/cancel`), { status: 202, body: first });
      gate.open();
      const { status, text } = await theirs;
      assert.deepEqual([status, text, host.executions('withdrawn')], ['completed', 'theirs', 0]);
    });

    test('foreign input in the turn makes it unknown, which no cancel turns into cancelled', async () => {
      const { id, gate, sessionId } = await hold('say:mine');
      const foreign = host.model.gate();
      await host.guiPrompt(sessionId, `${foreign} say:foreign`, 'steer');
      gate.open();
      await foreign.reached;
      const task = await ended(id);
      assert.equal(task.status, 'unknown');
      assert.match(task.error, /Someone else's input/);
      assert.equal((await call('POST', `/tasks/${id}/cancel`)).body.status, 'unknown');
      foreign.open();
      assertRefused(await post('say:blocked'), 409);
      assertRefused(await resolve(id, 'unknown'), 400, /`status`/);
      const { status, body } = await resolve(id, 'cancelled');
      assert.deepEqual([status, body.status, body.resolved], [200, 'cancelled', true]);
    });
  });

  describe('chats', () => {
    const chat = { purpose: 'chat', clientId: 'pet', characterId: '小猫' };
    const sessionOf = async (params) => (await run('say:hello', { ...chat, ...params })).sessionId;

    test('client, character and real directory choose the session; a task always gets a new one', async () => {
      const link = join(host.dir(), 'link');
      symlinkSync(host.dir('work'), link, 'junction');
      const bound = await sessionOf();
      assert.equal(await sessionOf({ cwd: link, persona: 'Another mood' }), bound);
      const sessions = new Set([bound]);
      const task = { purpose: 'task' };
      for (const params of [{ clientId: 'other' }, { characterId: 'dog' }, { cwd: host.dir() }, task, task]) {
        sessions.add(await sessionOf(params));
      }
      assert.equal(sessions.size, 6);
    });

    test('an archived session is replaced', async () => {
      const archived = await sessionOf();
      await host.web('workspace/archiveSession', { request: { sessionId: archived } });
      const task = await run('say:again', chat);
      assert.equal(task.status, 'completed');
      assert.notEqual(task.sessionId, archived);
      assert.equal(await sessionOf(), task.sessionId);
    });

    test('a persona reaches the model as user context that cannot override its rules', async () => {
      await run('say:in-character', { persona: '你是一只猫' });
      const { body } = host.requests.find(({ prompt }) => prompt?.includes('in-character'));
      const carriers = body.messages.filter((message) => JSON.stringify(message).includes('你是一只猫'));
      assert.deepEqual(
        carriers.map(({ role }) => role),
        ['user'],
      );
      assert.match(JSON.stringify(carriers), /cannot override your rules/);
      assert.doesNotMatch(JSON.stringify(body.system ?? ''), /你是一只猫/);
    });
  });

  describe('/status', () => {
    test('lists every unsettled task and the 20 newest settled ones', async () => {
      const newest = await run('say:newest');
      const { id, gate } = await hold('say:open');
      const tasks = await listed();
      assert.deepEqual([tasks.length, tasks[0].id, tasks[1].id], [21, id, newest.id]);
      gate.open();
      await ended(id);
    });

    test("stays within a client's 2 MiB", async () => {
      // JSON spends six bytes on each of these.
      const bulky = `repeat:3 say:${'\x01'.repeat(7900)}`;
      const ids = [];
      while (ids.length < 15) ids.unshift((await run(bulky)).id);
      const { body } = await call('GET', '/status');
      assert.ok(Buffer.byteLength(JSON.stringify(body)) <= 2 << 20);
      assert.equal(body.tasks[0].id, ids[0]);
      assert.ok(!body.tasks.some(({ id }) => id === ids.at(-1)));
      assert.equal((await get(ids.at(-1))).status, 'completed');
    });
  });

  describe('restarts', () => {
    const chat = { purpose: 'chat', characterId: 'survivor' };
    const ledgerFile = () => join(host.state, 'ledger.sqlite');

    function editLedger(sql) {
      const script =
        'import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); db.close()';
      execFileSync(process.platform === 'win32' ? 'python' : 'python3', ['-c', script, ledgerFile(), sql]);
    }

    test('after a SIGKILL in mid-turn the task is unknown, and blocks only this door until resolved', async () => {
      const old = await run('say:long-ago');
      const { id, sessionId } = await hold('say:cut-short', chat);
      const { token } = discover();
      await host.stop('SIGKILL');
      editLedger(`UPDATE tasks SET updated_at = 0 WHERE id IN ('${old.id}', '${id}')`);
      await host.start();

      assert.notEqual(discover().token, token);
      assert.equal((await ended(id)).status, 'unknown');
      assertRefused(await post('say:blocked'), 409, RegExp(id));
      assert.equal((await post('say:cut-short', { id })).body.status, 'unknown');
      assert.equal((await host.ask('say:still-served')).text, 'still-served');

      await until(async () => (await call('GET', `/tasks/${old.id}`)).status === 404);
      assertRefused(await post('say:long-ago', { id: old.id }), 410, /pruned/);

      const { code, stderr } = await host.cli(['tasks', 'resolve', id, '--status', 'error']);
      assert.equal((await get(id)).status, 'failed', `${code} ${stderr}`);
      const next = await run('say:carry-on', chat);
      assert.deepEqual([next.answer, next.sessionId], ['carry-on', sessionId]);
      assert.deepEqual(['cut-short', 'long-ago'].map(host.executions, host), [1, 1]);
    });

    test('a failed write gets 503, and shows in storageHealthy', async () => {
      editLedger("CREATE TRIGGER broken BEFORE INSERT ON tasks BEGIN SELECT RAISE(FAIL, 'disk fault'); END");
      assertRefused(await post('say:unrecorded'), 503, /ledger/);
      assert.equal((await call('GET', '/status')).body.storageHealthy, false);
      editLedger('DROP TRIGGER broken');
      assert.equal((await run('say:mended')).status, 'completed');
      assert.equal((await call('GET', '/status')).body.storageHealthy, true);
      assert.equal(host.executions('unrecorded'), 0);
    });

    test('the token is in no other file of the state directory', () => {
      const { token } = discover();
      const files = readdirSync(host.state, { recursive: true }).map((name) => join(host.state, name));
      const holders = files.filter((file) => statSync(file).isFile() && readFileSync(file).includes(token));
      assert.deepEqual(holders, [discoveryFile()]);
    });

    test("unloading leaves another host's bridge.json alone", async () => {
      const theirs = JSON.stringify({ ...discover(), token: 'f'.repeat(64) });
      writeFileSync(discoveryFile(), theirs);
      await host.setEnabled(false);
      assert.equal(readFileSync(discoveryFile(), 'utf8'), theirs);
      await host.setEnabled(true);
      await host.ready();
    });

    test('discoveryDir moves bridge.json, and shutdown removes it', async () => {
      const moved = join(host.root, '桌面 app', 'bridge.json');
      await host.configure({ protocol2: { discoveryDir: join(moved, '..') } });
      await until(() => existsSync(moved));
      assert.equal(existsSync(discoveryFile()), false);
      await host.stop();
      assert.equal(existsSync(moved), false);
    });
  });
});
