// Takes the pictures that the README and DSH's market show, on the real host with a scripted model.

import { join } from 'node:path';
import { describe, test } from 'node:test';
import { openPluginEntry, openTasks, useGui } from '../__test__/support/browser.mjs';
import { bash, until } from '../__test__/support/host.mjs';
import { opinion, reviewing } from '../__test__/support/plans.mjs';
import { makeRepository, writeFiles } from '../__test__/support/repositories.mjs';
import { stage } from './build/stage.mjs';
import { installHost, root } from './build/tools.mjs';

installHost();
stage('debug');

const FILES = {
  'src/sizes.js': 'exports.parseSize = (text) => {\n  return Number.parseInt(text, 10);\n};\n',
  'test/sizes.test.js': "require('node:test').test('bytes', () => require('../src/sizes.js').parseSize('1'));\n",
};
const HELPER = 'exports.parseUnit = (text, units) => parseFloat(text) * (units[text.at(-1)] ?? 1);';
const TEST = [
  "const { parseSize } = require('../src/sizes.js');",
  "require('node:test').test('kilobytes', () => require('node:assert').equal(parseSize('2k'), 2048));",
].join('\n');
const USE = "require('./units.js').parseUnit(text, { k: 1024 })";
const STEPS = [
  { id: 'helper', title: 'Add parseUnit()', script: `echo "${HELPER}" > src/units.js` },
  {
    id: 'sizes',
    title: 'Use it for sizes, with a test',
    after: ['helper'],
    script: `sed -i "s#Number.parseInt(text, 10)#${USE}#" src/sizes.js; echo "${TEST}" > test/units.test.js`,
  },
];

describe('the screenshots', () => {
  const gui = useGui();
  const save = (page, name) => page.screenshot({ path: join(root, 'docs', name) });

  test('a plan under review', async () => {
    const findings = [{ path: 'src/units.js', line: 1, text: 'An unknown unit is read as 1, with no error.' }];
    gui.host.model.when(reviewing('parseUnit'), opinion({ met: ['src/units.js', 'src/sizes.js'], findings }));
    const steps = STEPS.map(({ script, ...step }) => ({ ...step, text: `input:18000 ${bash(script)} say:Done.` }));
    const title = 'Read sizes with their units';
    const cwd = makeRepository(FILES);
    await gui.host.rpc('dsh.tasks.plan', { title, cwd, steps, check: 'node --test', review: true });
    const page = await gui.logIn({ viewport: { width: 1280, height: 960 } });
    const view = await openTasks(page);
    await view.getByRole('button', { name: title, exact: true }).click();
    await until(async () => (await view.locator('.diff .added').count()) === 4);
    await view.locator('.decision .primary').waitFor();
    await view.evaluate((element) => element.scrollTo(0, element.querySelector('header').offsetHeight + 84));
    await save(page, 'panel.png');
  });

  test('the Connect buttons', async () => {
    writeFiles(gui.userHome, { '.claude.json': '{}', '.codex/config.toml': '' });
    const page = await gui.logIn({ viewport: { width: 1280, height: 720 } });
    const view = await openPluginEntry(page);
    await view.getByRole('button', { name: 'Connect Claude Code' }).click();
    await view.getByRole('group', { name: 'A first task' }).waitFor();
    await page.mouse.move(0, 0);
    await save(page, 'connect.png');
  });
});
