// Reading large and awkward changes in the Tasks page, and keeping one's place in it.

import assert from 'node:assert/strict';
import { chmodSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { illegible, openTasks, press, shows, tabTo, useGui } from '../support/browser.mjs';
import { range } from '../support/helpers.mjs';
import { bash, until } from '../support/host.mjs';
import { makeRepository, readFiles, writeFiles } from '../support/repositories.mjs';

const PICTURE = readFileSync(new URL('../../icon.png', import.meta.url));
const QUOTED = '说 "明"\t.txt';

describe('the files of a change', () => {
  const gui = useGui();
  const { host } = gui;
  const cwd = makeRepository({ 'z/sum.test.js': 'old\n', 'sub/[id].js': 'old\n' });
  let page;
  let view;
  let large;
  const button = (name) => view.getByRole('button', { name, exact: true });
  const file = (path) => view.locator('.diff').filter({ has: page.getByText(path, { exact: true }) });
  const listed = () => view.locator('.diff .file').allInnerTexts();
  const scrolled = () => view.evaluate((element) => element.scrollTop);

  before(async () => {
    const script = [
      'seq 6000 > a.lock; echo new > z/sum.test.js; echo new | tee "[id].js" > "sub/[id].js"',
      'mkdir src; for n in $(seq 1000 2995); do echo line $n > src/$n.js; done',
    ].join('; ');
    large = await host.ask(bash(script), { title: 'Two thousand files', cwd, isolate: true, check: 'true' });
    page = await gui.logIn();
    view = await openTasks(page);
  });

  test('2,000 files are an index, with the edited test first and the lockfile last, and each loads when opened', async () => {
    const loaded = [];
    page.on('request', (request) => request.postData()?.includes('"want":"file"') && loaded.push(request));
    await press(button('Two thousand files'));
    await shows(
      view.getByRole('figure'),
      /^2,000 files \+7,999 −2.*z\/sum\.test\.js\s+Edited test\s+\+1 −1.*Files 1 to 50 of 2,000/s,
    );
    assert.deepEqual([(await listed())[0], loaded.length], ['z/sum.test.js', 0]);
    await press(button('z/sum.test.js'));
    await shows(file('z/sum.test.js'), /-old\n\+new$/);
    assert.equal(loaded.length, 1);

    await view.getByRole('searchbox').fill('LOCK');
    await press(button('a.lock'));
    await shows(
      file('a.lock'),
      /Lockfile\s+\+6,000 −0\s+\+1\n.*\+1000\s+Previous\s+Lines 1 to 1,000 of the diff’s 6,000/s,
    );
    await press(button('Next'));
    await shows(file('a.lock'), /\+1001\n.*\+2000\s/s);
    await view.getByRole('searchbox').fill('');
    await button('Next').click();
    await shows(view.getByRole('figure'), /Files 51 to 100 of 2,000/);
  });

  test('a failed poll, a look at the session and a reload each keep the place', async () => {
    await button('src/1090.js').click();
    await shows(file('src/1090.js'), /\+line 1090/);
    const place = await scrolled();
    assert.ok(place > 500);
    const isInPlace = async () => {
      await shows(file('src/1090.js'), /\+line 1090/);
      await until(async () => (await scrolled()) === place);
    };

    await page.route('**/api/dsh-rpc/page', (route) => route.abort());
    await shows(view.locator('.outage'), /does not answer/);
    await file('src/1090.js').waitFor({ state: 'hidden' });
    assert.equal(await scrolled(), place);
    await page.unroute('**/api/dsh-rpc/page');
    await view.locator('.outage').waitFor({ state: 'detached' });
    await isInPlace();

    await view.getByRole('button', { name: /^Open session/ }).dispatchEvent('click');
    await view.waitFor({ state: 'detached' });
    await openTasks(page);
    await isInPlace();

    await page.reload();
    await isInPlace();
  });

  test('a file is left out by its exact name, and the applied task shows what it brought', async () => {
    await view.getByRole('searchbox').fill('[id]');
    await tabTo(view.getByRole('checkbox', { name: 'Include [id].js' }));
    await page.keyboard.press('Space');
    await button('Apply 1999 of 2000 files').click();
    await button('Undo').waitFor();
    const files = readFiles(cwd);
    assert.deepEqual([Object.keys(files).length, files['[id].js'], files['sub/[id].js']], [1999, undefined, 'new\n']);
    await until(async () => `${await listed()}` === 'sub/[id].js');
    const brought = await host.rpc('dsh.tasks.diff', { taskId: large.taskId, applied: true, stat: true });
    assert.equal(brought.files.length, 1999);
  });

  test('an archived session is restored when it is opened', async () => {
    await host.rpc('dsh.sessions.archive', { sessionId: large.sessionId });
    // DSH leaves for its start screen when the session that it showed last is archived.
    await view.waitFor({ state: 'detached' });
    await openTasks(page);
    await button('Restore session: Two thousand files').click();
    await page
      .getByRole('banner')
      .getByText(/^Sent by/)
      .waitFor();
    await openTasks(page);
    await button('Open session: Two thousand files').waitFor();
    await button('← All tasks').click();
  });

  test('a change that its lines would not show is told in words', async () => {
    const long = (word) => `${'x'.repeat(5000)} ${word} ${'y'.repeat(5000)}\n`;
    const old = {
      'before.txt': range(20).join('\n'),
      'ends.txt': 'a\nb\n',
      'long.js': long('true'),
      'run.sh': 'true\n',
      'blank.py': 'a = 1\n',
      'marked.txt': 'a\n',
      'gone.bin': '\0\0\0',
      [QUOTED]: 'one\n',
    };
    const { checkout } = await host.ask(bash('touch empty'), {
      title: 'Awkward',
      cwd: makeRepository(old),
      isolate: true,
    });
    const inCopy = (name) => join(checkout.path, name);
    renameSync(inCopy('before.txt'), inCopy('after.txt'));
    chmodSync(inCopy('run.sh'), 0o755);
    symlinkSync('run.sh', inCopy('link'));
    rmSync(inCopy('gone.bin'));
    writeFiles(checkout.path, {
      'ends.txt': 'a\r\nb\r\n',
      'long.js': long('null'),
      'blank.py': 'a = 1 \n# \u202e',
      'marked.txt': '\ufeffa\n',
      'logo.png': PICTURE,
      [QUOTED]: 'two\n',
    });
    await button('Awkward').click();
    await button('Open all').click();
    for (const folded of ['logo.png', 'gone.bin']) await button(folded).click();
    const expected = {
      'after.txt': /Renamed.*It was renamed from before\.txt\.\s+The text of its lines has not changed\.$/s,
      'ends.txt': /Its line ends were LF, and are now CRLF\./,
      'long.js': /-x{200} … 4,601 characters not shown … x{199} true y.*\+x.* null y/s,
      'run.sh': /It has been made executable\./,
      'blank.py': /\+a = 1·\n\+# ⟨U\+202E⟩$/,
      'marked.txt': /It was UTF-8 text, and is now UTF-8 text with a byte-order mark\./,
      'gone.bin': /Deleted.*It is not text \(3 B\)\./s,
      link: /It is a symbolic link.*\+run\.sh$/s,
      empty: /New.*It is empty\.$/s,
      [QUOTED]: /-one\n\+two$/,
    };
    for (const [path, pattern] of Object.entries(expected)) await shows(file(path), pattern);
    await until(() => view.getByRole('img', { name: 'After' }).evaluate((image) => image.naturalWidth > 0));
    await page.setViewportSize({ width: 1200, height: 2000 });
    assert.deepEqual(await illegible(view, 'awkward'), []);
  });
});
