// The runs that a verdict costs, and the time to read a large report.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { write } from '../../__test__/support/host.mjs';
import { OUTCOMES, projectWithAHiddenBug } from '../../__test__/support/outcomes.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';
import { sideBySide, timed } from './measure.mjs';
import { atMostMore, atMostTimes } from './rows.mjs';

async function runsOf(host, script, { isRed, noProof }) {
  const [cwd, log] = [projectWithAHiddenBug({ isRed }), join(host.dir(), 'runs')];
  // Only outside the sandbox can a check write to a file that outlasts it.
  const params = { check: `echo >> '${log}' && node --test`, permissionPreset: 'danger-full-access', checkRounds: 0 };
  await host.ask(script, { cwd, isolate: true, allowOldFailures: isRed, noProof, ...params });
  return readFileSync(log, 'utf8').length;
}

export async function runsOfAVerdict(host) {
  const rows = [];
  for (const isRed of [false, true]) {
    for (const [name, script] of Object.entries(OUTCOMES)) {
      const pair = [await runsOf(host, script, { isRed }), await runsOf(host, script, { isRed, noProof: true })];
      rows.push(
        atMostMore(2, `Checking ${name} on a ${isRed ? 'red' : 'green'} suite, against \`noProof\``, pair, 'runs'),
      );
    }
  }
  return rows;
}

export async function largeReport(host) {
  const timeFor = async (count) => {
    const totals = `printf '# tests ${count}\\n# cancelled 0\\n'`;
    const check = `seq -f 'ok 1 - the test with the number %.0f' ${count}; ${totals}`;
    const { taskId, check: found } = await host.ask(write('new'), { cwd: makeRepository(), isolate: true, check });
    if (found.tests?.passed !== count) throw new Error(`the report of ${count} tests was not read`);
    return () => timed(() => host.rpc('dsh.tasks.check', { taskId }));
  };
  const pair = await sideBySide(5, await timeFor(100_000), await timeFor(25_000), { warmUp: 1 });
  return [atMostTimes(4, 'A check that reports 100,000 tests, against one of 25,000', pair, 'ms')];
}
