// A whole review in the Tasks page, by keyboard, in Chromium inside DSH's own web UI.

import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { illegible, openTasks, screenshot, shows, tabTo, useGui } from '../support/browser.mjs';
import { bash, until } from '../support/host.mjs';
import { opinion, reviewing, step } from '../support/plans.mjs';
import { buggyProject, useOperator } from '../support/projects.mjs';
import { git, readFiles, writeFiles } from '../support/repositories.mjs';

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

  async function press(locator) {
    await tabTo(locator);
    await page.keyboard.press('Enter');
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
    await shows(region('Check'), /Check passed\s+node --test.*check passed \(failed before\)/s);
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
    await press(view.locator('.diff summary'));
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
    await press(button('Undo'));
    await button('Apply').waitFor();
    assert.deepEqual(readFiles(cwd), before);
  });

  test('an apply whose merged result fails is refused, with that run', async () => {
    writeFiles(cwd, { 'test/mine.test.js': "require('assert').equal(require('../sum').sum(1, 1), 0);" });
    await press(button('Apply'));
    await shows(view.getByRole('alert'), /fails on these changes together with your present files/);
    await shows(region('Changes in its private copy'), /Output on the merged result.*mine\.test\.js/s);
    rmSync(join(cwd, 'test/mine.test.js'));
  });

  test('on another branch it asks first, and an undo that collides says so', async () => {
    git(cwd, ['switch', '--quiet', '--create', 'other']);
    await press(button('Apply'));
    await shows(view.getByRole('alert'), /you have changed branch/);
    await press(button('Apply on this branch'));
    await press(button('Apply here'));
    await button('Undo').waitFor();
    const applied = readFiles(cwd)['sum.js'];
    writeFiles(cwd, { 'sum.js': 'mine\n' });
    await press(button('Undo'));
    await shows(view.getByRole('alert'), /Nothing was undone.*sum\.js/s);
    writeFiles(cwd, { 'sum.js': applied });
    await press(button('Undo'));
    await button('Apply').waitFor();
    git(cwd, ['switch', '--quiet', '-']);
  });

  test('a failure is applied only after a question, and a follow-up mends it', async () => {
    await page.keyboard.press('Escape');
    await press(button('Speed up sum()'));
    await shows(region('Check'), /Check failed.*fail 1/s);
    await press(button('Apply anyway'));
    await press(button('Not now'));
    await tabTo(view.getByRole('textbox', { name: 'Follow-up' }));
    await page.keyboard.insertText(`Make it add. ${useOperator('+')} say:Mended.`);
    await press(button('Send'));
    await shows(region('Answer'), /Mended\./);
    await shows(region('Check'), /Check passed/);
    await shows(view.getByRole('figure', { name: 'Diff' }), /\+exports\.sum = \(a, b\) => a \+ b/);
  });

  test('a plan shows its steps and its review, folds a lockfile, and takes a follow-up', async () => {
    const findings = [{ path: 'made', line: 1, text: 'It is only half.' }];
    host.model.when(reviewing('did made'), opinion({ approved: false, unmet: ['the rest'], findings }));
    const steps = [step('made', 'echo half > made; seq 6000 > a.lock'), { id: 'broken', text: 'fail:400' }];
    await host.rpc('dsh.tasks.plan', { title: 'Two steps', cwd: buggyProject(), steps, review: true });
    await page.keyboard.press('Escape');
    await press(button('Two steps'));
    await shows(region('Steps'), /made.*Merged.*Failed.*broken/s);
    await shows(region('Second opinion'), /Rejected.*Not met: the rest.*made:1 It is only half/s);
    const diff = view.getByRole('figure', { name: 'Diff' });
    await shows(diff, /\+half\s*a\.lock\s*Lockfile · \+6000 −0\s*$/);
    await button('Apply despite the review').waitFor();
    await screenshot(page, 'review-plan');
    await press(diff.locator('summary').last());
    await shows(diff, /\+4000/);
    await tabTo(view.getByRole('textbox', { name: 'Follow-up' }));
    await page.keyboard.insertText(`${bash('echo whole > made')} say:Finished.`);
    await press(button('Send'));
    await shows(region('Answer'), /Finished\./);
  });

  for (const locale of ['en-US', 'zh-CN']) {
    test(`in ${locale} a review is legible in both themes, wide and narrow`, async () => {
      const own = await gui.logIn({ locale, viewport: { width: 1200, height: 1250 } });
      const [tasks, faults] = [await openTasks(own), []];
      for (const title of ['Fix sum()', 'Skip the slow test']) {
        await tasks.getByRole('button', { name: title, exact: true }).click();
        await tasks.locator('.diff').waitFor();
        faults.push(...(await illegible(tasks, `review-${title.slice(0, 3)}-${locale}`)));
        await own.keyboard.press('Escape');
      }
      await own.close();
      assert.deepEqual(faults, []);
    });
  }
});
