// What a check adds to its command, and how soon a copy with large installs is ready.

import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { range } from '../../__test__/support/helpers.mjs';
import { write } from '../../__test__/support/host.mjs';
import { makeRepository, writeFiles } from '../../__test__/support/repositories.mjs';
import { throughEachDoor } from './doors.mjs';
import { shell, sideBySide, timed, timeIsolatedStart } from './measure.mjs';
import { largeRepository } from './repositories.mjs';
import { atMostMore, atMostTimes } from './rows.mjs';

/** 10 KB that compress about as well as code does. */
const text = () => randomBytes(1250).toString('hex').repeat(4);

export async function checkOverhead(host) {
  const rows = [];
  for (const [count, hasInstalls, limit] of [
    [1000, false, 200],
    [20_000, false, 1000],
    [20_000, true, 1000],
  ]) {
    const cwd = largeRepository(count, { '.gitignore': 'node_modules', 'package.json': '{}' });
    const installs = range(hasInstalls ? 20_000 : 0).map((n) => [
      `node_modules/p${n % 100}/lib${n % 7}/${n}.js`,
      text(),
    ]);
    writeFiles(cwd, Object.fromEntries(installs));
    const check = 'sleep 0.5';
    const { taskId } = await host.ask(write('new'), { cwd, isolate: true, check });
    const what = `${count.toLocaleString('en')} files${hasInstalls ? ' and 200 MB of `node_modules`' : ''}`;
    const measure = async (door) => {
      const [ours, bare] = [() => door.check(taskId), () => shell(cwd, check)].map((work) => () => timed(work));
      const pair = await sideBySide(3, ours, bare, { warmUp: 1 });
      return atMostMore(limit, `A check of ${what} (${door.name}), against the bare command`, pair, 'ms');
    };
    rows.push(...(await throughEachDoor(host, measure)));
  }
  return rows;
}

export async function largeInstalls(host) {
  const [cwd, packages] = [makeRepository({ '.gitignore': 'node_modules', 'package.json': '{}' }), host.dir()];
  for (const name of range(100).map((n) => `package-${n}`)) {
    const files = Object.fromEntries(range(200).map((n) => [`package/lib${n % 10}/${n}.js`, text()]));
    writeFiles(packages, { ...files, 'package/package.json': JSON.stringify({ name, version: '1.0.0' }) });
    await shell(packages, `tar czf ${name}.tgz package`);
  }
  const npm = `--offline --no-audit --no-fund --cache '${host.dir()}'`;
  await shell(cwd, `npm install ${npm} '${packages}'/*.tgz`);
  const start = async (prompt) => (await host.ask(prompt, { cwd, isolate: true, wait: false })).taskId;
  const ours = () => timeIsolatedStart(host, start);
  function install() {
    rmSync(join(cwd, 'node_modules'), { recursive: true });
    return timed(() => shell(cwd, `npm ci ${npm}`));
  }
  const pair = await sideBySide(2, ours, install);
  return [
    atMostTimes(1, 'Starting an isolated task with 200 MB of `node_modules`, against a warm `npm ci`', pair, 'ms'),
  ];
}

export async function sharedFirstCheck(host) {
  const [cwd, check] = [makeRepository(), 'sleep 0.2; date +%s%N; test -e new'];
  const tasks = await Promise.all(range(20).map(() => host.ask(write('new'), { cwd, isolate: true, check })));
  const runs = new Set(tasks.map(({ check }) => check.outputBefore)).size;
  return [atMostTimes(1, 'The first check of twenty tasks from one snapshot, against one task', [runs, 1], 'runs')];
}
