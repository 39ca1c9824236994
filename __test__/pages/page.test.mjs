// The Tasks page, the badge, the toast and the marks, in Chromium inside DSH's own web UI.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { before, describe, test } from 'node:test';
import { hasFocus, illegible, openSettings, openTasks, screenshot, shows, tabTo, useGui } from '../support/browser.mjs';
import { getTask, openLedger, range, startHeld, waitTask } from '../support/helpers.mjs';
import { bash, escalate, launch, tool, until, write } from '../support/host.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const MARKUP = '<img src=x onerror=document.title=1>';

function noon(daysAgo) {
  const date = new Date();
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() - daysAgo, 12);
}

describe('the Tasks page', () => {
  const gui = useGui();
  const { host } = gui;
  let page;
  let view;
  /** The options of a call from the named client `nightly`. */
  let nightly;
  before(async () => {
    nightly = { token: (await host.rpc('dsh.clients.add', { name: 'nightly', anyDir: true })).token };
    page = await gui.logIn();
    view = await openTasks(page);
  });

  const button = (name, within = view) => within.getByRole('button', { name, exact: true });
  const region = (name) => view.getByRole('region', { name, exact: true });
  const rows = () => view.locator('.tasks > li');
  const row = (title) => rows().filter({ has: button(title, page) });
  const titles = () => rows().locator('.title').allInnerTexts();
  const lists = (expected) => until(async () => `${await titles()}` === `${expected}`);
  const toast = (on = page) => on.getByRole('complementary', { name: 'Delegated tasks' });
  const badge = (on = page) => on.locator('.dsh-rpc-badge');
  const session = (title) => page.getByRole('treeitem', { name: title });

  /** The list as it is on arrival, with no filter. */
  async function openList() {
    await openTasks(page);
    await view.getByRole('heading', { level: 2 }).waitFor();
    if (await view.getByRole('article').count()) await button('← All tasks').click();
    await view.getByRole('searchbox').fill('');
    for (const filter of ['Status', 'Client']) await view.getByLabel(filter).selectOption('');
  }

  async function openTask(title) {
    await openList();
    await view.getByRole('searchbox').fill(title);
    await button(title).click();
    await view.getByRole('heading', { name: title }).waitFor();
  }

  test('with no tasks it shows a command, and the task that this delegates appears', async () => {
    const command = await region('Delegate your first task').locator('pre').first().innerText();
    const options = { cwd: host.dir('first-project'), env: { PATH: process.env.PATH } };
    const { code, stdout, stderr } = await launch('sh', ['-c', command], options).done;
    assert.deepEqual([code, stdout], [0, 'ok\n'], stderr);
    await shows(rows(), /^Describe this directory.*Completed.*first-project\s+\d\d:\d\d:\d\d.*127 tokens/s);
    assert.equal(await region('Delegate your first task').count(), 0);
  });

  test("from an unrelated chat, one click reaches a script's approval, and the script gets its answer", async () => {
    const sessionId = await host.session({ workspaceId: gui.workspaceId });
    await host.web('session/rename', { request: { sessionId, title: 'My own chat' } });
    await host.guiPrompt(sessionId, 'say:unrelated');
    await session('My own chat').click();
    await page.getByText('unrelated', { exact: true }).waitFor();
    assert.deepEqual([await badge().count(), await toast().count()], [0, 0]);

    const cwd = host.dir();
    const prompt = `${escalate('touch ran')} say:deployed`;
    const script = host.cli(['ask', '--client', 'nightly', '--title', 'Deploy', prompt], { cwd });
    await shows(toast(), /^A task from nightly needs your approval\s+Deploy/);
    assert.equal(await badge().innerText(), '1');
    await screenshot(page, 'toast');
    await button('Open session: Deploy', toast()).click();
    await button('Allow once', page).click();
    const { code, stdout } = await script;
    assert.deepEqual([code, stdout, existsSync(join(cwd, 'ran'))], [0, 'deployed\n', true]);
    await badge().waitFor({ state: 'detached' });
  });

  test("a delegated session's header, row and hover card say who sent it, and the person's own do not", async () => {
    const headerMark = page.getByRole('banner').getByText(/^Sent by/);
    assert.equal(await headerMark.innerText(), 'Sent by nightly');
    await session('Deploy').getByRole('img', { name: 'Sent by nightly' }).waitFor();
    await session('Deploy').hover();
    await shows(page.locator('.dsh-rpc-mark.on-card'), /^Sent by nightly$/);
    await screenshot(page, 'marks');

    await session('My own chat').click();
    await page.getByText('unrelated', { exact: true }).waitFor();
    assert.deepEqual([await headerMark.count(), await session('My own chat').locator('.dsh-rpc-mark').count()], [0, 0]);
  });

  test("tasks that wait come first, and watching them does not disturb their caller's wait", async () => {
    const question = tool('ask_user_question', { questions: [{ id: 'q', question: 'Which colour?' }] });
    const asking = await host.ask(question, { title: 'Paint', wait: false });
    await shows(toast(), /has a question\s+Paint/);
    const approving = await host.ask(escalate('true'), { title: 'Install', wait: false });
    await host.ask('say:done', { title: 'Newest' });
    await button('1 more waiting', toast()).click();
    await until(async () => `${(await titles()).slice(0, 3)}` === 'Paint,Install,Newest');
    await shows(row('Paint'), /Needs an answer/);
    await shows(row('Install'), /Needs approval\s+bash/);
    assert.deepEqual([await badge().innerText(), await toast().count()], ['2', 0]);
    await view.getByRole('searchbox').fill('Newest');
    await button('1 more waiting', toast()).click();
    await until(async () => `${(await titles()).slice(0, 3)}` === 'Paint,Install,Newest');
    await button('Paint').click();
    await shows(view, /Directory/);
    const { pending, timedOut } = await waitTask(host, asking.taskId, { returnOnPending: true });
    assert.deepEqual([pending[0].kind, timedOut], ['question', false]);

    await shows(toast(), /Install/);
    await button('Dismiss', toast()).click();
    assert.deepEqual([await badge().innerText(), await toast().count()], ['2', 0]);
    for (const { taskId } of [asking, approving]) await host.rpc('dsh.tasks.cancel', { taskId });
  });

  test('a running task shows its tool, and the person can cancel it', async () => {
    const asked = host.ask(bash('sleep 600', { timeoutMs: 600_000 }), { title: 'Build' }, nightly);
    await openList();
    await shows(row('Build'), /Running\s+Using bash\s+nightly/);
    await button('Build').click();
    await button('Cancel task').dblclick();
    assert.equal((await asked).status, 'aborted');
    await shows(view, /Aborted/);
    await button('Cancel task').waitFor({ state: 'detached' });
    await page.keyboard.press('Escape');
    await hasFocus(button('Build'));
  });

  test("a task's detail has its answer, its refusals and its changed files", async () => {
    const prompt = `${write('notes.md', 'a\nb\n')} ${escalate('make deploy')} say:Half done`;
    await host.ask(prompt, { title: 'Tidy', cwd: makeRepository(), denyApprovals: true });
    await openTask('Tidy');
    await shows(region('Answer'), /Half done$/);
    await shows(region('Refused'), /bash · It was not approved.*make deploy/s);
    await shows(region('Changed files'), /notes\.md\s+\+2 −0/);
  });

  test('markup in a title, an answer, a file name and a diff stays text', async () => {
    const prompt = `${write(MARKUP, `${MARKUP}\n`)} ${escalate('true')} say:${MARKUP}`;
    await button('Plugins', page).click();
    const params = { title: MARKUP, cwd: makeRepository(), isolate: true, wait: false };
    const { taskId } = await host.ask(prompt, params);
    await toast().getByText(MARKUP, { exact: true }).waitFor();
    await toast().getByRole('button', { name: 'Open session' }).click();
    await button('Reject', page).click();
    await waitTask(host, taskId);
    await openTask(MARKUP);
    await region('Answer').getByText(MARKUP, { exact: true }).waitFor();
    await view.locator('.diff .added').waitFor();
    assert.deepEqual(await view.locator('.diff :is(.file, .added)').allInnerTexts(), [MARKUP, `+${MARKUP}`]);
    assert.equal(await page.locator('img[src=x]').count(), 0);
  });

  describe('among 500 tasks', () => {
    const repo = makeRepository({ 'cart.js': 'price\n' });
    const review = () => region('Decision');
    const isolated = (title, text) => host.ask(text, { title, cwd: repo, isolate: true }, nightly);
    let needle;

    // Copies of a real task's row stand for the other 499: a hundred on each of five earlier days.
    before(async () => {
      needle = await isolated('修复 the Cart', bash('echo quantity >> cart.js'));
      const { taskId } = await host.ask('input:973 say:done');
      const copy = (n) => `
        INSERT INTO tasks (id, session_id, status, desktop, unfinished, updated_at, turn, record, outcome, search)
        SELECT 'copy-${n}', session_id, status, 0, 0, updated_at, turn, json_set(record, '$.id', 'copy-${n}',
          '$.title', 'Chore ${n}', '$.client', '${n % 4 ? 'alpha' : 'beta'}',
          '$.createdAt', ${+noon(5 - Math.floor(n / 100))}), outcome, 'chore ${n}'
        FROM tasks WHERE id = '${taskId}';`;
      // In parts, because the statements go in one argument.
      for (const part of range(5)) {
        const numbers = range(499).slice(part * 100, part * 100 + 100);
        await (await openLedger(host, `BEGIN; ${numbers.map(copy).join('')} COMMIT;`)).close();
      }
    });
    const chores = (newest) => range(25).map((n) => `Chore ${newest - n}`);

    test('the list is paged, and is filtered by status and client', async () => {
      await openList();
      await lists(chores(498));
      await button('Older').click();
      await lists(chores(473));
      assert.equal(await view.evaluate((element) => element.scrollTop), 0);
      await button('Newer').click();
      await lists(chores(498));

      await view.getByLabel('Status').selectOption('Aborted');
      await lists(['Build', 'Install', 'Paint']);
      await view.getByLabel('Client').selectOption('nightly');
      await lists(['Build']);
      await view.getByRole('searchbox').fill('%');
      await shows(view, /No task matches/);
    });

    test('a task is found by its id, whole or as the CLI shortens it', async () => {
      await openList();
      for (const id of [needle.taskId, needle.taskId.slice(4, 12)]) {
        await view.getByRole('searchbox').fill(id);
        await lists(['修复 the Cart']);
        await view.getByRole('searchbox').fill(`${id} chore`);
        await lists([]);
      }
    });

    test('the chart has the tokens of each day and client', async () => {
      const chart = view.getByRole('figure');
      await shows(chart, /alpha 374,000 · ~\$0\.\d+\s+beta 125,000 · ~\$0\.\d+\s+/);
      const day = (daysAgo) => chart.getByRole('img', { name: noon(daysAgo).toLocaleDateString('sv') });
      assert.match(
        await day(2).getAttribute('title'),
        /^[\d-]+\nalpha: 75,000 · ~\$0\.0\d+\nbeta: 25,000 · ~\$0\.00\d+$/,
      );
      const heights = (daysAgo) =>
        day(daysAgo)
          .locator('.bar > *')
          .evaluateAll((parts) => parts.slice(0, 2).map((part) => part.offsetHeight));
      const [alpha, beta] = await heights(2);
      assert.deepEqual([Math.round(alpha / beta), await heights(7)], [3, [0, 0]]);
      assert.equal(await chart.getByRole('img').count(), 14);
      await button('Show cost').click();
      await shows(chart, /^Estimated cost in the last 14 days: ~\$0\.\d+\s.*~\$0\.0\d+\s+\d+\s/s);
    });

    test('a cost that leaves tokens out says so, and clients are then picked by cost', async () => {
      const { taskId } = await host.ask('say:done', { title: 'Unpriced' });
      const unpriced = `UPDATE tasks SET record = json_set(record, '$.client', 'bulk',
        '$.spending', json('{"other/model":{"inputTokens":9000000}}')) WHERE id = '${taskId}'`;
      await (await openLedger(host, unpriced)).close();
      const chart = view.getByRole('figure');
      await button('Show tokens').click();
      await shows(chart, /bulk 9,000,000\s+alpha/);
      await button('Show cost').click();
      await shows(chart, /days: ~\$[\d.]+\+.*alpha.*beta.*nightly.*Others 9,00.*9,000,000 tokens have no known price/s);
    });

    test('one is found and its diff read, by keyboard alone', async () => {
      await openList();
      await button('Plugins', page).click();
      await button('Delegated tasks', page).press('Enter');
      const search = view.getByRole('searchbox');
      await tabTo(search);
      await page.keyboard.type('cart 修复');
      await lists(['修复 the Cart']);
      await shows(rows(), new RegExp(`nightly\\s+${basename(repo)}.*Private copy`, 's'));
      for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
      await hasFocus(view.getByRole('heading', { name: '修复 the Cart' }));
      await shows(view.getByRole('figure', { name: 'Diff' }), /cart\.js\s+\+1 −0\s+ price\n\+quantity$/);
      await view.getByText(repo, { exact: true }).waitFor();

      await tabTo(button('Discard'));
      await page.keyboard.press('Enter');
      await hasFocus(button('Keep it'));
      await page.keyboard.press('Escape');
      await hasFocus(button('Discard'));
      await page.keyboard.press('Escape');
      await hasFocus(button('修复 the Cart'));
      assert.equal(await search.inputValue(), 'cart 修复');
    });

    test('a conflict that arises after a task was opened is named beside the buttons, and changes nothing', async () => {
      await openTask('修复 the Cart');
      await button('Apply').waitFor();
      writeFiles(repo, { 'cart.js': 'mine\n' });
      await button('Apply').click();
      await shows(review().getByRole('alert'), /conflict with your own in cart\.js/);
      assert.deepEqual(readFiles(repo), { 'cart.js': 'mine\n' });
      await button('Look again').waitFor();
      writeFiles(repo, { 'cart.js': 'price\n' });
      await button('Look again').click();
    });

    test('what has changed in the copy since is shown before it is applied', async () => {
      await until(() => button('Apply').isEnabled());
      writeFiles(needle.checkout.path, { 'late.js': 'late\n' });
      await button('Apply').click();
      await shows(view, /The copy has changed.*\+late/s);
      assert.deepEqual(readFiles(repo), { 'cart.js': 'price\n' });
    });

    test('a double click on Apply applies once', async () => {
      const applies = [];
      page.on('request', (request) => request.postData()?.includes('"want":"apply"') && applies.push(request));
      await button('Apply').dblclick();
      await shows(review().getByRole('status'), /The changes are in your working files/);
      await button('Apply').waitFor({ state: 'detached' });
      assert.deepEqual(readFiles(repo), { 'cart.js': 'price\nquantity\n', 'late.js': 'late\n' });
      assert.deepEqual([applies.length, await view.getByRole('alert').count()], [1, 0]);
    });

    test('Discard asks first, even after a double click', async () => {
      const { taskId, checkout } = await isolated('Experiment', write('idea.js'));
      await openTask('Experiment');
      await button('Discard').dblclick();
      await shows(review(), /This cannot be undone/);
      await button('Keep it').click();
      assert.equal((await getTask(host, taskId)).checkout.state, 'open');
      await button('Discard').click();
      await button('Delete the copy').click();
      await shows(review().getByRole('status'), /The copy has been deleted/);
      await until(() => !existsSync(checkout.path));
      assert.ok(!existsSync(join(repo, 'idea.js')));
    });
  });

  test('a browser that is not logged in, or a page of another origin, gets nothing and changes nothing', async (t) => {
    const { taskId, gate } = await startHeld(host, 'say:untouched', { title: 'Private' });
    const elsewhere = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
    await once(elsewhere, 'listening');
    const [stranger, neighbour] = [await gui.newPage(), await page.context().newPage()];
    t.after(() => Promise.all([stranger.close(), neighbour.close(), elsewhere.close()]));
    await stranger.goto(`${host.webOrigin}/dsh-rpc/status`);
    // Cookies ignore ports, so the browser sends the person's login with this one's requests.
    await neighbour.goto(`http://127.0.0.1:${elsewhere.address().port}`);

    async function statusOf(from, request) {
      const [url, body] = [`${host.webOrigin}/api/dsh-rpc/page`, JSON.stringify(request)];
      const response = from.waitForResponse((it) => it.request().postData() === body);
      await from.evaluate(
        ([url, body]) => fetch(url, { method: 'POST', body, mode: 'no-cors', credentials: 'include' }).catch(() => {}),
        [url, body],
      );
      return (await response).status();
    }
    assert.equal(await statusOf(page, { want: 'task', taskId }), 200);
    for (const request of [{ want: 'tasks' }, { want: 'task', taskId }, { want: 'cancel', taskId }]) {
      assert.deepEqual([await statusOf(stranger, request), await statusOf(neighbour, request)], [401, 403]);
    }
    assert.doesNotMatch(await (await fetch(`${host.url}/health`)).text(), /Private/);
    gate.open();
    assert.equal((await waitTask(host, taskId)).text, 'untouched');
  });

  describe('with a task waiting', () => {
    before(async () => {
      const title = `A long title ${'没有空格的标题'.repeat(8)}`;
      await host.ask(write('long.js', `${'x'.repeat(300)}\n`), { title, cwd: makeRepository(), isolate: true });
      await host.ask(escalate('true'), { title: 'Waiting', returnOnPending: true }, nightly);
    });

    for (const [locale, heading] of [
      ['en-US', 'Delegated tasks'],
      ['zh-CN', '委派任务'],
    ]) {
      test(`in ${locale} it is legible in both themes, wide and narrow`, async () => {
        const own = locale === 'en-US' ? page : await gui.logIn({ locale });
        await own.getByRole('button', { name: /^(Plugins|插件)$/ }).click();
        const faults = await illegible(own.locator('.dsh-rpc-toast'), `toast-${locale}`);
        const tasks = await openTasks(own);
        if (own === page) await openList();
        await tasks.getByRole('heading', { name: heading }).waitFor();
        await tasks.getByRole('figure').waitFor();
        await tasks.locator('.urgent').waitFor();
        faults.push(...(await illegible(tasks, `list-${locale}`)));
        await tasks.getByRole('button', { name: /^A long title/ }).click();
        await tasks.getByRole('button', { name: /^(Discard|丢弃)$/ }).click();
        faults.push(...(await illegible(tasks, `detail-${locale}`)));
        await own.close();
        assert.deepEqual(faults, []);
      });
    }

    test('a slot that DSH lacks costs only its own piece', async () => {
      // DSH's scripts come in one response with ours, whose names for the slots must stay.
      async function renameSlots(route) {
        const response = await route.fetch();
        const slots = /(?<!place\()"(shell\.overlay|conversation\.session\.header\.actions)"/g;
        await route.fulfill({ response, body: (await response.text()).replace(slots, '"renamed.$1"') });
      }
      const later = await gui.logIn({}, (it) => it.route(/\/plugins\/\?\?/, renameSlots));
      await shows(badge(later), /^1$/);
      assert.equal(await toast(later).count(), 0);
      await button('Open session: Waiting', await openTasks(later)).click();
      await button('Allow once', later).waitFor();
      assert.equal(await later.locator('.dsh-rpc-mark.worded').count(), 0);
      await shows((await openSettings(later)).getByRole('status'), /Online/);
    });
  });
});
