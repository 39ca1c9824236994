// The settings panel, in Chromium inside DSH's own web UI. Set SCREENSHOTS to a directory to see it.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { screenshot, useGui } from '../support/browser.mjs';
import { escalate, launch, until } from '../support/host.mjs';
import { connect, texts, transports } from '../support/mcp.mjs';

const WORDS = {
  'en-US': { menu: 'Account menu', settings: 'Settings', plugins: 'Plugins', title: 'RPC bridge', online: 'Online' },
  'zh-CN': { menu: /^账[号户]菜单$/, settings: '设置', plugins: '插件', title: 'RPC 桥接', online: '在线' },
};
const MARKUP = '<img src=x onerror="document.title=1">';

describe('the settings panel', () => {
  const gui = useGui({ config: { maxSessions: 7, defaultAgentPreset: MARKUP } });
  const { host } = gui;
  const ask = (text, params) => host.ask(text, { agentPreset: 'standard', workspaceId: gui.workspaceId, ...params });
  const route = () => `${host.webOrigin}/dsh-rpc/status`;
  const payload = async () => (await fetch(route(), { headers: { cookie: host.cookie } })).text();

  async function openPanel(page, words) {
    await page.getByRole('button', { name: words.menu }).click();
    await page.getByText(words.settings, { exact: true }).click();
    await page.getByRole('dialog').getByRole('button', { name: words.title }).click();
    const panel = page.locator('.dsh-rpc');
    await panel.getByRole('status').getByText(words.online).waitFor();
    return panel;
  }

  let page;
  let panel;
  before(async () => {
    page = await gui.logIn({ permissions: ['clipboard-read', 'clipboard-write'] });
    panel = await openPanel(page, WORDS['en-US']);
  });
  const region = (name) => panel.getByRole('region', { name, exact: true });
  const shows = (name, pattern) => until(async () => pattern.test(await region(name).innerText()));

  async function copied(name) {
    const snippet = panel.getByRole('group', { name, exact: true });
    await snippet.getByRole('button', { name: 'Copy' }).click();
    await snippet.getByRole('button', { name: 'Copied' }).waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  }

  test('shows the connection, and then each call and task as it happens', async () => {
    const { version, protocol, node } = await host.rpc('dsh.ping');
    const text = await panel.innerText();
    for (const part of [
      version,
      protocol,
      node,
      host.url,
      `${host.pid}`,
      'Generated',
      'This computer only',
      'No tasks yet',
    ]) {
      assert.ok(text.includes(part), part);
    }
    await ask('say:one');
    await ask('say:two');
    await ask('fail:401');
    await assert.rejects(host.rpc('dsh.tasks.get', { taskId: 'none' }));
    await shows('Tasks', /Completed\s+2\s+Failed\s+1/);
    await shows('Recent calls', /Time\s+dsh\.tasks\.get\s+Not found/);
    await shows('Calls by method', /dsh\.sessions\.ask\s+3\s+0/);
    await shows('Connection', /Calls\s+6\s+Failures\s+1/);
  });

  test('flags a task that waits for an approval, and shows nothing private', async () => {
    const secret = randomUUID();
    const asked = ask(`${secret} ${escalate(`echo ${secret}`)}`);
    await panel.getByRole('alert').getByText('waiting for your approval or answer: 1').waitFor();
    await shows('Active runs', /run-\w{4}\s+Ask\s+Running/);
    const [{ taskId, sessionId }] = (await host.rpc('dsh.approvals.pending')).pending;
    const exposed = (await payload()) + (await panel.innerHTML());
    for (const hidden of [host.token, secret, sessionId.slice(-36), taskId])
      assert.ok(!exposed.includes(hidden), hidden);
    await screenshot(page.getByRole('dialog'), 'waiting');
    await page.emulateMedia({ colorScheme: 'dark' });
    await screenshot(page.getByRole('dialog'), 'waiting-dark');

    await host.rpc('dsh.tasks.cancel', { taskId });
    await asked;
    await panel.getByRole('alert').waitFor({ state: 'detached' });
  });

  test('its route refuses a browser that is not logged in, even with the RPC token', async () => {
    const stranger = await gui.newPage({ extraHTTPHeaders: { authorization: `Bearer ${host.token}` } });
    const response = await stranger.goto(route());
    assert.equal(response.status(), 401);
    assert.doesNotMatch(await response.text(), /dsh-rpc/);
    await stranger.close();
  });

  test('the copied commands reach this host from a fresh shell, and none hands the token on', async (t) => {
    async function run(name) {
      const env = { PATH: process.env.PATH, HOME: gui.userHome };
      const { code, stdout, stderr } = await launch('sh', ['-xc', await copied(name)], { env }).done;
      assert.equal(code, 0, stderr);
      assert.ok(!(stdout + stderr).includes(host.token), name);
      return stdout;
    }
    assert.deepEqual(Object.keys(JSON.parse(await payload()).commands), ['cli', 'example', 'setup']);
    assert.match(await run('Check the connection'), /^plugin +: dsh-rpc-agent/);
    const { args, env } = JSON.parse(await run('Other MCP clients')).mcpServers.dsh;
    const mcp = await connect(transports.stdio({}, { launcher: args[0], args: args.slice(1), env }));
    t.after(() => mcp.close());
    assert.ok(texts(await mcp.call('dsh_status'))[0].includes(host.url));
  });

  test('the copied row holds what is not default, and markup in it stays text', async () => {
    const row = `- id: dsh-rpc-bridge\n  config:\n    defaultAgentPreset: ${JSON.stringify(MARKUP)}\n    maxSessions: 7`;
    assert.equal(await copied('Configuration'), row);
    assert.equal(await panel.locator('img').count(), 0);
    await screenshot(page.getByRole('dialog'), 'commands');
  });

  test('says when it is offline, and recovers', async () => {
    await page.route(route(), (request) => request.abort());
    await panel.getByRole('status').getByText('Offline').waitFor();
    await page.unroute(route());
    await panel.getByRole('status').getByText('Online').waitFor();
  });

  for (const [locale, words] of Object.entries(WORDS)) {
    test(`in ${locale} it is in the plugin list, and takes both of the host's themes`, async (t) => {
      const page = await gui.logIn({ locale });
      t.after(() => page.close());
      await page.getByRole('button', { name: words.plugins, exact: true }).click();
      await page.getByText(words.title, { exact: true }).scrollIntoViewIfNeeded();
      await screenshot(page, `plugins-${locale}`);
      const icon = readFileSync(join(host.packageDir, 'icon.png'), 'base64');
      assert.ok(await page.locator(`img[src$="${icon}"]`).evaluate((image) => image.decode().then(() => true)));

      const panel = await openPanel(page, words);
      assert.equal(/\p{Script=Han}/u.test(await panel.getByRole('heading').last().innerText()), locale === 'zh-CN');
      const colourOf = (locator) => locator.evaluate((element) => getComputedStyle(element).color);
      const hostsOwnText = page.getByRole('dialog').getByText(words.settings, { exact: true });
      let previous;
      for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({ colorScheme });
        await until(async () => (await colourOf(hostsOwnText)) !== previous);
        previous = await colourOf(hostsOwnText);
        assert.equal(await colourOf(panel), previous);
        await screenshot(page.getByRole('dialog'), `${locale}-${colorScheme}`);
      }
      assert.ok(await panel.evaluate((element) => element.scrollWidth <= element.clientWidth));
    });
  }

  test('a token from the configuration is not shown either', async () => {
    const token = randomUUID();
    await host.configure({ token });
    const text = await until(async () => (await payload()).match(/.*"tokenSource":"config".*/)?.[0]);
    assert.ok(!text.includes(token));
  });
});
