// The example's page in Chromium, on its own operations, the task client and the real host.
// Set DESKTOP_SCREENSHOT to a file name to get a picture of it.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { chromium } from 'playwright-core';
import { attachPage } from '../examples/desktop/electron/operations.mjs';
import { openTaskClient } from '../lib/task-client.mjs';
import { findProgram, installPackages, root } from '../scripts/build/tools.mjs';
import { escalate, launch, tool, until, useHost } from './support/host.mjs';

const example = join(root, 'examples', 'desktop');
// The client's own tests cover encryption.
const cipher = { isEncryptionAvailable: () => true, encryptString: Buffer.from, decryptString: String };

async function runTool(script, ...args) {
  const path = join(example, 'node_modules', script);
  const { code, stdout, stderr } = await launch(process.execPath, [path, ...args], { cwd: example }).done;
  assert.equal(code, 0, stdout + stderr);
}

describe('the desktop example', () => {
  const host = useHost({ patch: readFileSync(new URL('support/web-ui-fix.patch.yml', import.meta.url), 'utf8') });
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
    browser = await chromium.launch({ executablePath: findProgram('chromium') });
  });
  after(() => Promise.all([browser?.close(), client?.close()]));

  /** Does for a Chromium page what the main and preload scripts do for a window. */
  async function openWindow() {
    const page = await browser.newPage({ viewport: { width: 820, height: 820 } });
    page.setDefaultTimeout(90_000);
    page.on('pageerror', (error) => pageErrors.push(error));
    const record = (data) => sentToPage.push(JSON.stringify(data)) && data;
    const { invoke, detach } = attachPage(client, {
      chooseDirectory: async () => cwd,
      openFile: async (path) => void opened.push(path),
      // The page may be closing.
      showView: (view) => page.evaluate((view) => window.showView?.(view), record(view)).catch(() => {}),
    });
    page.on('close', detach);
    await page.exposeFunction('invoke', (name, args) => invoke(name, args).then(record));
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

  test('the page can reach no other operation, and never got the token or a real path', async () => {
    const page = await openWindow();
    for (const name of ['authorize', 'artifactPath', 'constructor']) {
      const { error } = await page.evaluate((name) => window.desktop.invoke(name, []), name);
      assert.match(error, /no operation/);
    }
    const { token } = JSON.parse(readFileSync(join(host.state, 'bridge.json'), 'utf8'));
    const everything = sentToPage.join();
    assert.match(everything, /报告\.md/);
    for (const secret of [token, JSON.stringify(host.root).slice(1, -1)]) assert.ok(!everything.includes(secret));
    assert.deepEqual(pageErrors, []);
  });
});
