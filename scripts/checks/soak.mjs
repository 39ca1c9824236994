// The soak test at length, on Linux: node scripts/checks/soak.mjs [minutes] [seed] [scenario…]

import { soak } from '../../__test__/support/soak/run.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';

const [minutes = 30, seed = 1] = process.argv.slice(2, 4).map(Number);
const only = process.argv.slice(4);
installHost();
installSystemPrograms({ bwrap: 'bubblewrap' });
stage('debug');

const onStage = (tasks, footprint) => console.error(`${tasks} tasks`, footprint ?? '');
console.log(
  `${minutes} minutes, seed ${seed}, every check held:`,
  await soak({ seconds: minutes * 60, seed, only, onStage }),
);
