// A whole review in the Tasks page, by keyboard, in Chromium inside DSH's own web UI.

import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { hasFocus, illegible, openTasks, press, screenshot, shows, useGui } from '../support/browser.mjs';
import { bash, until } from '../support/host.mjs';
import { opinion, reviewing, step } from '../support/plans.mjs';
import { buggyProject, useOperator } from '../support/projects.mjs';
import { git, makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

describe('reviewing in the page', () => {
  const gui = useGui();
  const { host } = gui;
  const cwd = buggyProject();
  const ANSWER = [
    '## What changed',
    '',
    '- `sum()` now **adds** its arguments',
    '- See [the notes](http://127.0.0.1:9/notes) ![chart](http://127.0.0.1:9/x.png) <script>alert(1)</script>',
    '',
    '| Test | Result |',
    '|---|---|',
    '| adds | passes |',
  ].join('\n');
  let page;
  let view;
  const region = (name) => view.getByRole('region', { name, exact: true });
  const button = (name) => view.getByRole('button', { name, exact: true });

  const offered = () => region('Decision').getByRole('button').allInnerTexts();
  const offers = (...names) => until(async () => `${await offered()}` === `${names}`);
  const lookAgain = () => page.evaluate(() => window.dispatchEvent(new Event('focus')));

  /** A new task in a repository of its own, opened from the list. */
  async function openNew(title, text, params) {
    const task = await host.ask(text, { title, cwd: buggyProject(), isolate: true, checkRounds: 0, ...params });
    await page.keyboard.press('Escape');
    await press(button(title));
    await view.getByRole('heading', { name: title }).waitFor();
    return task;
  }

  before(async () => {
    const checked = (title, text, params) =>
      host.ask(text, { title, cwd, isolate: true, check: 'node --test', ...params });
    await host.ask('say:It is a small library.', { title: 'Describe the project', cwd });
    await checked('Skip the slow test', `${bash("sed -i 's/^test(/test.skip(/' test/sum.test.js")} say:Skipped.`);
    await checked('Speed up sum()', `${useOperator('*')} say:It is faster now.`, { checkRounds: 0 });
    await checked('Fix sum()', `${bash('ls no-such-file')} ${useOperator('+')} say:${ANSWER}`);
    page = await gui.logIn();
    view = await openTasks(page);
  });

  test('the list of what awaits a decision has each verdict, size and cost', async () => {
    await shows(view.locator('.tasks'), /Describe the project/);
    await screenshot(page, 'review-list');
    await press(button('Awaiting a decision'));
    await until(async () => (await view.locator('.tasks > li').count()) === 3);
    const rows = await view.locator('.tasks > li').allInnerTexts();
    assert.match(rows[0], /Check passed\s+1 file \+1 −1.*~\$0\.000\d\d/s);
    assert.match(rows[1], /Check failed/);
    assert.match(rows[2], /Passed, with edited tests/);
  });

  test('a task shows its check, its commands, a diff that folds, and Markdown that is inert', async () => {
    await press(button('Fix sum()'));
    await shows(region('Check'), /Check passed\s+node --test.*Check passed \(failed before\)/s);
    await press(region('Check').getByText('Output before the task'));
    await shows(region('Check'), /fail 1/);
    await shows(region('Commands that the agent ran'), /ls no-such-file\s+Exit code 2\s+sed .*Exit code 0/s);
    assert.deepEqual(await region('Answer').locator('h4, strong, td').allInnerTexts(), [
      'What changed',
      'adds',
      'adds',
      'passes',
    ]);
    await shows(region('Answer'), /the notes \(http:\/\/127\.0\.0\.1:9\/notes\).*<script>alert\(1\)<\/script>/);
    assert.equal(await region('Answer').locator('a, img, script').count(), 0);
    await view.locator('.diff .added').waitFor();
    await press(view.locator('.diff .disclosure'));
    await view.locator('.diff .added').waitFor({ state: 'hidden' });
  });

  test('it is rebased, checked again, applied and undone', async () => {
    writeFiles(cwd, { 'notes.md': 'mine\n' });
    const before = readFiles(cwd);
    await press(button('Rebase'));
    await shows(region('Check'), /Check is outdated/);
    await press(button('Check again'));
    await shows(region('Check'), /Check passed/);
    await press(button('Apply'));
    await button('Undo').waitFor();
    assert.match(readFiles(cwd)['sum.js'], /a \+ b/);
    await shows(region('What it brought'), /sum\.js\s+\+1 −1/);
    await press(button('Undo'));
    await button('Apply').waitFor();
    assert.deepEqual(readFiles(cwd), before);
  });

  test('an apply whose merged result fails is refused, with that run', async () => {
    writeFiles(cwd, { 'test/mine.test.js': "require('assert').equal(require('../sum').sum(1, 1), 0);" });
    await press(button('Apply'));
    await shows(view.getByRole('alert'), /^Nothing was changed\. More tests fail on the merged result/);
    await shows(
      region('Decision'),
      /passed before the change, and now fail.*mine\.test\.js.*Output on the merged result/s,
    );
    rmSync(join(cwd, 'test/mine.test.js'));
  });

  test('on another branch it asks first, and an undo that would collide is not offered', async () => {
    git(cwd, ['switch', '--quiet', '--create', 'other']);
    await lookAgain();
    await press(button('Apply anyway'));
    await shows(region('Decision'), /^You have changed branch since the task began\. Apply it all the same\?/);
    await press(button('Apply all the same'));
    await button('Undo').waitFor();
    const applied = readFiles(cwd)['sum.js'];
    writeFiles(cwd, { 'sum.js': 'mine\n' });
    await lookAgain();
    await shows(view.getByRole('alert'), /^It cannot be undone.*sum\.js\.$/s);
    await offers('Follow up', 'Look again');
    writeFiles(cwd, { 'sum.js': applied });
    await press(button('Look again'));
    await press(button('Undo'));
    await button('Apply anyway').waitFor();
    git(cwd, ['switch', '--quiet', '-']);
  });

  test('to accept a failed check lifts no other guard', async () => {
    await page.keyboard.press('Escape');
    await press(button('Speed up sum()'));
    await shows(
      region('Check'),
      /Check failed.*exited with code 1\. Failing tests: 1.*failed before the change too\s+adds/s,
    );
    await press(button('Apply anyway'));
    await shows(region('Decision'), /^Its check has failed[^.]*\. Apply it all the same\?/);
    const before = readFiles(cwd);
    git(cwd, ['switch', '--quiet', 'other']);
    await press(button('Apply all the same'));
    await shows(view.getByRole('alert'), /^Nothing was changed\. You have changed branch/);
    assert.deepEqual(readFiles(cwd), before);
    git(cwd, ['switch', '--quiet', '-']);
  });

  test('a task and its follow-up are one thread, and only the later one offers what needs the copy', async () => {
    await press(button('Follow up'));
    await page.keyboard.insertText(`Make it add. ${useOperator('+')} say:Mended.`);
    await press(button('Send'));
    await shows(region('Answer'), /Mended\./);
    await shows(region('Check'), /Check passed/);
    await shows(view.getByRole('figure', { name: 'Diff' }), /\+exports\.sum = \(a, b\) => a \+ b/);
    await offers('Apply', 'Rebase', 'Follow up', 'Discard');
    await shows(region('Thread'), /Speed up sum\(\).*Check failed.*Make it add.*Check passed/s);

    await press(button('Speed up sum()'));
    await offers('Apply anyway', 'Go to the latest task');
    assert.deepEqual([await button('Check again').count(), await region('Follow-up').count()], [0, 0]);
    await press(button('Go to the latest task'));
    await press(button('Apply'));
    await button('Undo').waitFor();
    await press(button('Speed up sum()'));
    await shows(view.getByRole('alert'), /^It was applied together with a later task/);

    await page.keyboard.press('Escape');
    await press(button('All'));
    await press(button('Earlier in this thread: 1'));
    await shows(view.locator('.tasks > li').first(), /^Make it add.*Earlier in this thread: 1\s+Speed up sum\(\)/s);
    assert.equal(await view.locator('.tasks > li').count(), 4);
  });

  test('attempts, and a task that started from their result, are one thread', async () => {
    const params = { check: 'false', attempts: 2 };
    const { taskId } = await openNew('Try twice', bash('date +%N >> tries'), params);
    await host.ask(bash('touch more'), { title: 'Go on', from: taskId, noCheck: true });
    await shows(region('Thread'), /Try twice.*Attempt 1.*Attempt 2.*Go on/s);
    await press(button('Go on'));
    await view.getByRole('heading', { name: 'Go on' }).waitFor();
    await shows(region('Thread'), /Try twice.*Attempt 1.*Attempt 2.*Go on/s);
  });

  test('a check that fails without a word has its cause', async () => {
    const fails = (how) => `test ! -e made || ${how}`;
    await openNew('Silent', bash('touch made'), { check: fails('exit 7') });
    await shows(region('Check'), /It exited with code 7, and printed nothing\./);
    await openNew('Hung', bash('touch made'), { check: fails('sleep 600'), checkTimeoutMs: 2000 });
    await shows(region('Check'), /It was stopped at its time limit of 2 s\./);
    await openNew('Trespass', bash('echo >> test/sum.test.js'), { check: 'true', protect: ['test'] });
    await shows(region('Check'), /the task changed protected files: test\/sum\.test\.js/);
  });

  test('a conflict, and the markers that a rebase leaves, are named in the place of Apply', async () => {
    const own = buggyProject();
    await openNew('Collide', useOperator('+'), { cwd: own });
    writeFiles(own, { 'sum.js': 'mine\n' });
    await lookAgain();
    await shows(view.getByRole('alert'), /^The changes conflict with your own in sum\.js\./);
    await press(button('Rebase'));
    await view.getByRole('heading', { name: 'Rebase: Collide' }).waitFor();
    await shows(view.getByRole('alert'), /^There are conflict markers in sum\.js\./);
    await offers('Rebase', 'Follow up', 'Discard', 'Look again');
    await shows(region('Thread'), /Collide.*Rebase: Collide/s);
  });

  test('a file that was left out stays so in a follow-up, and a change that has grown unseen is asked about', async () => {
    const { checkout } = await openNew('Pick', bash('touch a b'), { check: 'true' });
    await view.getByRole('checkbox', { name: 'Include b' }).uncheck();
    await button('Follow up').click();
    await page.keyboard.insertText('say:Nothing more.');
    await button('Send').click();
    await shows(region('Answer'), /Nothing more\./);
    await until(() => button('Apply 1 of 2 files').isEnabled());
    writeFiles(checkout.path, { unread: '' });
    await button('Check again').click();
    await button('Apply 2 of 3 files anyway').click();
    await shows(region('Decision'), /^The copy has changed since you opened it\. Apply it all the same\?/);
    await button('Not now').click();
  });

  test('a slow apply leaves the browser its connections, and one that your own files fail can do without a pass', async () => {
    const own = buggyProject();
    const elsewhere = makeRepository();
    const signal = join(elsewhere, 'go-on');
    const check = `if [ -e mine ]; then until [ -e '${signal}' ]; do sleep 0.1; done; exit 1; fi`;
    await openNew('Unlucky', bash('touch made'), { cwd: own, check });
    writeFiles(own, { mine: '' });
    await button('Apply').click();
    for (let round = 0; round < 8; round += 1) {
      const asked = page.waitForRequest((request) => request.postData()?.includes('"want":"buttons"'));
      await lookAgain();
      await asked;
    }
    assert.equal(await page.evaluate(async () => (await fetch('/dsh-rpc/status')).status), 200);
    writeFiles(elsewhere, { 'go-on': '' });
    await shows(region('Decision'), /on your present files alone too/);
    await button('Apply without a pass').click();
    await button('Apply all the same').click();
    await shows(region('Check'), /Check is outdated/);
    assert.equal(readFiles(own).made, '');
  });

  test('a task that wrote only ignored files names them', async () => {
    await openNew('Report', bash('echo 1 > report.log'), { cwd: makeRepository({ '.gitignore': '*.log\n' }) });
    await shows(region('Changes in its private copy'), /It wrote only files that git ignores.*report\.log$/s);
    await offers('Follow up', 'Discard');
  });

  test('a plan is one row that opens to its steps, a finding leads to its line, and it takes a follow-up', async () => {
    const findings = [
      { path: 'made', line: 1500, text: 'It is only half.' },
      { path: 'sum.js', line: 1, text: 'This still subtracts.' },
    ];
    host.model.when(reviewing('did made'), opinion({ approved: false, unmet: ['the rest'], findings }));
    const steps = [
      step('made', 'seq 1500 > made'),
      { id: 'broken', title: 'Break', text: 'fail:400', after: ['made'] },
    ];
    await host.rpc('dsh.tasks.plan', { title: 'Two steps', cwd: buggyProject(), steps, review: true });
    await page.keyboard.press('Escape');
    await press(button('Steps: 2'));
    const row = view.locator('.tasks > li').first();
    await shows(
      row,
      /^Two steps.*1\. made\s+Merged\s+made\s+~\$.*Open session.*2\. Break\s+Failed\s+broken\s+After 1/s,
    );
    await press(button('Two steps'));
    await shows(region('Second opinion'), /Rejected.*Not met: the rest.*made:1500 It is only half/s);
    await press(button('Apply anyway'));
    await shows(region('Decision'), /^The reviewer has rejected this change/);
    await press(button('Not now'));
    await screenshot(page, 'review-plan');

    await press(button('sum.js:1'));
    await shows(view.locator('.diff').last(), /^sum\.js\s+Not changed.*a - b.*This still subtracts\./s);
    await view.getByRole('button', { name: 'made:1500' }).press('Enter');
    const line = view.locator('[data-new="1500"]');
    await hasFocus(line);
    for (const inView of [line, button('Follow up')]) {
      const { y } = await inView.boundingBox();
      assert.ok(y >= 0 && y < page.viewportSize().height, `${inView} is at ${y}`);
    }
    await screenshot(page, 'review-finding');

    await button('Follow up').press('Enter');
    await page.keyboard.insertText(`${bash('echo whole > made')} say:Finished.`);
    await press(button('Send'));
    await shows(region('Answer'), /Finished\./);
    await shows(region('Thread'), /Two steps/);
  });

  for (const locale of ['en-US', 'zh-CN']) {
    test(`in ${locale} a review is legible in both themes, wide and narrow`, async () => {
      const own = await gui.logIn({ locale, viewport: { width: 1200, height: 1250 } });
      const [tasks, faults] = [await openTasks(own), []];
      for (const title of ['Try twice', 'Skip the slow test']) {
        await tasks.getByRole('searchbox').fill(title);
        await tasks.getByRole('button', { name: title, exact: true }).click();
        await tasks.locator('.diff .added').first().waitFor();
        faults.push(...(await illegible(tasks, `review-${title.slice(0, 3)}-${locale}`)));
        await own.keyboard.press('Escape');
      }
      await own.close();
      assert.deepEqual(faults, []);
    });
  }
});
