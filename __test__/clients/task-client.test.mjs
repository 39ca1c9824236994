// The task client against the real host. A relay between the two records requests and spoils replies.

import assert from 'node:assert/strict';
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import * as exported from '../../lib/task-client.mjs';
import { escalate, tool, until, useHost } from '../support/host.mjs';

const { openTaskClient } = exported;
const KEY = randomBytes(32);
const cipher = {
  isEncryptionAvailable: () => true,
  encryptString(text) {
    const nonce = randomBytes(12);
    const aes = createCipheriv('aes-256-gcm', KEY, nonce);
    return Buffer.concat([nonce, aes.update(text), aes.final(), aes.getAuthTag()]);
  },
  decryptString(bytes) {
    const aes = createDecipheriv('aes-256-gcm', KEY, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(-16));
    return Buffer.concat([aes.update(bytes.subarray(12, -16)), aes.final()]).toString();
  },
};

/** A script that writes these files and presents them. */
function deliver(...names) {
  const writes = names.map((name) => tool('write', { file_path: name, content: 'delivered' }));
  return `${writes.join(' ')} ${tool('present', { files: names.map((path) => ({ path })) })}`;
}

describe('the task client', () => {
  const host = useHost();
  const published = () => JSON.parse(fs.readFileSync(join(host.state, 'bridge.json'), 'utf8'));

  /** An app with a data directory of its own, and one authorised directory if its ledger works. */
  async function openApp(t, overrides) {
    const options = { dataDir: host.dir(), discoveryDir: host.state, cipher, acceptsHost: () => true };
    Object.assign(options, { timeoutMs: 60_000 }, overrides);
    const app = {
      cwd: host.dir(),
      ledgerFile: join(options.dataDir, 'dsh-client.enc'),
      client: await openTaskClient(options),
      async reopen() {
        await app.client.close();
        app.client = await openTaskClient(options);
      },
      submit: (text, params) => app.client.submit({ directoryId: app.directoryId, text, ...params }),
      when: ({ id }, status) =>
        until(async () => (await app.client.refresh()).tasks.find((task) => task.id === id && task.status === status)),
      run: async (text, params) => app.when(await app.submit(text, params), 'completed'),
    };
    t.after(() => app.client.close());
    if (app.client.view().clientId) app.directoryId = await app.client.authorize(app.cwd);
    return app;
  }

  /** Passes requests to the bridge. `intercept(request, response, forward)` may take one over. */
  async function openRelay(t) {
    const relay = { discoveryDir: host.dir(), seen: [], intercept: null };
    const server = http.createServer(async (request, response) => {
      const { method, url, headers } = request;
      const sent = Buffer.concat(await request.toArray());
      relay.seen.push({ method, url, headers });
      async function forward() {
        const { port, token } = published();
        const init = { method, headers: { authorization: `Bearer ${token}` }, body: sent.length ? sent : undefined };
        const reply = await fetch(`http://127.0.0.1:${port}${url}`, init);
        return { status: reply.status, body: await reply.json() };
      }
      const reply = await (relay.intercept ? relay.intercept({ method, url, sent }, response, forward) : forward());
      if (reply) response.writeHead(reply.status).end(JSON.stringify(reply.body));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close().closeAllConnections());
    relay.file = join(relay.discoveryDir, 'bridge.json');
    relay.contents = (changes) => JSON.stringify({ ...published(), port: server.address().port, ...changes });
    relay.posts = () => relay.seen.filter(({ method }) => method === 'POST').length;
    fs.writeFileSync(relay.file, relay.contents());
    return relay;
  }

  async function assertNotConnected(app, code, reason) {
    const { connected, problem } = await app.client.refresh();
    assert.deepEqual([connected, problem?.code], [false, code], problem?.message);
    assert.match(problem.message, reason);
    assert.ok(!problem.message.includes(host.base));
    await assert.rejects(app.submit('say:never-sent'), problem);
  }

  test('exports one function, which names a bad option', async () => {
    assert.deepEqual(Object.keys(exported), ['openTaskClient']);
    const good = { dataDir: host.dir(), discoveryDir: host.state, cipher, acceptsHost: () => true };
    for (const [name, value] of Object.entries({ dataDir: '', cipher: {}, acceptsHost: ['1'], timeoutMs: 0 })) {
      await assert.rejects(openTaskClient({ ...good, [name]: value }), RegExp(`TypeError: \`${name}\``));
    }
  });

  describe('connecting', () => {
    test('sends nothing on the word of a bad bridge.json, and rereads it each time', async (t) => {
      const relay = await openRelay(t);
      const app = await openApp(t, { discoveryDir: relay.discoveryDir, acceptsHost: (version) => version !== '9.0.0' });
      relay.seen.length = 0;
      for (const [changes, code, reason] of [
        [{ protocol: '2' }, 'incompatible', /protocol 2/],
        [{ pluginVersion: '0.2.1' }, 'incompatible', /version 0\.2\.0/],
        [{ harnessVersion: '9.0.0' }, 'incompatible', /DSH 9\.0\.0/],
        [{ token: 'F'.repeat(64) }, 'disconnected', /token/],
        [{ token: 'f'.repeat(63) }, 'disconnected', /token/],
        ...[0, 65536, 1.5, 'one'].map((port) => [{ port }, 'disconnected', /port/]),
        [{ padding: ' '.repeat(16 << 10) }, 'disconnected', /over 16 KiB/],
      ]) {
        fs.writeFileSync(relay.file, relay.contents(changes));
        await assertNotConnected(app, code, reason);
      }
      fs.writeFileSync(relay.file, '{');
      await assertNotConnected(app, 'disconnected', /cannot be read/);
      fs.rmSync(relay.file);
      await assertNotConnected(app, 'disconnected', /start DSH/);
      fs.mkdirSync(relay.file);
      await assertNotConnected(app, 'disconnected', /not a regular file/);
      fs.rmdirSync(relay.file);
      fs.writeFileSync(`${relay.file}.real`, relay.contents());
      fs.symlinkSync(`${relay.file}.real`, relay.file);
      await assertNotConnected(app, 'disconnected', /is a link/);
      assert.deepEqual(relay.seen, []);

      fs.renameSync(`${relay.file}.real`, relay.file);
      assert.equal((await app.client.refresh()).connected, true);
      assert.equal(relay.seen[0].headers.origin, undefined);
    });

    test('is connected only when /status confirms it, within 2 MiB', async (t) => {
      const relay = await openRelay(t);
      const app = await openApp(t, { discoveryDir: relay.discoveryDir });
      for (const [changes, code, reason] of [
        [{ pluginVersion: '0.3.0' }, 'incompatible', /version/],
        [{ capabilities: { correlation: 'rpcId-turn' } }, 'incompatible', /capability/],
        [{ storageHealthy: false }, 'disconnected', /cannot store/],
        [{ tasks: [null] }, 'no-reply', /not a task/],
        [{ padding: ' '.repeat(2 << 20) }, 'no-reply', /over 2 MiB/],
      ]) {
        relay.intercept = async (_, __, forward) => ({ status: 200, body: { ...(await forward()).body, ...changes } });
        await assertNotConnected(app, code, reason);
      }
      assert.equal(relay.posts(), 0);
    });

    test('gives up on a reply that trickles in for ever', async (t) => {
      const relay = await openRelay(t);
      relay.intercept = (_, response) => {
        const drip = setInterval(() => response.write(' '), 10);
        response.on('close', () => clearInterval(drip));
      };
      const app = await openApp(t, { discoveryDir: relay.discoveryDir, timeoutMs: 200 });
      await assertNotConnected(app, 'no-reply', /within 200 ms/);
    });

    test('polls one at a time: each second while a task is active, and otherwise every five', async (t) => {
      const relay = await openRelay(t);
      const app = await openApp(t, { discoveryDir: relay.discoveryDir });
      const timers = t.mock.method(globalThis, 'setTimeout');
      const nextPoll = () => timers.mock.calls.findLast((call) => call.arguments[0].name === 'refresh').arguments[1];
      let [open, mostOpen] = [0, 0];
      relay.intercept = (_, __, forward) => {
        mostOpen = Math.max(mostOpen, ++open);
        return forward().finally(() => open--);
      };
      await Promise.all([app.client.refresh(), app.client.refresh(), app.client.refresh()]);
      assert.equal(nextPoll(), 5000);
      const gate = host.model.gate();
      await app.submit(`${gate} say:polled`);
      assert.equal(nextPoll(), 1000);
      gate.open();
      await until(() => app.client.view().tasks[0].answer === 'polled' && !app.client.view().problem);
      assert.deepEqual([nextPoll(), mostOpen, app.client.view().tasks.length], [5000, 1, 1]);
    });
  });

  describe('submitting', () => {
    test('needs an authorised directory that still is what was chosen', async (t) => {
      const app = await openApp(t);
      assert.equal(await app.client.authorize(join(app.cwd, '.')), app.directoryId);
      for (const path of ['relative', join(app.cwd, 'absent'), app.ledgerFile]) {
        await assert.rejects(app.client.authorize(path), { code: 'directory' });
      }
      await assert.rejects(app.submit('hi', { directoryId: app.cwd }), /not authorised/);
      fs.rmdirSync(app.cwd);
      fs.symlinkSync(host.dir(), app.cwd, 'junction');
      await assert.rejects(app.submit('hi'), /leads somewhere else/);
      await app.client.revoke(app.directoryId);
      await assert.rejects(app.submit('hi'), /not authorised/);
      assert.deepEqual([app.client.view().directories, app.client.view().tasks], [[], []]);
    });

    test('names directories by the shortest ending that tells them apart', async (t) => {
      const app = await openApp(t);
      await app.client.revoke(app.directoryId);
      const names = ['one/src/docs', 'two/src/docs', 'site/docs', 'notes'].map((name) => join(name));
      for (const name of names) await app.client.authorize(host.dir(join('projects', name)));
      assert.deepEqual(
        app.client.view().directories.map(({ name }) => name),
        names,
      );
    });

    test('says what is wrong in plain words, with a reason that an app can translate', async (t) => {
      const app = await openApp(t);
      await assert.rejects(app.client.authorize(join(app.cwd, 'absent')), {
        reason: 'directory',
        message: '"absent" cannot be opened, because it does not exist; choose another',
      });
      for (const [params, reason] of [
        [{ text: 'x'.repeat(8001) }, 'long-text'],
        [{ persona: 'x'.repeat(8001) }, 'long-persona'],
        [{ characterId: 'x'.repeat(161) }, 'long-character'],
      ]) {
        await assert.rejects(app.submit('hi', params), { code: 'refused', reason, message: /characters.*shorten it/ });
      }
      await assert.rejects(app.submit('hi', { characterId: ' ' }), { reason: 'refused', message: /must not be empty/ });
      assert.deepEqual(app.client.view().tasks, []);
    });

    test('a refusal leaves no record', async (t) => {
      const app = await openApp(t);
      await assert.rejects(app.submit('😀'.repeat(4001)), { code: 'refused', message: /`text` takes at most 8000/ });
      assert.deepEqual([app.client.view().tasks, app.client.view().problem], [[], null]);
    });

    test('an active task blocks this app and others, which do not see it; cancel frees both', async (t) => {
      const [app, other] = [await openApp(t), await openApp(t)];
      const [first, second] = await Promise.allSettled([app.submit(escalate('true')), app.submit('say:second')]);
      assert.equal(second.reason.code, 'busy');
      const task = await app.when(first.value, 'approval');
      await assert.rejects(other.submit('say:other'), { code: 'busy', message: /another app/ });
      await assert.rejects(other.client.cancel(task.id), /no such task/);
      await assert.rejects(app.client.hide(task.id), /only a settled task/);
      await assert.rejects(app.client.dismiss(task.id), /the bridge has this task/);
      await app.client.cancel(task.id);
      await app.when(task, 'cancelled');
      const { tasks, problem } = await other.client.refresh();
      assert.deepEqual([tasks, problem], [[], null]);
    });

    test('a lost reply is reconciled by GET alone, from a record made before the post', async (t) => {
      const relay = await openRelay(t);
      const app = await openApp(t, { discoveryDir: relay.discoveryDir });
      let recorded;
      relay.intercept = async ({ method, sent }, response, forward) => {
        if (method === 'GET') return forward();
        recorded = cipher.decryptString(fs.readFileSync(app.ledgerFile)).includes(JSON.parse(sent).id);
        await forward();
        response.destroy();
      };
      const task = await app.submit('say:reply-lost');
      assert.deepEqual([recorded, task.status, task.dismissible], [true, 'unknown', false]);
      await app.reopen();
      assert.equal((await app.when(task, 'completed')).answer, 'reply-lost');
      assert.deepEqual([relay.posts(), host.executions('reply-lost')], [1, 1]);
    });

    test('a lost request stays unknown and blocks, until a person dismisses it', async (t) => {
      const relay = await openRelay(t);
      const app = await openApp(t, { discoveryDir: relay.discoveryDir });
      relay.intercept = ({ method }, response, forward) => (method === 'GET' ? forward() : void response.destroy());
      const { id } = await app.submit('say:request-lost');
      relay.intercept = null;
      await app.reopen();
      const [task] = app.client.view().tasks;
      assert.deepEqual([task.id, task.status, task.dismissible], [id, 'unknown', true]);
      await assert.rejects(app.submit('say:blocked'), { code: 'busy' });
      await assert.rejects(app.client.hide(id), /only a settled task/);
      await app.client.dismiss(id);
      assert.deepEqual([app.client.view().tasks, relay.posts()], [[], 1]);
      await app.run('say:afterwards');
      assert.equal(host.executions('request-lost'), 0);
    });

    test('a task that /status no longer lists is fetched by its id', async (t) => {
      const relay = await openRelay(t);
      const app = await openApp(t, { discoveryDir: relay.discoveryDir });
      relay.intercept = async ({ url }, _, forward) => {
        const reply = await forward();
        return url === '/status' ? { ...reply, body: { ...reply.body, tasks: [] } } : reply;
      };
      assert.equal((await app.run('say:unlisted')).answer, 'unlisted');
    });
  });

  describe('the ledger', () => {
    test('a restart recovers the client id, directories and chat, and keeps a hidden task hidden', async (t) => {
      const app = await openApp(t);
      const chat = { purpose: 'chat', characterId: '小猫', persona: 'A private persona' };
      const hidden = await app.run(deliver('kept.txt'), chat);
      const shown = await app.run('say:你好', chat);
      await app.client.hide(hidden.id);
      const before = app.client.view();
      await app.reopen();
      assert.deepEqual(await app.client.refresh(), { ...before, tasks: [shown] });
      assert.equal((await app.run('say:again', chat)).sessionId, hidden.sessionId);
      assert.equal(fs.readFileSync(join(app.cwd, 'kept.txt'), 'utf8'), 'delivered');
      assert.equal((await host.rpc('dsh.tasks.get', { taskId: hidden.id })).status, 'completed');

      const bytes = fs.readFileSync(app.ledgerFile);
      for (const secret of [before.clientId, app.cwd, '你好']) assert.ok(!bytes.includes(secret));
      assert.ok(!cipher.decryptString(bytes).includes(published().token));
    });

    test('hiding can be undone until the client is closed', async (t) => {
      const app = await openApp(t);
      const [older, newer] = [await app.run(deliver('kept.txt')), await app.run('say:newer')];
      for (const { id } of [older, newer]) await app.client.hide(id);
      await app.client.unhide(older.id);
      await app.reopen();
      assert.deepEqual(app.client.view().tasks, [older]);
      assert.equal(await app.client.artifactPath(older.id, older.artifacts[0].artifactId), join(app.cwd, 'kept.txt'));
      await assert.rejects(app.client.unhide(newer.id), { code: 'refused' });
    });

    test('one in format 1 opens whole', async (t) => {
      const stored = fs.readFileSync(new URL('../formats/task-client/1.json', import.meta.url), 'utf8');
      const dataDir = host.dir();
      fs.writeFileSync(join(dataDir, 'dsh-client.enc'), cipher.encryptString(stored));
      const { client } = await openApp(t, { dataDir, discoveryDir: host.dir() });
      const { clientId, directories, tasks } = client.view();
      assert.deepEqual([clientId, directories[0].name], [JSON.parse(stored).clientId, '报告']);
      assert.deepEqual(
        tasks.map(({ status, answer, artifacts }) => [status, answer, artifacts.map(({ name }) => name)]),
        [
          ['unknown', '', []],
          ['completed', '写好了', ['report.md']],
        ],
      );
    });

    test('one that is damaged or newer refuses submissions, and is left untouched', async (t) => {
      const app = await openApp(t);
      const sound = fs.readFileSync(app.ledgerFile);
      const contents = JSON.parse(cipher.decryptString(sound));
      assert.equal(contents.format, 1);
      const changed = (changes) => cipher.encryptString(JSON.stringify({ ...contents, ...changes }));
      for (const [bytes, message] of [
        [sound.subarray(0, -1), /damaged/],
        [Buffer.alloc(0), /damaged/],
        [changed({ attempts: [null] }), /damaged/],
        [changed({ format: 2 }), /format 2.*update the app/],
      ]) {
        fs.writeFileSync(app.ledgerFile, bytes);
        await app.reopen();
        await assert.rejects(app.submit('say:never-sent'), { code: 'ledger', message });
        await assert.rejects(app.client.authorize(app.cwd), { code: 'ledger' });
        assert.deepEqual(fs.readFileSync(app.ledgerFile), bytes);
      }
      fs.writeFileSync(app.ledgerFile, sound);
      assert.equal((await app.client.refresh()).clientId, contents.clientId);
    });

    test('without encryption, or a writable disk, nothing is posted', async (t) => {
      let isAvailable = false;
      const relay = await openRelay(t);
      const locked = { ...cipher, isEncryptionAvailable: () => isAvailable };
      const app = await openApp(t, { discoveryDir: relay.discoveryDir, cipher: locked });
      await assert.rejects(app.submit('say:never-sent'), { code: 'ledger', message: /encryption is unavailable/ });
      assert.equal(fs.existsSync(app.ledgerFile), false);
      isAvailable = true;
      app.directoryId = await app.client.authorize(app.cwd);
      fs.mkdirSync(`${app.ledgerFile}.new`);
      await assert.rejects(app.submit('say:never-sent'), { code: 'ledger', message: /cannot be written/ });
      assert.deepEqual([relay.posts(), app.client.view().tasks], [0, []]);
    });

    test('it keeps the 200 newest settled tasks', async (t) => {
      const app = await openApp(t);
      await app.run('say:template');
      await app.client.close();
      const contents = JSON.parse(cipher.decryptString(fs.readFileSync(app.ledgerFile)));
      const [real] = contents.attempts;
      while (contents.attempts.length < 200) {
        contents.attempts.push({ ...real, request: { ...real.request, id: randomUUID() } });
      }
      fs.writeFileSync(app.ledgerFile, cipher.encryptString(JSON.stringify(contents)));
      await app.reopen();
      const newest = await app.run('say:one-more');
      assert.deepEqual(
        app.client.view().tasks.map(({ id }) => id),
        [newest.id, ...contents.attempts.slice(0, -1).map(({ request }) => request.id)],
      );
    });
  });

  describe('artifacts', () => {
    const pathOf = (app, task, name) =>
      app.client.artifactPath(task.id, task.artifacts.find((artifact) => artifact.name === name).artifactId);

    test('open by id, and are refused once moved, swapped or edited', async (t) => {
      const app = await openApp(t);
      const names = ['moved', 'linked', 'swapped', 'edited'];
      const task = await app.run(deliver(...names, '报告.md'));
      const at = (name) => join(app.cwd, name);
      for (const name of names) assert.equal(await pathOf(app, task, name), at(name));
      const view = JSON.stringify(app.client.view());
      assert.ok(!view.includes(JSON.stringify(host.base).slice(1, -1)) && !view.includes(published().token));

      const outside = join(host.dir(), 'linked');
      fs.renameSync(at('moved'), at('elsewhere'));
      fs.renameSync(at('linked'), outside);
      fs.symlinkSync(outside, at('linked'));
      fs.writeFileSync(at('impostor'), 'different');
      fs.renameSync(at('impostor'), at('swapped'));
      fs.appendFileSync(at('edited'), '!');
      await app.reopen();
      for (const name of names) await assert.rejects(pathOf(app, task, name), { code: 'artifact' }, name);
      await assert.rejects(app.client.artifactPath(task.id, at('报告.md')), /no such file/);
      assert.equal(await pathOf(app, task, '报告.md'), at('报告.md'));

      fs.renameSync(app.cwd, `${app.cwd}-moved`);
      fs.symlinkSync(`${app.cwd}-moved`, app.cwd, 'junction');
      await assert.rejects(pathOf(app, task, '报告.md'), /leads somewhere else/);
      await app.client.revoke(app.directoryId);
      await assert.rejects(pathOf(app, task, '报告.md'), /no longer authorised/);
    });

    test('the location of one never follows a link out of its directory', async (t) => {
      const app = await openApp(t);
      const { id, artifacts } = await app.run(deliver('out/report.md'));
      const locate = () => app.client.artifactLocation(id, artifacts[0].artifactId);
      assert.equal(await locate(), join(app.cwd, artifacts[0].relativePath));
      const outside = join(host.dir(), 'out');
      fs.renameSync(join(app.cwd, 'out'), outside);
      fs.symlinkSync(outside, join(app.cwd, 'out'), 'junction');
      assert.equal(await locate(), app.cwd);
    });

    test('one that its own task edits after presenting it still opens', async (t) => {
      const app = await openApp(t);
      const gate = host.model.gate();
      const task = await app.submit(
        `${deliver('draft')} ${gate} ${tool('write', { file_path: 'draft', content: '2' })}`,
      );
      await until(async () => (await app.client.refresh()).tasks[0].artifacts.length);
      gate.open();
      assert.equal(fs.readFileSync(await pathOf(app, await app.when(task, 'completed'), 'draft'), 'utf8'), '2');
    });

    test('exiting cancels nothing, and a swap made while the app was closed is noticed', async (t) => {
      const app = await openApp(t);
      const gate = host.model.gate();
      const submitted = await app.submit(`${gate} ${deliver('swapped', 'intact')}`);
      await gate.reached;
      await app.client.close();
      await assert.rejects(app.client.refresh(), { code: 'closed' });
      gate.open();
      assert.equal((await host.rpc('dsh.tasks.wait', { taskId: submitted.id })).status, 'completed');
      const [file, endedBy] = [join(app.cwd, 'swapped'), Date.now() + 1];
      await until(() => fs.writeFileSync(file, 'different') ?? fs.statSync(file).ctimeMs > endedBy);
      await app.reopen();
      const task = await app.when(submitted, 'completed');
      await assert.rejects(pathOf(app, task, 'swapped'), { code: 'artifact' });
      assert.equal(await pathOf(app, task, 'intact'), join(app.cwd, 'intact'));
    });
  });

  test("the route for session titles reaches no other interface's task", async () => {
    const { taskId } = await host.ask('say:private');
    const { port, token } = published();
    const headers = { authorization: `Bearer ${token}` };
    const reply = await fetch(`http://127.0.0.1:${port}/tasks/${taskId}/session`, { headers });
    assert.deepEqual([reply.status, await reply.json()], [404, { error: 'no such task' }]);
  });

  test('a closed view hears no more, and its task goes on', async (t) => {
    const app = await openApp(t);
    const [closed, open] = [[], []];
    const unsubscribe = app.client.subscribe((view) => closed.push(view.tasks[0].status));
    app.client.subscribe((view) => open.push(view.tasks[0].status));
    const gate = host.model.gate();
    const task = await app.when(await app.submit(`${gate} say:unwatched`), 'running');
    unsubscribe();
    gate.open();
    await app.when(task, 'completed');
    assert.deepEqual([closed.at(-1), open.at(-1)], ['running', 'completed']);
  });

  for (const [where, resolve] of Object.entries({
    'the app': (app, id) => app.client.resolve(id, 'failed'),
    'the CLI': (_, id) => host.cli(['tasks', 'resolve', id, '--status', 'error']),
  })) {
    test(`after a SIGKILL in mid-turn, a verdict from ${where} lifts the block`, async (t) => {
      const app = await openApp(t);
      const [gate, marker] = [host.model.gate(), randomUUID()];
      const task = await app.submit(`${gate} say:${marker}`);
      await gate.reached;
      await host.stop('SIGKILL');
      await assertNotConnected(app, 'disconnected', /not running/);
      await host.start();
      assert.equal((await app.when(task, 'unknown')).dismissible, false);
      await assert.rejects(app.submit('say:blocked'), { code: 'busy', message: /unknown/ });
      await assert.rejects(app.client.hide(task.id), /only a settled task/);
      await resolve(app, task.id);
      await app.when(task, 'failed');
      assert.equal((await app.run('say:unblocked')).answer, 'unblocked');
      assert.equal(host.executions(marker), 1);
    });
  }
});
