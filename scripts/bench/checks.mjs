// What a check adds to its command, and how soon a copy with large installs is ready.

import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { range } from '../../__test__/support/helpers.mjs';
import { launch, write } from '../../__test__/support/host.mjs';
import { makeRepository, writeFiles } from '../../__test__/support/repositories.mjs';
import { sideBySide, succeeds, timed, timeIsolatedStart } from './measure.mjs';
import { atMostMore, atMostTimes } from './rows.mjs';

const shell = (cwd, command) => succeeds(launch('bash', ['-ec', command], { cwd }).done);

export async function checkOverhead(host) {
  const cwd = makeRepository(Object.fromEntries(range(1000).map((n) => [`d${n % 20}/f${n}`, `${n}`])));
  const check = 'sleep 0.5';
  const { taskId } = await host.ask(write('new'), { cwd, isolate: true, check });
  const ours = () => timed(() => host.rpc('dsh.tasks.check', { taskId }));
  const pair = await sideBySide(7, ours, () => timed(() => shell(cwd, check)), { warmUp: 1 });
  return [atMostMore(200, 'A check in a copy of 1,000 files, against the bare command', pair, 'ms')];
}

export async function largeInstalls(host) {
  const [cwd, packages] = [makeRepository({ '.gitignore': 'node_modules', 'package.json': '{}' }), host.dir()];
  // 100 packages of 200 files, each of 10 KB that compress about as well as code does.
  const text = () => randomBytes(1250).toString('hex').repeat(4);
  for (const name of range(100).map((n) => `package-${n}`)) {
    const files = Object.fromEntries(range(200).map((n) => [`package/lib${n % 10}/${n}.js`, text()]));
    writeFiles(packages, { ...files, 'package/package.json': JSON.stringify({ name, version: '1.0.0' }) });
    await shell(packages, `tar czf ${name}.tgz package`);
  }
  const npm = `--offline --no-audit --no-fund --cache '${host.dir()}'`;
  await shell(cwd, `npm install ${npm} '${packages}'/*.tgz`);
  const ours = () => timeIsolatedStart(host, cwd);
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
