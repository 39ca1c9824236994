// The random histories at length: node scripts/checks/histories.mjs [count] [first seed]

import { playHistories, Tally } from '../../__test__/support/histories/run.mjs';
import { TestHost } from '../../__test__/support/host.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';

/** A host starts more slowly with each session that it has stored, and every kill needs a start. */
const HISTORIES_PER_HOST = 50;

const [count = 1000, firstSeed = 1] = process.argv.slice(2).map(Number);
installHost();
installSystemPrograms({ bwrap: 'bubblewrap' });
stage('debug');

const tally = new Tally();
while (tally.histories < count) {
  const host = new TestHost();
  const share = Math.min(HISTORIES_PER_HOST, count - tally.histories);
  const printed = tally.failures.length;
  try {
    await host.open();
    await playHistories(host, { count: share, firstSeed: firstSeed + tally.histories, tally });
  } finally {
    await host.dispose();
  }
  for (const failure of tally.failures.slice(printed)) console.log(`${failure}\n`);
  const { histories, applies, passes, falsePasses, kills } = tally;
  console.error(JSON.stringify({ histories, applies, passes, falsePasses, kills }));
}

const { failures, ...figures } = tally;
console.log(`From seed ${firstSeed}:`, figures);
for (const problem of tally.problems().slice(failures.length)) console.log(problem);
process.exitCode = tally.problems().length === 0 ? 0 : 1;
