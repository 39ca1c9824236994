// The runs that a verdict costs, and the time to read a large report.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { write } from '../../__test__/support/host.mjs';
import { OUTCOMES, projectWithAHiddenBug } from '../../__test__/support/outcomes.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';
import { sideBySide, timed } from './measure.mjs';
import { atMostMore, atMostTimes } from './rows.mjs';

/** No file outlasts a run in its sandbox, so each run reports to a server. */
async function runsOf(host, script, { isRed, noProof }) {
  let runs = 0;
  const server = createServer((_, response) => response.end(String(++runs))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const check = `echo $(curl -s --noproxy 127.0.0.1 http://127.0.0.1:${server.address().port}) && node --test`;
  const params = { check, checkRounds: 0, allowOldFailures: isRed, noProof };
  await host.ask(script, { cwd: projectWithAHiddenBug({ isRed }), isolate: true, ...params });
  server.close();
  return runs;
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
