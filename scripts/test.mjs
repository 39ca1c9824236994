// Runs every check. With arguments, runs only the real-host test files whose paths hold one of them.

import { once } from 'node:events';
import { compileDebugBuild, LINTING, stage } from './build/stage.mjs';
import {
  installHost,
  installPowerShell,
  installPythonTools,
  installSystemPrograms,
  lintWorkflows,
  missingBrowser,
  run,
} from './build/tools.mjs';
import { runJobs } from './test/pool.mjs';
import { testJobs } from './test/test-files.mjs';

/** One commit gets one result. A plain `cargo test` draws new cases each time. */
const { PROPTEST_RNG_SEED = '1' } = process.env;

const words = process.argv.slice(2);
const isWholeSuite = words.length === 0;
const buildEnv = isWholeSuite ? LINTING : {};
const jobs = testJobs(words);

// The installs wait for the network and the build for the processor, so they run side by side.
const compiled = once(compileDebugBuild(buildEnv), 'close');
installHost();
installSystemPrograms({ bwrap: 'bubblewrap', make: 'make', strace: 'strace', curl: 'curl', ...missingBrowser() });
if (isWholeSuite) {
  installPowerShell();
  installPythonTools();
  run('biome', ['ci', '--error-on-warnings']);
  run('tsc', []);
  lintWorkflows();
  run('cargo', ['fmt', '--check']);
}
const [exitCode] = await compiled;
if (exitCode !== 0) process.exit(1);
stage('debug', buildEnv);

if (isWholeSuite) {
  const command = ['cargo', 'test', '--locked', '--lib', '--quiet'];
  jobs.unshift({ name: 'unit tests', command, env: { ...buildEnv, PROPTEST_RNG_SEED } });
}
process.exitCode = (await runJobs(jobs)) ? 0 : 1;
