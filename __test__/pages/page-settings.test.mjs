// The settings page, and what both pages say when something is wrong, in Chromium inside DSH's own web UI.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { stageDir } from '../../scripts/build/stage.mjs';
import {
  hasFocus,
  illegible,
  openPluginEntry,
  openSettings,
  openTasks,
  screenshot,
  shows,
  useGui,
} from '../support/browser.mjs';
import { getTask, startHeld } from '../support/helpers.mjs';
import { launch, TestHost, until } from '../support/host.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';

// No later DSH is at hand, so this copy of the plugin is told that it runs in one.
const installed = mkdtempSync(join(tmpdir(), 'dsh-rpc-package-'));
cpSync(stageDir('debug'), installed, { recursive: true });
const environment = join(installed, 'lib', 'host', 'environment.mjs');
writeFileSync(environment, readFileSync(environment, 'utf8').replace('manifest.version', "'0.2.99'"));
after(() => rmSync(installed, { recursive: true }));

describe("the plugin's pages", () => {
  const config = { token: randomUUID() };
  const gui = useGui({ config, plugins: [installed] });
  const { host } = gui;
  let page;
  let panel;
  const region = (name) => panel.getByRole('region', { name, exact: true });
  const button = (name, within = panel) => within.getByRole('button', { name, exact: true });

  describe('the settings page', () => {
    before(async () => {
      page = await gui.logIn();
      panel = await openSettings(page);
    });
    after(() => page.close());

    test('warns of a DSH that is newer than the last one tested, and works in it', async () => {
      await shows(panel.getByRole('alert'), /^DSH 0\.2\.99 is newer than any that this plugin was tested with/);
      await shows(panel.getByRole('status'), /^Online$/);
    });

    test('with a configured token and a second profile running, its commands work and reach this host', async (t) => {
      const second = new TestHost({ sharing: host, profile: 'second', plugins: [], config: { token: randomUUID() } });
      cpSync(join(host.home, 'profiles', 'web'), join(host.home, 'profiles', 'second'), { recursive: true });
      t.after(() => second.dispose());
      await second.open();

      const snippet = (name) => panel.getByRole('group', { name, exact: true });
      /** Runs a command as the page says to, and types the token when it asks. */
      async function run(name, edit = (command) => command) {
        const command = edit(await snippet(name).locator('pre').innerText());
        const env = { PATH: process.env.PATH, HOME: gui.userHome };
        const options = { cwd: host.dir(), env, input: `${config.token}\n` };
        const { code, stdout, stderr } = await launch('sh', ['-c', command], options).done;
        assert.equal(code, 0, stderr);
        return stdout;
      }
      await shows(region('From a terminal'), /these commands ask you for it/);
      assert.ok((await run('Check the connection')).includes(`${new URL(host.url).origin}\n`));
      assert.match(await run('Check the connection', (command) => command.replace(/ping$/, '--help')), /\bsetup\b/);
      assert.equal(await run('Delegate a task'), 'ok\n');
      await shows(region('Calls by method'), /ask \(stream\)\s+1\s+0/);

      mkdirSync(join(gui.userHome, '.cursor'));
      await button('Connect Cursor').click();
      await button('Disconnect Cursor').waitFor();
      const entries = [await run('Other MCP clients'), readFileSync(join(gui.userHome, '.cursor', 'mcp.json'), 'utf8')];
      for (const text of entries) {
        assert.ok(!text.includes(config.token));
        const { args, env } = JSON.parse(text).mcpServers.dsh;
        const mcp = await connect(transports.stdio({}, { launcher: args[0], args: args.slice(1), env }));
        const [status] = texts(await mcp.call('dsh_status'));
        await mcp.close();
        assert.ok(status.includes(host.url), status);
      }
    });

    test('after a toggle its counts say since when, and include protocol 2 and a wrong token', async () => {
      await host.toggle();
      await shows(region('Recent calls'), /No calls since the plugin started/);
      await shows(region('Tasks'), /Completed\s+1/);
      await shows(region('Connection'), /Counted since the plugin started, at .*\d\d:\d\d:\d\d/);

      const { port, token } = JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'));
      assert.ok((await fetch(`http://127.0.0.1:${port}/status`, { headers: { authorization: `Bearer ${token}` } })).ok);
      await assert.rejects(host.rpc('ping', {}, { token: 'wrong' }), { code: -32001 });
      await shows(region('Connection'), /Calls\s+2\s+Failures\s+1/);
      await shows(region('Recent calls'), /Wrong token.*protocol 2\)\s+Replied/s);
    });

    test('a failed call and a failed turn are told in words', async () => {
      await host.ask('fail:401');
      await assert.rejects(getTask(host, 'none'));
      await shows(region('Recent calls'), /dsh\.tasks\.get\s+Not found.*dsh\.sessions\.ask\s+Failed/s);
    });

    test('adds a client whose token works within its limits, and shows a mistake beside the form', async () => {
      const [form, directory] = [panel.getByRole('form'), host.dir('文档 2')];
      await button('Add a client').press('Enter');
      await hasFocus(form.getByLabel('Name'));
      await page.keyboard.type('two words');
      await form.getByLabel('Directories').fill(`${directory}\n`);
      await form.getByLabel('workspace-write').uncheck();
      await form.getByLabel('Most tasks at once').fill('2');
      await page.keyboard.press('Enter');
      await shows(form.getByRole('alert'), /^A name may hold only letters[^\n]*$/);
      await hasFocus(form.getByLabel('Name'));
      await form.getByLabel('Name').fill('docs');
      await form.getByLabel('Most US dollars').fill('five');
      await page.keyboard.press('Enter');
      await shows(form.getByRole('alert'), /^Enter an amount above 0[^\n]*$/);
      await form.getByLabel('Most US dollars').fill('$0.5');
      await form.getByLabel('Most tokens a day').fill('2.000');
      await page.keyboard.press('Enter');
      await shows(form.getByRole('alert'), /^Enter a whole number such as[^\n]*$/);
      await hasFocus(form.getByLabel('Most tokens a day'));
      await form.getByLabel('Most tokens a day').fill('2M');

      await page.route('**/api/dsh-rpc/page', (route) => route.abort());
      await shows(region('Named clients'), /does not answer/);
      await page.unroute('**/api/dsh-rpc/page');
      await shows(region('Named clients'), /There are none yet/);
      await button('Add').click();
      const shown = panel.getByRole('group', { name: 'Token of docs' });
      await hasFocus(button('Copy', shown));
      const token = await shown.locator('pre').innerText();
      await region('Named clients')
        .getByText(`${directory} · read-only · 2 at once · 2,000,000 tokens a day · $0.5 a day`)
        .waitFor();
      assert.equal((await host.ask('say:hi', { cwd: directory }, { token })).permissionPreset, 'read-only');
      await assert.rejects(host.ask('say:hi', { cwd: host.dir() }, { token }), { code: -32002 });

      await page.route('**/dsh-rpc/status', (route) => route.abort());
      await shows(panel.getByRole('status'), /Offline/);
      await page.unroute('**/dsh-rpc/status');
      await shown.getByText(token).waitFor();

      const place = await button('Copy', shown).boundingBox();
      await button('Copy', shown).click();
      const { x, width } = await shown.getByRole('button', { name: /Copied|Selected/ }).boundingBox();
      assert.deepEqual([x, width], [place.x, place.width]);
      await page.keyboard.press('Escape');
      await panel.waitFor({ state: 'detached' });
      await host.toggle();
      await openSettings(page);
      await button('Show token').click();
      await shown.getByText(token).waitFor();
    });

    test('is legible in both themes, wide and narrow', async () => {
      await button('Add a client').click();
      await panel.getByLabel('Name', { exact: true }).fill('docs');
      await button('Add').click();
      await shows(panel.getByRole('form').getByRole('alert'), /^Name a directory/);
      await panel.getByLabel('Any directory').check();
      await button('Add').click();
      await shows(panel.getByRole('form').getByRole('alert'), /^A client already has this name/);
      assert.deepEqual(await illegible(panel, 'settings'), []);
      await button('Cancel').click();
      await hasFocus(button('Add a client'));
    });

    test('removes a client after asking, and its token stops working', async () => {
      const token = await panel.getByRole('group', { name: 'Token of docs' }).locator('pre').innerText();
      await button('Remove').dblclick();
      await shows(region('Named clients'), /queued tasks are cancelled/);
      await button('Keep it').press('Escape');
      await hasFocus(button('Remove'));
      await host.rpc('ping', {}, { token });
      await page.keyboard.press('Enter');
      await button('Remove docs').click();
      await shows(region('Named clients'), /There are none yet/);
      await assert.rejects(host.rpc('ping', {}, { token }), { code: -32001 });
      assert.ok(!(await panel.innerText()).includes(token));
    });

    test("where only `read-only` is allowed, the example and the form's default work", async (t) => {
      await host.configure({ ...config, allowedPermissionPresets: ['read-only'] });
      // DSH notes in the same file that its preview notice was read.
      t.after(() => host.configure(config).then(() => Object.assign(gui, { noticeRead: false })));
      const example = panel.getByRole('group', { name: 'Delegate a task' }).locator('pre');
      await shows(example, /--permission read-only/);
      const command = await example.innerText();
      const options = { cwd: host.dir(), env: { PATH: process.env.PATH }, input: `${config.token}\n` };
      assert.equal((await launch('sh', ['-c', command], options).done).stdout, 'ok\n');
      await button('Add a client').click();
      await panel.getByLabel('workspace-write').waitFor({ state: 'detached' });
      await panel.getByLabel('Name', { exact: true }).fill('reader');
      await panel.getByLabel('Any directory').check();
      await button('Add').click();
      const token = await panel.getByRole('group', { name: 'Token of reader' }).locator('pre').innerText();
      assert.equal((await host.ask('say:hi', { cwd: host.dir() }, { token })).text, 'hi');

      await button('Add a client').click();
      await panel.getByLabel('Name', { exact: true }).fill('second');
      await panel.getByLabel('Any directory').check();
      await button('Add').click();
      await panel.getByRole('group', { name: 'Token of second' }).waitFor();
      await panel.getByText(token).waitFor();
      await button('Hide token').first().click();
      await panel.getByRole('group', { name: 'Token of reader' }).waitFor({ state: 'detached' });
      assert.ok(!(await panel.innerText()).includes(token));
    });
  });

  describe('when something is wrong, in Chinese', () => {
    let tasks;
    const rows = () => tasks.locator('.tasks > li:visible');
    const alert = (text) => panel.getByRole('alert').filter({ hasText: text }).waitFor();
    const light = (pattern) => shows(panel.getByRole('status'), pattern);

    // Through this stream DSH swaps the window's scripts, which blanks the whole window after a restart.
    const keepScripts = (it) => it.route('**/plugins/events', (route) => route.abort());

    // The Tasks page stays open behind the settings, so both are watched at once.
    before(async () => {
      page = await gui.logIn({ locale: 'zh-CN' }, keepScripts);
      tasks = await openTasks(page);
      panel = await openSettings(page);
      await light(/在线/);
    });

    async function recovers() {
      await light(/在线/);
      await rows().first().waitFor();
      assert.equal(await tasks.getByRole('alert').count(), 0);
    }

    test('an invalid edit is named, and the bridge goes on', async () => {
      host.writeConfig({ ...config, maxSessions: 'many' });
      await alert(/修改未被接受.*有设置无效.*maxSessions/s);
      await light(/在线/);
      assert.deepEqual(await illegible(panel, 'settings-zh-CN'), []);
    });

    test("a mistyped key is named, and the plugin's entry under Plugins tells of a port that is taken", async (t) => {
      await host.configure({ ...config, maxSession: 3, listen: { prot: 1 } });
      await alert(/以下设置无法识别.*(maxSession\s+listen\.prot|listen\.prot\s+maxSession)/s);

      // DSH notes in the configuration's file that its preview notice was read.
      gui.noticeRead = false;
      const other = await gui.logIn({ locale: 'zh-CN' }, keepScripts);
      t.after(() => other.close());
      const entry = await openPluginEntry(other);
      await shows(entry, /在线.*以下设置无法识别/s);
      host.writeConfig({ ...config, listen: { port: Number(new URL(host.webOrigin).port) } });
      await shows(entry, /离线.*桥接未能启动。 端口无法使用/s);
      await other.getByRole('navigation').getByTitle('桥接未能启动。').waitFor();
      await screenshot(other, 'plugin-entry-failed');
      host.writeConfig(config);
      await recovers();
    });

    test('a port that is taken, and then an invalid setting, are named as why it did not start', async (t) => {
      const squatter = createServer().listen(0, '127.0.0.1');
      t.after(() => squatter.close());
      await once(squatter, 'listening');
      const { port } = squatter.address();
      host.writeConfig({ ...config, listen: { port } });
      await alert(new RegExp(`桥接未能启动。 端口无法使用.*${port}`, 's'));
      await light(/离线/);
      await shows(tasks.getByRole('alert'), /端口无法使用/);
      assert.equal(await rows().count(), 0);

      host.writeConfig({ ...config, maxSessions: 'lots' });
      await alert(/桥接未能启动。 有设置无效.*maxSessions/s);
      host.writeConfig(config);
      await recovers();
      host.writeConfig({ ...config, listen: { port } });
      await light(/离线/);
      host.writeConfig(config);
      await recovers();
    });

    test('a plugin that is off says so, and a damaged ledger never passes for an empty one', async () => {
      const ledger = join(host.state, 'ledger.sqlite');
      await host.setEnabled(false);
      await shows(tasks.getByRole('alert'), /桥接没有响应/);
      const whole = readFileSync(ledger);
      writeFileSync(ledger, Buffer.from(whole).fill('not a database', 0, 4096));
      await host.setEnabled(true);
      await alert(/任务账本已损坏/);
      await light(/需要处理/);
      await shows(tasks.getByRole('alert'), /任务账本已损坏/);
      assert.doesNotMatch(await page.locator('body').innerText(), /暂无任务|委派第一个任务/);
      await screenshot(page, 'damaged');

      await host.setEnabled(false);
      writeFileSync(ledger, whole);
      await host.setEnabled(true);
      await recovers();
    });

    test('no task shows as running while DSH is dead; then the person resolves the interrupted one', async () => {
      const { taskId } = await startHeld(host, 'say:never', { title: '迁移数据' });
      await shows(rows().first(), /迁移数据\s+运行中/);
      await host.stop('SIGKILL');
      await light(/离线/);
      await shows(tasks.getByRole('alert'), /桥接没有响应/);
      await until(async () => (await rows().count()) === 0);

      // On the same port, where the open window looks for it.
      host.options.wrapper = ['sh', '-c', `exec "$@" --port ${new URL(host.webOrigin).port}`, 'sh'];
      await host.start();
      await recovers();
      await shows(rows().first(), /迁移数据\s+已中断/);

      await button('关闭', page.getByRole('dialog')).click();
      await button('迁移数据', tasks).click();
      await button('已放弃', tasks).dblclick();
      await shows(tasks, /已中止（手动标记）/);
      const { status, resolved } = await getTask(host, taskId);
      assert.deepEqual([status, resolved, await tasks.getByRole('alert').count()], ['aborted', true, 0]);
    });

    test('a page whose login has gone says so, and shows no task', async () => {
      await page.context().clearCookies();
      await shows(tasks.getByRole('alert'), /登录已失效/);
      assert.doesNotMatch(await tasks.innerText(), /迁移数据/);
    });
  });
});
