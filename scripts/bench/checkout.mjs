// Private copies of a large repository, and the commands that must not slow down as sessions pile up.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { range } from '../../__test__/support/helpers.mjs';
import { bash, write } from '../../__test__/support/host.mjs';
import { git, makeRepository } from '../../__test__/support/repositories.mjs';
import { throughEachDoor } from './doors.mjs';
import { median, megabytes, sideBySide, succeeds, timed, timeIsolatedStart } from './measure.mjs';
import { largeRepository } from './repositories.mjs';
import { atMostTimes } from './rows.mjs';

export function privateCheckout(host) {
  const cwd = largeRepository();
  async function worktree() {
    const path = join(host.dir(), 'worktree');
    const ms = await timed(() => git(cwd, ['worktree', 'add', '--detach', path]));
    git(cwd, ['worktree', 'remove', path]);
    return ms;
  }
  return throughEachDoor(host, async (door) => {
    const ours = () => timeIsolatedStart(host, (prompt) => door.start(cwd, prompt));
    const work = `Starting an isolated task in 20,000 files (${door.name}), against \`git worktree add\``;
    return atMostTimes(1.2, work, await sideBySide(3, ours, worktree, { warmUp: 1 }), 'ms');
  });
}

export async function tenCopies(host) {
  const cwd = largeRepository();
  for (const _ of range(10)) await host.ask(write('new'), { cwd, isolate: true });
  const pair = [megabytes(join(host.state, 'checkouts')), megabytes('--exclude=.git', cwd)];
  return [atMostTimes(11, 'The disk of ten copies of 20,000 files, against one working tree', pair, 'MB')];
}

export async function largeDiff(host) {
  const cwd = largeRepository();
  const edit = "find d* -name '*[02468].txt' | xargs sed -i 1s/line/LINE/";
  const { taskId } = await host.ask(bash(edit), { cwd, isolate: true });
  execFileSync('sh', ['-c', edit], { cwd });
  const ours = () => timed(() => succeeds(host.cli(['tasks', 'diff', '--stat', taskId])));
  const pair = await sideBySide(3, ours, () => timed(() => git(cwd, ['diff', '--stat'])), { warmUp: 1 });
  return [atMostTimes(2, '`tasks diff --stat` of 10,000 changed files, against `git diff --stat`', pair, 'ms')];
}

export async function manySessions(host) {
  const cwd = makeRepository();
  async function measure() {
    const samples = { 'ask --isolate': [], wait: [], 'tasks apply': [], 'ask -c': [] };
    const time = async (name, ...args) =>
      samples[name].push(await timed(() => succeeds(host.cli([...name.split(' '), ...args], { cwd }))));
    for (const _ of range(7)) {
      await time('ask --isolate', write(crypto.randomUUID()));
      const id = (await host.rpc('dsh.tasks.list', { limit: 1 })).items[0].taskId.slice(4, 12);
      await time('wait', id);
      await time('tasks apply', id);
      await time('ask -c', 'say:more');
    }
    return Object.entries(samples).map(([name, times]) => [name, median(times)]);
  }
  async function addSessions(count) {
    for (const _ of range(count / 10)) await Promise.all(range(10).map(() => host.session()));
    // Stored sessions are not loaded ones.
    await host.restart();
    await host.ask('say:warm');
  }
  await addSessions(100);
  const few = await measure();
  await addSessions(900);
  return (await measure()).map(([name, ms], at) =>
    atMostTimes(1.5, `\`dsh-rpc ${name}\` at 1,000 stored sessions, against 100`, [ms, few[at][1]], 'ms'),
  );
}
