// The soak test at length, on Linux: node scripts/checks/soak.mjs [minutes] [seed]

import { soak } from '../../__test__/support/soak/run.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';

const [minutes = 30, seed = 1] = process.argv.slice(2).map(Number);
installHost();
installSystemPrograms({ bwrap: 'bubblewrap' });
stage('debug');

const onStage = (tasks, footprint) => console.error(`${tasks} tasks`, footprint ?? '');
console.log(
  `${minutes} minutes, seed ${seed}, every check held:`,
  await soak({ seconds: minutes * 60, seed, onStage }),
);
