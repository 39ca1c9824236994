// Trusting a repository in DSH's window, on a host whose sandbox stops test runners as Windows' does.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { stageDir } from '../../scripts/build/stage.mjs';
import { root } from '../../scripts/build/tools.mjs';
import { illegible, openSettings, openTasks, shows, useGui } from '../support/browser.mjs';
import { buggyProject, useOperator } from '../support/projects.mjs';

describe('trust in the page', () => {
  const gui = useGui({ plugins: [stageDir('debug'), join(root, '__test__', 'support', 'no-pipes')] });
  const { host } = gui;
  const cwd = buggyProject();
  const checked = (title, params) =>
    host.ask(useOperator('+'), { title, cwd, isolate: true, check: 'node --test', ...params });
  const trusted = async () => JSON.parse((await host.cli(['trust', '--list', '--json'])).stdout);
  const button = (within, name) => within.getByRole('button', { name, exact: true });

  test('a blocked task says what trust means, and after the press its check passes', async (t) => {
    await checked('Fix sum()');
    const page = await gui.logIn();
    t.after(() => page.close());
    const view = await openTasks(page);
    await button(view, 'Fix sum()').click();
    await shows(view, /DSH’s sandbox stopped its check.*Code that the agent wrote then runs with your rights/s);
    await button(view, 'Trust').dblclick();
    assert.deepEqual(await illegible(view, 'trust'), []);
    assert.deepEqual(await trusted(), []);
    await button(view, 'Trust this repository').click();
    await shows(view, /It is trusted\. Send the task again/);
    assert.deepEqual(await trusted(), [cwd]);
    assert.equal((await checked('Fix sum() again')).check.verdict, 'passed');
  });

  test('in Chinese, a read-only task is offered no trust, and the settings page takes trust back', async () => {
    const { taskId } = await checked('只读', { permissionPreset: 'read-only' });
    const page = await gui.logIn({ locale: 'zh-CN' });
    const view = await openTasks(page);
    await button(view, '只读').click();
    await shows(view, /DSH 的沙箱阻止了它的检查.*信任不适用于/s);
    assert.equal(await button(view, '信任').count(), 0);

    const list = (await openSettings(page)).getByRole('region', { name: '受信任的仓库' });
    await button(list, `移除 ${cwd}`).click();
    await shows(list, /还没有受信任的仓库/);
    const request = {
      method: 'POST',
      headers: { cookie: host.cookie },
      body: JSON.stringify({ want: 'trust', taskId }),
    };
    const { error } = await (await fetch(`${host.webOrigin}/api/dsh-rpc/page`, request)).json();
    assert.match(error.message, /trust would not help this task/);
    assert.deepEqual(await trusted(), []);
  });
});
