// What the Tasks page asks for when a change is reviewed, against the git commands that answer the same questions.

import assert from 'node:assert/strict';
import { bash } from '../../__test__/support/host.mjs';
import { shell, sideBySide, timed } from './measure.mjs';
import { largeRepository } from './repositories.mjs';
import { atMostTimes } from './rows.mjs';

export async function pageReview(host) {
  const rows = [];
  for (const [all, changed] of [
    [200, 5],
    [20_000, 2000],
  ]) {
    const cwd = largeRepository(all);
    const edit = `git ls-files | head -n ${changed} | xargs sed -i 50s/line/edit/; sleep 1`;
    const { taskId, checkout } = await host.ask(bash(edit), { cwd, isolate: true });
    await shell(checkout.path, 'git status');
    const { files, before, after } = await host.page('outline', { taskId });
    assert.equal(files.length, changed);
    const [{ path }] = files;
    const size = `${changed.toLocaleString('en')} of ${all.toLocaleString('en')} files`;
    for (const [work, against, command, want, params] of [
      ['The index of a change', 'git diff --stat', 'git diff --stat', 'outline', {}],
      ['One file of a change', 'git diff', `git diff -- ${path}`, 'file', { before, after, path }],
      [
        'The buttons for a change',
        'git apply --check',
        `git diff | git -C '${cwd}' apply --check`,
        'buttons',
        { choices: {} },
      ],
    ]) {
      const ours = () => timed(() => host.page(want, { taskId, ...params }));
      const pair = await sideBySide(5, ours, () => timed(() => shell(checkout.path, command)));
      rows.push(atMostTimes(2, `${work} to ${size}, against \`${against}\``, pair, 'ms'));
    }
  }
  return rows;
}
