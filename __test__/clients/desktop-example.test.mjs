// The example's page in Chromium, on its own operations, the task client and the real host.
// Set DESKTOP_SCREENSHOT to a file name to get a picture of it, and more pictures beside that one.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { attachPage } from '../../examples/desktop/electron/operations.mjs';
import { openTaskClient } from '../../lib/task-client.mjs';
import { installPackages, root } from '../../scripts/build/tools.mjs';
import { useGui } from '../support/browser.mjs';
import { escalate, launch, tool, until, write } from '../support/host.mjs';

const example = join(root, 'examples', 'desktop');
// The client's own tests cover encryption.
const cipher = { isEncryptionAvailable: () => true, encryptString: Buffer.from, decryptString: String };
const WIDE = { width: 820, height: 820 };
const NARROW = { width: 360, height: 640 };

/** A script that writes these files and presents them. */
const deliver = (...paths) =>
  `${paths.map((path) => write(path)).join(' also ')} ${tool('present', { files: paths.map((path) => ({ path })) })}`;

async function runTool(script, ...args) {
  const path = join(example, 'node_modules', script);
  const { code, stdout, stderr } = await launch(process.execPath, [path, ...args], { cwd: example }).done;
  assert.equal(code, 0, stdout + stderr);
}

describe('the desktop example', () => {
  const gui = useGui();
  const { host } = gui;
  const opened = [];
  const sentToPage = [];
  const pageErrors = [];
  let browser, client, cwd;

  before(async () => {
    installPackages(example);
    await runTool('vite/bin/vite.js', 'build', '--outDir', host.dir('dist'));
    cwd = host.dir('季度 reports');
    const options = { dataDir: host.dir(), discoveryDir: host.state, timeoutMs: 60_000 };
    client = await openTaskClient({ ...options, cipher, acceptsHost: () => true });
    browser = gui.browser;
  });
  after(() => client?.close());

  /** Does for a Chromium page what the main and preload scripts do for a window. */
  async function openWindow(app = { client, chosen: cwd }) {
    const page = await (app.context?.newPage() ?? browser.newPage({ viewport: WIDE }));
    page.setDefaultTimeout(90_000);
    page.on('pageerror', (error) => pageErrors.push(error));
    const record = (data) => sentToPage.push(JSON.stringify(data)) && data;
    const { invoke, detach } = attachPage(app.client, {
      chooseDirectory: async () => app.chosen,
      openFile: async (path) => app.openFailure ?? void (app.opened ?? opened).push(path),
      showInFolder: (path) => app.shown.push(path),
      // The page may be closing.
      showView: (view) => page.evaluate((view) => window.showView?.(view), record(view)).catch(() => {}),
    });
    page.on('close', detach);
    await page.exposeFunction('invoke', async (name, args) => {
      await app.onInvoke?.(name);
      return record(await invoke(name, args));
    });
    await page.addInitScript(() => {
      window.desktop = {
        invoke: (name, args) => window.invoke(name, args),
        onView(listener) {
          window.showView = listener;
          return () => delete window.showView;
        },
      };
    });
    // Every request is answered from the build, and none reaches a socket.
    await page.route('**', (route) => {
      const { pathname } = new URL(route.request().url());
      return route.fulfill({ path: join(host.dir('dist'), pathname) }).catch(() => route.abort());
    });
    await page.goto('http://127.0.0.1/index.html');
    return page;
  }

  const button = (scope, name) => scope.getByRole('button', { name, exact: true });
  const status = (card, name) => card.locator('.badge', { hasText: name }).waitFor();

  async function submit(page, text) {
    await page.getByLabel('Task').fill(text);
    await button(page, 'Submit').click();
    return page.getByRole('article').filter({ hasText: text });
  }

  test('its page, main and preload scripts pass the type check', () => runTool('vue-tsc/bin/vue-tsc.js'));

  test('a user submits, cancels, opens an artifact and hides a record', async () => {
    const page = await openWindow();
    await page.getByText('Connected', { exact: true }).waitFor();
    await page.getByLabel('Task').fill('No directory yet');
    assert.ok(await button(page, 'Submit').isDisabled());
    await button(page, 'Choose…').click();

    const stopped = await submit(page, `Take your time. ${host.model.gate()}`);
    await status(stopped, 'running');
    assert.match(await page.getByRole('status').textContent(), /a task is active/);
    await button(stopped, 'Cancel').click();
    await status(stopped, 'cancelled');

    const answer = '报告写好了 😀 <img src=x onerror="document.title=1"> <b>not bold</b>';
    const write = tool('write', { file_path: '报告.md', content: '第一季度' });
    const card = await submit(
      page,
      `写一份报告 ${write} ${tool('present', { files: [{ path: '报告.md' }] })} say:${answer}`,
    );
    await status(card, 'completed');
    assert.equal(await card.locator('.answer').textContent(), answer);
    assert.equal(await page.locator('img, b').count(), 0);
    await button(card, 'Open 报告.md').click();
    assert.equal(readFileSync(await until(() => opened[0]), 'utf8'), '第一季度');

    rmSync(opened[0]);
    await button(card, 'Open 报告.md').click();
    assert.match(await page.getByRole('alert').textContent(), /"报告.md" was moved/);
    assert.deepEqual(opened, [join(cwd, '报告.md')]);
    if (process.env.DESKTOP_SCREENSHOT) await page.screenshot({ path: process.env.DESKTOP_SCREENSHOT });

    await button(stopped, 'Hide').click();
    await stopped.waitFor({ state: 'detached' });
    await page.reload();
    await status(card, 'completed');
    assert.equal(await page.getByRole('article').count(), 1);
    await page.close();
  });

  test('a closed window is sent nothing more, and its task goes on', async () => {
    await client.authorize(cwd);
    const page = await openWindow();
    const gate = host.model.gate();
    await status(await submit(page, `${gate} say:unwatched`), 'running');
    await page.close();
    const sent = sentToPage.length;
    gate.open();
    await until(async () => (await client.refresh()).tasks[0].status === 'completed');
    assert.equal(sentToPage.length, sent);
  });

  test("an approval shows in the page, and is decided in DSH's own", async () => {
    const page = await openWindow();
    const card = await submit(page, `${escalate('touch approved.txt')} say:Allowed`);
    await card.getByText('Waiting for an approval in DSH').waitFor();
    assert.deepEqual(await card.getByRole('button').allInnerTexts(), ['Cancel']);
    assert.equal(existsSync(join(cwd, 'approved.txt')), false);

    const dsh = await browser.newPage({ locale: 'en-US' });
    dsh.setDefaultTimeout(90_000);
    await dsh.goto(host.loginUrl);
    await button(dsh, 'Continue').click();
    await dsh.getByRole('treeitem', { name: 'Ungrouped' }).click();
    await dsh.getByRole('treeitem', { name: 'Waiting for approval' }).click();
    await button(dsh, 'Allow once').click();
    await status(card, 'completed');
    assert.equal(existsSync(join(cwd, 'approved.txt')), true);
    await Promise.all([page.close(), dsh.close()]);
  });

  test('an unknown task takes a verdict in the page', async () => {
    const page = await openWindow();
    const gate = host.model.gate();
    const card = await submit(page, `${gate} say:shared`);
    await Promise.all([gate.reached, status(card, 'running')]);
    await host.guiPrompt(client.view().tasks[0].sessionId, 'say:foreign', 'steer');
    gate.open();
    await button(card, 'Mark failed').click();
    await status(card, 'failed');
    await page.close();
  });

  /** An app with a ledger and a browser profile of its own, both of which outlive `close` and `open`. */
  async function openApp(t, { locale = 'en-US', ...overrides } = {}) {
    const options = { dataDir: host.dir(), discoveryDir: host.state, timeoutMs: 60_000, cipher, ...overrides };
    const app = {
      context: await browser.newContext({ locale, viewport: WIDE }),
      opened: [],
      shown: [],
      async open() {
        app.client = await openTaskClient({ ...options, acceptsHost: () => true });
        app.page = await openWindow(app);
      },
      close: () => Promise.all([app.page.close(), app.client.close()]),
      async choose(path = host.dir(), name = 'Choose…') {
        app.chosen = path;
        await button(app.page, name).click();
        const id = await app.client.authorize(path);
        await app.page.locator(`[value="${id}"]:checked`).waitFor();
        return path;
      },
      /** Polls at once, instead of waiting for the client's own timer. */
      when: (status) => until(async () => (await app.client.refresh()).tasks[0].status === status),
      /** Sends the text from whichever tab is open, and resolves to its card. */
      async send(text, status = 'completed') {
        const before = app.client.view().tasks.length;
        await app.page.locator('form textarea').fill(text);
        await app.page.locator('[type=submit]').click();
        await until(() => app.client.view().tasks.length > before);
        await app.when(status);
        return app.page.getByRole('article').filter({ hasText: text.slice(0, 100) });
      },
    };
    await app.open();
    t.after(() => Promise.all([app.context.close(), app.client.close()]));
    return app;
  }

  const shows = (scope, text) => scope.getByText(text, { exact: typeof text === 'string' }).waitFor();
  const holds = (field, text) => until(async () => (await field.inputValue()) === text);

  /** Checks that nothing sticks out of the window, wide or narrow. */
  async function assertFits(page, name) {
    for (const size of [NARROW, WIDE]) {
      await page.setViewportSize(size);
      const overflowing = await page.evaluate(() =>
        [...document.querySelectorAll('html, main *:not(.cut, input)')]
          .filter((element) => element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1)
          .map((element) => element.outerHTML.slice(0, 80)),
      );
      assert.deepEqual(overflowing, []);
      const first = process.env.DESKTOP_SCREENSHOT;
      if (first) await page.screenshot({ path: join(dirname(first), `${name}-${size.width}.png`), fullPage: true });
    }
  }

  test('directories and files of one name are told apart, and the choice is remembered and removable', async (t) => {
    const app = await openApp(t);
    const [shop, blog] = [await app.choose(host.dir('shop/docs')), await app.choose(host.dir('blog/docs'))];
    const radio = (name) => app.page.getByRole('radio', { name: join(name, 'docs'), exact: true });
    await radio('shop').check();
    await app.close();
    await app.open();
    assert.deepEqual([await radio('shop').isChecked(), await radio('blog').isChecked()], [true, false]);

    const card = await app.send(deliver('en/index.md', 'zh/index.md'));
    assert.deepEqual([readdirSync(shop), readdirSync(blog)], [['en', 'zh'], []]);
    await button(card, `Open ${join('zh', 'index.md')}`).click();
    assert.equal(await until(() => app.opened[0]), join(shop, 'zh', 'index.md'));

    await app.page.getByLabel('Task').fill('Where would this go?');
    await button(app.page, 'Remove').first().click();
    await shows(app.page, 'Choose the directory that DSH should work in.');
    await app.page.reload();
    assert.deepEqual([await radio('blog').isChecked(), await radio('shop').count()], [false, 0]);
    assert.ok(await button(app.page, 'Submit').isDisabled());
    assert.ok((await card.innerText()).includes(join('shop', 'docs')));
  });

  test('a double click hides one record, and that can be undone', async (t) => {
    const app = await openApp(t);
    await app.choose();
    const [older, newer] = [await app.send('say:older'), await app.send('say:newer')];
    const invoked = [];
    app.onInvoke = (name) => invoked.push(name);
    await button(newer, 'Hide').click();
    await newer.waitFor({ state: 'detached' });
    await older.locator('button:hover').waitFor();
    await app.page.mouse.down({ clickCount: 2 });
    await app.page.mouse.up({ clickCount: 2 });
    await shows(app.page, 'Hidden: say:newer');
    await button(app.page, 'Undo').click();
    await newer.waitFor();
    assert.deepEqual(invoked, ['hide', 'unhide']);
    await app.close();
    await app.open();
    await shows(app.page, 'say:older');
    assert.deepEqual(await app.page.locator('.answer').allTextContents(), ['newer', 'older']);
  });

  test('a file that will not open says so beside its button, and can be shown in its folder', async (t) => {
    const app = await openApp(t);
    const cwd = await app.choose();
    const card = await app.send(deliver('saved.md', 'out/gone.md', 'odd.xyz'));
    await app.page.setViewportSize({ width: 820, height: 300 });
    writeFileSync(join(cwd, 'saved.md'), 'edited by the user');
    rmSync(join(cwd, 'out', 'gone.md'));
    app.openFailure = `Failed to open ${cwd}`;
    for (const [name, message, place] of [
      ['saved.md', /"saved.md" was moved or changed/, 'saved.md'],
      ['gone.md', /gone.md" was moved or changed/, 'out'],
      ['odd.xyz', /No program could open "odd.xyz"/, 'odd.xyz'],
    ]) {
      const row = card.getByRole('listitem').filter({ hasText: name });
      await row.getByRole('button', { name: 'Open' }).click();
      assert.match(await row.getByRole('alert').textContent(), message);
      const { y, height } = await row.getByRole('alert').boundingBox();
      assert.ok(y >= 0 && y + height <= 300);
      await button(row, 'Show in folder').click();
      assert.equal(await until(() => app.shown.pop()), join(cwd, place));
    }
  });

  test('typed text survives a reload, a slow submit and a submit that never arrived', async (t) => {
    const hole = createServer((socket) => socket.destroy());
    await once(hole.listen(0, '127.0.0.1'), 'listening');
    t.after(() => hole.close());
    const [discoveryDir, real] = [host.dir(), JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'))];
    const pointAt = (port) => writeFileSync(join(discoveryDir, 'bridge.json'), JSON.stringify({ ...real, port }));
    pointAt(real.port);
    let losesNextPost = false;
    // The attempt is written just before it is posted.
    function encryptString(text) {
      if (losesNextPost && text.includes('say:lost')) pointAt(hole.address().port);
      return Buffer.from(text);
    }
    const app = await openApp(t, { discoveryDir, cipher: { ...cipher, encryptString } });
    await app.choose();
    const field = app.page.getByLabel('Task');
    await field.fill('say:first');
    await app.page.reload();
    await holds(field, 'say:first');

    app.onInvoke = () => field.fill('say:first say:lost');
    await button(app.page, 'Submit').click();
    await holds(field, 'say:lost');
    app.onInvoke = undefined;
    await app.when('completed');

    losesNextPost = true;
    await button(app.page, 'Submit').click();
    await holds(field, '');
    await field.fill('typed since');
    losesNextPost = false;
    pointAt(real.port);
    await shows(app.page, /it probably never arrived/);
    await button(app.page, 'Dismiss').click();
    await holds(field, 'say:lost\n\ntyped since');
    assert.equal(host.executions('say:lost'), 0);
  });

  test("a card gives the title that DSH's search finds, and says that an approval was rejected", async (t) => {
    const app = await openApp(t);
    await app.choose();
    const card = await app.send(`${escalate('touch rejected.txt')} say:Done`, 'approval');
    await shows(card, 'In DSH, look for the session "Scripted title".');
    const { sessionId } = app.client.view().tasks[0];
    await host.web('session/rename', { request: { sessionId, title: '季度 figures' } });
    await shows(card, 'In DSH, look for the session "季度 figures".');

    const dsh = await gui.newPage();
    t.after(() => dsh.close());
    await dsh.addLocatorHandler(button(dsh, 'Continue'), (notice) => notice.click());
    await dsh.goto(host.loginUrl);
    await dsh.getByRole('button', { name: /^Search/ }).click();
    await dsh.getByPlaceholder(/^Search/).fill('季度 figures');
    await dsh.getByRole('treeitem', { name: '季度 figures' }).click();
    await button(dsh, 'Reject').click();
    await shows(card, 'A call to bash was not approved, so it did not run.');
    await shows(card.locator('.caution'), 'completed with refusals');
    await assertFits(app.page, 'en-rejected');
  });

  test('the page is true while DSH dies and returns, and says that a verdict was made by hand', async (t) => {
    const app = await openApp(t);
    await app.choose();
    const gate = host.model.gate();
    const card = await app.send(`${gate} say:cut`, 'running');
    await Promise.all([gate.reached, shows(card, 'Working')]);
    // DSH dies between the click and its arrival, so that Cancel fails.
    app.onInvoke = () => host.stop('SIGKILL');
    await button(card, 'Cancel').click();
    assert.match(await card.getByRole('alert').textContent(), /DSH is not running/);
    app.onInvoke = undefined;
    await Promise.all([shows(app.page, 'Not connected'), shows(card, 'out of touch')]);
    assert.doesNotMatch(await card.innerText(), /Working|^running/m);
    assert.ok(await button(card, 'Cancel').isDisabled());
    await assertFits(app.page, 'en-dead');

    await host.start();
    await Promise.all([shows(app.page, 'Connected'), shows(card, 'unknown')]);
    assert.doesNotMatch(await app.page.locator('main').innerText(), /not running|out of touch/);
    await shows(card, /^In DSH, look for the session ".+"/);
    await assertFits(app.page, 'en-unknown');
    await button(card, 'Mark completed').click();
    await shows(card.locator('.caution'), 'marked completed by hand');
  });

  test('a file replaced while the app and DSH were closed is refused, and the suggested command runs', async (t) => {
    const app = await openApp(t);
    const cwd = await app.choose();
    const gate = host.model.gate();
    await app.send(`${deliver('swapped.md', 'intact.md')} ${gate}`, 'running');
    await gate.reached;
    await app.close();
    await host.stop();
    const [file, closedBy] = [join(cwd, 'swapped.md'), Date.now() + 1];
    await until(() => writeFileSync(file, 'different') ?? statSync(file).ctimeMs > closedBy);
    // The app comes back first, so it is already watching when DSH gives the task its ending.
    await app.open();
    await host.start();
    await app.when('unknown');
    await button(app.page, 'Open swapped.md').click();
    assert.match(await app.page.getByRole('alert').textContent(), /"swapped.md" was moved or changed/);
    await button(app.page, 'Open intact.md').click();
    await until(() => app.opened.length);
    assert.deepEqual(app.opened, [join(cwd, 'intact.md')]);

    const other = await openApp(t);
    const [program, ...args] = (await other.page.getByRole('status').locator('code').textContent()).split(' ');
    await assertFits(other.page, 'en-other');
    const { code, stderr } = await host.cli(args);
    assert.deepEqual([program, code], ['dsh-rpc', 0], stderr);
    await shows(app.page, 'marked cancelled by hand');
    assert.equal((await other.client.refresh()).problem, null);
  });

  test('errors are in plain words, long names wrap, and long answers and lists are folded', async (t) => {
    const app = await openApp(t);
    const cwd = await app.choose(host.dir('W'.repeat(120)));
    const files = ['a', 'b', 'c', 'd', `${'N'.repeat(150)}.md`];
    const card = await app.send(`${deliver(...files)} repeat:2500 say:一行 line\n.`);
    await shows(card, 'The rest of the answer is in DSH.');
    await shows(card, 'In DSH, look for the session "Scripted title".');
    assert.ok((await card.boundingBox()).height < 1.5 * WIDE.height);
    await button(card, 'Show all 5 files').click();
    await button(card, `Open ${files[4]}`).waitFor();
    await assertFits(app.page, 'en-long');
    await button(card.locator('.answer'), 'Show all').click();
    assert.equal((await card.locator('.answer p').textContent()).length, 16_000);
    assert.ok((await card.locator('.answer').boundingBox()).height < WIDE.height);

    rmSync(cwd, { recursive: true });
    for (const [text, message] of [
      ['长'.repeat(8001), /^The text is over 8,000 characters/],
      ['say:nowhere', /^The directory has been moved or deleted/],
    ]) {
      await app.page.getByLabel('Task').fill(text);
      await button(app.page, 'Submit').click();
      await shows(app.page.locator('form'), message);
      assert.equal(await app.page.getByLabel('Task').inputValue(), text);
    }
  });

  test('a chat keeps its persona and its session across restarts of the app and of DSH', async (t) => {
    const app = await openApp(t);
    const home = await app.choose(host.dir('home of cats'));
    const persona = 'A cat who ends each sentence with 喵';
    const sessionId = () => app.client.view().tasks[0].sessionId;
    const lastRequest = () => JSON.stringify(host.requests.at(-1).body.messages);
    const answers = () => app.page.getByRole('log').locator('.answer').allTextContents();
    await button(app.page, 'Chat').click();
    await app.page.getByLabel('Character').fill('Mimi');
    await app.page.getByLabel('Persona').fill(persona);
    await app.send('My locker is number 417. say:Noted 喵');
    const first = sessionId();
    assert.ok(lastRequest().includes(persona));

    await app.page.getByLabel('Character').fill('Rex');
    await holds(app.page.getByLabel('Persona'), '');
    await shows(await app.send('Hello. say:Woof'), 'Woof');
    assert.notEqual(sessionId(), first);
    assert.doesNotMatch(lastRequest(), /locker|喵/);
    assert.deepEqual(await answers(), ['Woof']);
    // A name that is typed passes through others. It gets no persona unasked, and a click copies one.
    await app.page.getByLabel('Character').fill('');
    await app.page.getByLabel('Character').pressSequentially('Mimi II');
    await holds(app.page.getByLabel('Persona'), '');
    await button(app.page, 'Copy from Mimi').click();
    await holds(app.page.getByLabel('Persona'), persona);
    await app.page.getByLabel('Character').fill('Mimi');

    await app.close();
    await host.restart();
    await app.open();
    await holds(app.page.getByLabel('Persona'), persona);
    await shows(await app.send('Which locker is mine? say:417 喵'), '417 喵');
    assert.equal(sessionId(), first);
    assert.ok(lastRequest().includes('My locker is number 417.'));
    assert.equal(lastRequest().split(persona).length - 1, 2);
    assert.deepEqual(await answers(), ['Noted 喵', '417 喵']);
    await assertFits(app.page, 'en-chat');

    await host.rpc('dsh.sessions.archive', { sessionId: first });
    const gate = host.model.gate();
    const held = await app.send(`${gate} say:Who are you?`, 'running');
    await shows(app.page, /^DSH began a new session here/);
    // What blocks the app stays in reach from another conversation.
    await app.choose();
    await shows(app.page, 'Finish this first');
    await button(held, 'Cancel').click();
    await held.waitFor({ state: 'detached' });
    assert.deepEqual(await answers(), []);
    await app.choose(home);
    await status(held, 'cancelled');
  });

  test('in a small window Enter sends, and a message after a cancelled one says that it was withdrawn', async (t) => {
    const app = await openApp(t);
    await app.choose(host.dir());
    await app.page.setViewportSize({ width: 800, height: 560 });
    await button(app.page, 'Chat').click();
    await app.page.getByLabel('Character').fill('Mimi');
    const [field, gate] = [app.page.locator('form textarea'), host.model.gate()];
    await field.fill(`Delete it all. ${gate} say:Deleted`);
    await field.dispatchEvent('keydown', { key: 'Enter', isComposing: true });
    await field.press('Shift+Enter');
    assert.equal(app.client.view().tasks.length, 0);
    await field.press('Enter');
    await gate.reached;
    await button(app.page, 'Cancel').click();
    await app.when('cancelled');
    const warnings = () => JSON.stringify(host.requests.at(-1).body.messages).split('was withdrawn').length - 1;
    for (const text of ['say:Hello', 'say:Again']) {
      await app.send(text);
      assert.equal(warnings(), 1);
    }
    await app.page.evaluate(() => scrollTo(0, 0));
    const { y, height } = await app.page.locator('[type=submit]').boundingBox();
    assert.ok(y + height <= 560);
  });

  /** Waits until neither the window's edge nor anything on the page hides the first or last line of the element. */
  const inSight = (locator) =>
    until(() =>
      locator.evaluate((element) => {
        const { left, width, top, bottom } = element.getBoundingClientRect();
        return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + width / 2, y)));
      }),
    );

  test('at 800 by 600 each new reply is in sight, unless the user is reading an older one', async (t) => {
    const app = await openApp(t);
    for (const name of ['one', 'two', 'three']) await app.choose(host.dir(name));
    await app.page.setViewportSize({ width: 800, height: 600 });
    const lines = (word) => `say:${`${word}\n`.repeat(5)}`;
    await inSight((await app.send(`${host.model.alias(lines('done'))} as a task`)).locator('.answer'));

    await button(app.page, 'Chat').click();
    await app.page.getByLabel('Character').fill('Mimi');
    const say = (script, status) => app.send(`${host.model.alias(script)} please`, status);
    const log = app.page.getByRole('log');
    const first = await say(lines('first'));
    await inSight(first.locator('.answer'));
    await inSight((await say(lines('second'))).locator('.answer'));

    const gate = host.model.gate();
    const unread = await say(`${gate} ${lines('third')}`, 'running');
    await inSight(button(unread, 'Cancel'));
    await log.evaluate((element) => element.scrollTo(0, -element.scrollHeight));
    gate.open();
    await app.when('completed');
    await unread.locator('.answer').waitFor();
    await inSight(first.locator('.answer'));

    const last = await say(lines('fourth'));
    await inSight(last.locator('.answer'));
    await app.page.evaluate(() => scrollTo(0, 0));
    await app.page.reload();
    await inSight(last.locator('.answer'));
    const picture = process.env.DESKTOP_SCREENSHOT;
    if (picture) await app.page.screenshot({ path: join(dirname(picture), 'en-chat-low.png') });
  });

  test("it speaks Chinese on a Chinese system, and remembers the user's own choice", async (t) => {
    const app = await openApp(t, { locale: 'zh-CN' });
    const { page } = app;
    /** The Latin words on the page, other than in what the user and the model wrote. */
    const latin = () =>
      page.evaluate(() => {
        const copy = document.body.cloneNode(true);
        for (const theirs of copy.querySelectorAll('.request p, .answer p')) theirs.remove();
        const hints = [...copy.querySelectorAll('[placeholder]')].map((field) => [field.placeholder, field.ariaLabel]);
        return [...new Set(`${document.title} ${copy.innerHTML.replace(/<.*?>/gs, ' ')} ${hints}`.match(/[a-z]+/gi))];
      });
    const assertChinese = async () =>
      assert.deepEqual(
        (await latin()).filter((word) => !['DSH', 'English', 'Scripted', 'title', 'md'].includes(word)),
        [],
      );
    const cwd = await app.choose(host.dir('季度报告'), '选择…');
    const report = await app.send(`写一份报告 ${deliver('报告.md')} say:报告写好了。`);
    rmSync(join(cwd, '报告.md'));
    await button(report, '打开 报告.md').click();
    await shows(report, /“报告.md”在 DSH 交付后被移动或修改过/);
    await shows(await app.send('say:说到一半 maxtokens', 'failed'), '回答达到了模型的长度上限。');
    const questions = [{ id: 'colour', question: '哪种颜色？', options: [{ label: '青' }, { label: '紫' }] }];
    const asking = await app.send(tool('ask_user_question', { questions }), 'running');
    await shows(asking, '正在等你到 DSH 中回答问题');
    await shows(asking, '请在 DSH 中查找会话“Scripted title”。');
    await assertChinese();
    await assertFits(page, 'zh-tasks');
    await button(asking, '取消').click();
    await app.when('cancelled');
    await button(asking, '隐藏').click();
    await button(page, '关闭').click();

    await button(page, '聊天').click();
    await page.getByLabel('角色').fill('咪咪');
    await page.getByLabel('人设').fill('一只爱睡觉的猫，每句话都以“喵”结尾。');
    await shows(await app.send('早上好！ say:再睡五分钟喵'), '已完成');
    await assertChinese();
    await page.emulateMedia({ colorScheme: 'dark' });
    await assertFits(page, 'zh-chat');
    assert.equal(await page.locator('html').getAttribute('lang'), 'zh-CN');

    await button(page, 'English').click();
    await page.reload();
    await Promise.all([shows(page, 'Connected'), shows(page, 'completed')]);
    assert.equal(await page.locator('html').getAttribute('lang'), 'en');
  });

  test('the page can reach no other operation, and never got the token or a real path', async () => {
    const page = await openWindow();
    for (const name of ['authorize', 'artifactPath', 'constructor']) {
      const { error } = await page.evaluate((name) => window.desktop.invoke(name, []), name);
      assert.match(error, /no operation/);
    }
    const { token } = JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'));
    const everything = sentToPage.join();
    assert.match(everything, /报告\.md/);
    for (const secret of [token, JSON.stringify(host.base).slice(1, -1)]) assert.ok(!everything.includes(secret));
    assert.deepEqual(pageErrors, []);
  });
});
