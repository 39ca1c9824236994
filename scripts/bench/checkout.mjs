// Making a private copy of a large repository.

import { join } from 'node:path';
import { range } from '../../__test__/support/helpers.mjs';
import { git, makeRepository } from '../../__test__/support/repositories.mjs';
import { sideBySide, timed } from './measure.mjs';
import { atMostTimes } from './rows.mjs';

export async function privateCheckout(host) {
  const cwd = makeRepository(
    Object.fromEntries(range(20_000).map((n) => [`d${n % 400}/f${n}.txt`, `line of file ${n}\n`.repeat(100)])),
  );
  async function ours() {
    const gate = host.model.gate();
    let taskId;
    // It includes making the session and handing the prompt over.
    const ms = await timed(async () => ({ taskId } = await host.ask(`${gate}`, { cwd, isolate: true, wait: false })));
    await host.rpc('dsh.tasks.cancel', { taskId });
    await host.rpc('dsh.tasks.discard', { taskId });
    return ms;
  }
  async function worktree() {
    const path = join(host.dir(), 'worktree');
    const ms = await timed(() => git(cwd, ['worktree', 'add', '--detach', path]));
    git(cwd, ['worktree', 'remove', path]);
    return ms;
  }
  const pair = await sideBySide(3, ours, worktree, { warmUp: 1 });
  return [atMostTimes(1.5, 'Starting an isolated task in 20,000 files, against `git worktree add`', pair, 'ms')];
}
