// The crash test at length: node scripts/checks/crash.mjs [kills] [seed]

import { crashRepeatedly } from '../../__test__/support/crashes.mjs';
import { TestHost } from '../../__test__/support/host.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';

const [kills = 200, seed = 1] = process.argv.slice(2).map(Number);
installHost();
installSystemPrograms({ bwrap: 'bubblewrap' });
stage('debug');

const host = new TestHost();
try {
  await host.open();
  const onKill = (done, fell) => done % 10 === 0 && console.error(done, fell);
  console.log(`${kills} kills, seed ${seed}, every check held:`, await crashRepeatedly(host, { kills, seed, onKill }));
} finally {
  await host.dispose();
}
