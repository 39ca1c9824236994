// A plan of 50 steps that changes 2,000 files, reviewed and applied by keyboard in Chromium, in both languages.
// Set SCREENSHOTS to a directory to see it.

import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { illegible, openTasks, press, shows, useGui } from '../../__test__/support/browser.mjs';
import { range } from '../../__test__/support/helpers.mjs';
import { until } from '../../__test__/support/host.mjs';
import { step } from '../../__test__/support/plans.mjs';
import { makeRepository, readFiles } from '../../__test__/support/repositories.mjs';
import { en } from '../../lib/ui/words/en.mjs';
import { zh } from '../../lib/ui/words/zh.mjs';
import { stage } from '../build/stage.mjs';
import { installHost } from '../build/tools.mjs';

installHost();
stage('debug');

describe('a large plan in the Tasks page', () => {
  const gui = useGui();
  const cwd = makeRepository();
  const title = 'Fifty modules';

  before(async () => {
    const steps = range(50).map((n) =>
      step(`module-${n}`, `mkdir m${n}; for f in $(seq 40); do seq $f > m${n}/$f.js; done`, {
        after: n < 5 ? [] : [`module-${n % 5}`],
      }),
    );
    const plan = await gui.host.rpc('dsh.tasks.plan', { title, cwd, steps, check: 'true', timeoutMs: 600_000 });
    assert.equal(plan.status, 'completed');
  });

  for (const [locale, words] of Object.entries({ 'en-US': en, 'zh-CN': zh })) {
    test(`in ${locale} it is read, applied and undone`, async () => {
      const page = await gui.logIn({ locale, viewport: { width: 1200, height: 1100 } });
      const view = await openTasks(page);
      const button = (name) => view.getByRole('button', { name: name.replace('{count}', 50), exact: true });

      await press(button(words.stepCount));
      await until(async () => (await view.locator('.line > li').count()) === 50);
      assert.equal(await view.locator('.tasks > li').count(), 1);
      const faults = await illegible(view, `large-list-${locale}`);

      await press(button(title));
      await shows(view.getByRole('figure'), /^2,000 /);
      await press(button(words.openAll));
      await until(async () => (await view.locator('.code[data-new="1"]').count()) === 50);
      faults.push(...(await illegible(view, `large-plan-${locale}`)));
      assert.deepEqual(faults, []);

      await press(button(words.apply));
      await button(words.undo).waitFor();
      assert.equal(Object.keys(readFiles(cwd)).length, 2001);
      await press(button(words.undo));
      await button(words.apply).waitFor();
      assert.deepEqual(Object.keys(readFiles(cwd)), ['README.md']);
      await page.close();
    });
  }
});
