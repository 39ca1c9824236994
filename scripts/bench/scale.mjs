// Inputs that are large in one way: a file, a merge, a build, a suite, or a request that has to be refused.

import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { failure, range } from '../../__test__/support/helpers.mjs';
import { bash, write } from '../../__test__/support/host.mjs';
import { git, makeRepository } from '../../__test__/support/repositories.mjs';
import { throughEachDoor } from './doors.mjs';
import { median, megabytes, shell, sideBySide, timed } from './measure.mjs';
import { atMostMore, atMostPercent, atMostTimes } from './rows.mjs';

export async function largeFile(host) {
  const cwd = makeRepository();
  await shell(cwd, 'head -c 1G /dev/urandom > data.bin; sync; sleep 2');
  const copies = [];
  for (const _ of range(3)) {
    const into = host.dir();
    copies.push(await timed(() => shell(cwd, `cp -a . '${into}'`)));
    rmSync(into, { recursive: true });
  }
  const disk = () => megabytes(join(host.state, 'checkouts'));
  const tasks = [];
  const run = () => timed(async () => tasks.push(await host.ask(write('new'), { cwd, isolate: true })));
  const [first, afterOne] = [await run(), disk()];
  const [second, afterTwo] = [await run(), disk()];
  await host.rpc('dsh.tasks.discard', { taskIds: tasks.map(({ taskId }) => taskId) });
  rmSync(cwd, { recursive: true });
  return [
    atMostTimes(5, 'A whole task beside an untracked file of 1 GB, against `cp -a`', [first, median(copies)], 'ms'),
    atMostTimes(2, 'A further task there, against `cp -a`', [second, median(copies)], 'ms'),
    atMostTimes(1.05, 'The disk that it adds, against that file', [afterTwo - afterOne, 1024], 'MB'),
    atMostPercent(2, 'The disk after both are discarded, against before', [disk(), afterTwo], 'MB'),
  ];
}

export function largeMerge(host) {
  const lines = (n) => range(40).map((line) => `line ${line} of file ${n}\n`);
  const files = Object.fromEntries(range(2000).map((n) => [`d${n % 40}/f${n}`, lines(n).join('')]));
  const [theirs, ours] = ['sed -i 1s/line/THEIRS/ d*/f*', 'sed -i 40s/line/OURS/ d*/f*'];
  async function merge() {
    const cwd = makeRepository(files);
    const commit = 'git -c user.name=bench -c user.email=bench@example.com commit -qam edit';
    await shell(
      cwd,
      `git switch -qc other; ${theirs}; ${commit}; git switch -q -; ${ours}; ${commit}; sleep 1; git status`,
    );
    return timed(() => git(cwd, ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', 'merge', 'other']));
  }
  return throughEachDoor(host, async (door) => {
    async function apply() {
      const cwd = makeRepository(files);
      const { taskId } = await host.ask(bash(theirs), { cwd, isolate: true });
      await shell(cwd, `${ours}; sleep 1`);
      return timed(() => door.apply([taskId]));
    }
    const work = `Applying 2,000 files that both sides changed (${door.name}), against \`git merge\``;
    return atMostTimes(2, work, await sideBySide(1, apply, merge), 'ms');
  });
}

export async function warmGoBuild(host) {
  const source = 'package main\n\nimport "net/http"\n\nfunc main() { _ = http.StatusText(0) }\n';
  const tests = 'package main\n\nimport "testing"\n\nfunc TestIt(t *testing.T) { main() }\n';
  const cwd = makeRepository({ 'go.mod': 'module bench\n\ngo 1.18\n', 'main.go': source, 'main_test.go': tests });
  const check = 'go test ./...';
  let edits = 0;
  const edit = () => `sed -i 's/StatusText(.*)/StatusText(${++edits})/' main.go`;
  async function ours() {
    const { taskId } = await host.ask(bash(edit()), { cwd, isolate: true });
    return timed(async () =>
      assert.ok((await host.rpc('dsh.tasks.check', { taskId, command: check })).check.exitCode === 0),
    );
  }
  async function own() {
    await shell(cwd, edit());
    return timed(() => shell(cwd, check));
  }
  const pair = await sideBySide(3, ours, own, { warmUp: 1 });
  return [atMostTimes(1.5, "The check of a further task in a Go module, against the user's own warm run", pair, 'ms')];
}

export async function slowSuite(host) {
  const [cwd, gate, suiteMs] = [makeRepository(), host.model.gate(), 20_000];
  const asked = host.ask(`${gate} ${write('new')}`, { cwd, isolate: true, check: 'sleep 20', noProof: true });
  const waited = await timed(() => gate.reached);
  gate.open();
  const { taskId } = await asked;
  const applying = await timed(() => host.rpc('dsh.tasks.apply', { taskId }));
  assert.ok(existsSync(join(cwd, 'new')));
  return [
    atMostPercent(25, "The agent's wait for the first run, against a suite of 20 s", [waited, suiteMs], 'ms'),
    atMostPercent(5, 'An apply on unchanged files, against that suite', [applying, suiteMs], 'ms'),
  ];
}

export async function quickRefusals(host) {
  const { taskId } = await host.ask(bash('head -c 100M /dev/urandom > big'), { cwd: makeRepository(), isolate: true });
  const refusal = (call, words) => timed(async () => assert.match((await failure(call())).message, words));
  const listing = await timed(() => host.rpc('dsh.tasks.diff', { taskId, stat: true }));
  const patch = await refusal(() => host.rpc('dsh.tasks.diff', { taskId }), /larger than 64 MiB/);
  const text = 'x'.repeat(100 << 20);
  const encoding = await timed(() => Buffer.from(JSON.stringify({ text })));
  const body = await refusal(() => host.ask(text), /maxBodyBytes/);
  return [
    atMostMore(1000, 'Refusing a patch of 100 MB, against listing its files', [patch, listing], 'ms'),
    atMostMore(1000, 'Refusing a request of 100 MB, against encoding it', [body, encoding], 'ms'),
  ];
}
