// Connecting an MCP client with one press, in Chromium inside DSH's own web UI.
// scripts/checks/one-press.mjs goes on with the real Claude Code and Codex.

import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { illegible, openPluginEntry, openSettings, openTasks, screenshot, shows, useGui } from '../support/browser.mjs';
import { connect } from '../support/mcp.mjs';
import { readFiles, writeFiles } from '../support/repositories.mjs';

const THEIR_FILES = {
  '.claude.json': JSON.stringify({ numStartups: 3, mcpServers: { other: { command: '其他' } } }, null, 2),
  '.claude/settings.json': '{\n  "permissions": {\n    "allow": ["Read"]\n  }\n}\n',
  '.codex/config.toml': '# 我的设置\r\nmodel = "x"\r\n',
};

describe('connecting a client', () => {
  const gui = useGui();
  const { host, userHome } = gui;
  const read = (name) => readFileSync(join(userHome, name), 'utf8');
  /** DSH keeps caches of its own in the home. */
  const clientsFiles = () =>
    Object.fromEntries(Object.entries(readFiles(userHome)).filter(([name]) => /^\.(claude|codex|agents)/.test(name)));
  let page;
  let view;
  const row = (name) => view.getByRole('listitem', { name, exact: true });
  const button = (name) => view.getByRole('button', { name, exact: true });

  before(async () => {
    page = await gui.logIn();
  });

  test('switching the plugin on leads to its entry, which lists the clients that it finds', async () => {
    writeFiles(userHome, THEIR_FILES);
    await page.getByRole('button', { name: 'Plugins', exact: true }).click();
    for (const checked of [true, false]) await page.getByRole('switch', { name: /RPC bridge/, checked }).click();
    const notice = page.getByRole('complementary', { name: 'RPC bridge' });
    await notice.waitFor();
    await screenshot(page, 'just-enabled');
    await notice.getByRole('button', { name: 'Connect a client' }).click();
    view = page.locator('.dsh-rpc-plugin');
    await shows(view, /Online.*Claude Code\s*Not connected.*\.claude\.json.*Codex\s*Not connected/s);
    assert.deepEqual(clientsFiles(), THEIR_FILES);
    await screenshot(page, 'plugin-entry');
  });

  test('one press connects Claude Code, with its skill and without allowing the tools', async (t) => {
    assert.equal(await row('Claude Code').getByRole('checkbox').isChecked(), false);
    await button('Connect Claude Code').dblclick();
    await shows(row('Claude Code'), /^Claude Code\s*Connected.*restart Claude Code.*may ask you/s);
    await shows(view.getByRole('group', { name: 'A first task' }), /Have DSH read this project/);
    assert.match(read('.claude/skills/dsh-delegate/SKILL.md'), /^name: dsh-delegate$/m);
    assert.equal(read('.claude/settings.json'), THEIR_FILES['.claude/settings.json']);
    assert.ok(!JSON.stringify(clientsFiles()).includes(host.token));

    const { other, dsh } = JSON.parse(read('.claude.json')).mcpServers;
    assert.deepEqual(other, { command: '其他' });
    const mcp = await connect(new StdioClientTransport({ ...dsh, env: { HOME: userHome, ...dsh.env } }));
    t.after(() => mcp.close());
    const result = await mcp.call('dsh_ask', { prompt: 'say:接入了', cwd: host.dir() });
    assert.equal(result.structuredContent.answer, '接入了');
  });

  test('the tick box allows the tools, and outlasts a failed read', async () => {
    await row('Codex').getByRole('checkbox').check();
    await page.route('**/api/dsh-rpc/page', (route) => route.abort());
    await row('Codex').waitFor({ state: 'hidden' });
    await page.unroute('**/api/dsh-rpc/page');
    await button('Connect Codex').click();
    await shows(row('Codex'), /Connected.*uses DSH without asking you/s);
    assert.match(read('.codex/config.toml'), /^default_tools_approval_mode = "approve"\r$/m);
    assert.match(read('.agents/skills/dsh-delegate/SKILL.md'), /^name: dsh-delegate$/m);
    assert.deepEqual(await illegible(view, 'connected'), []);
  });

  test('the settings page has the same buttons, and disconnecting leaves the files as they were', async () => {
    view = await openSettings(page);
    await button('Disconnect Claude Code').click();
    await row('Claude Code').getByRole('checkbox').check();
    await button('Connect Claude Code').click();
    await shows(row('Claude Code'), /uses DSH without asking you/);
    assert.deepEqual(JSON.parse(read('.claude/settings.json')).permissions.allow, ['Read', 'mcp__dsh']);
    await screenshot(page, 'settings-connected');
    for (const name of ['Claude Code', 'Codex']) {
      await button(`Disconnect ${name}`).click();
      await shows(row(name), /Not connected.*until you restart it/s);
    }
    assert.deepEqual(clientsFiles(), THEIR_FILES);
  });

  test('an entry that is unsafe, stale, foreign or unreadable is named, in Chinese, and can be mended', async () => {
    const entry = (dsh) => JSON.stringify({ mcpServers: { dsh } });
    const overHttp = { type: 'http', url: `${host.url}/mcp`, headers: { Authorization: `Bearer ${host.token}` } };
    writeFiles(userHome, {
      '.claude.json': entry(overHttp),
      '.codex/config.toml': '[mcp_servers.dsh]\ncommand = "node"\nargs = ["/gone/dsh-rpc-mcp.mjs"]\n',
      '.cursor/mcp.json': entry({ command: 'other-bridge' }),
      '.config/opencode/opencode.json': '{"<img src=x>" 1}',
    });
    await page.close();
    page = await gui.logIn({ locale: 'zh-CN' });
    view = await openPluginEntry(page);
    await shows(
      view,
      /Claude Code\s*接入方式不安全.*Codex\s*未指向此 DSH.*Cursor\s*名称已被占用.*opencode\s*无法读取/s,
    );
    assert.equal(
      (await row('Cursor').getByRole('button').count()) + (await row('opencode').getByRole('button').count()),
      0,
    );
    assert.ok(!(await view.innerHTML()).includes(host.token));
    assert.deepEqual(await illegible(view, 'connections-zh-CN'), []);

    writeFiles(userHome, { '.claude/settings.json': '{"unclosed":' });
    await button('断开 Claude Code').click();
    await row('Claude Code').getByRole('checkbox').check();
    await button('接入 Claude Code').click();
    await shows(row('Claude Code'), /未接入.*此文件无法读取，因此未做改动.*settings\.json/s);
    await row('Claude Code').getByRole('checkbox').uncheck();
    await button('接入 Claude Code').click();
    await shows(row('Claude Code'), /已接入.*还差一步/s);
    assert.ok(!read('.claude.json').includes(host.token));
  });

  test('the empty Tasks page has the buttons too', async () => {
    await host.setEnabled(false);
    for (const suffix of ['', '-wal', '-shm']) rmSync(join(host.state, `ledger.sqlite${suffix}`), { force: true });
    await host.setEnabled(true);
    view = await openTasks(page);
    await button('断开 Codex').click();
    await button('接入 Codex').click();
    await shows(view, /委派第一个任务.*Codex\s*已接入.*让 DSH 阅读这个项目/s);
    await screenshot(page, 'first-task-zh-CN');
  });

  test('the token does not press a button: only a browser that is logged in does', async () => {
    const body = JSON.stringify({ want: 'disconnect', client: 'codex' });
    const headers = { authorization: `Bearer ${host.token}` };
    assert.equal((await fetch(`${host.webOrigin}/api/dsh-rpc/page`, { method: 'POST', headers, body })).status, 401);
    assert.match(read('.codex/config.toml'), /dsh-rpc-mcp/);
  });
});
