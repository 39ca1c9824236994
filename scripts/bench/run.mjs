// Measures each target of docs/performance.md. With arguments, only the benchmarks that they name.

import { cpus } from 'node:os';
import { TestHost } from '../../__test__/support/host.mjs';
import { withProbe } from '../../__test__/support/probe.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';
import * as checkout from './checkout.mjs';
import * as inBareNode from './in-bare-node.mjs';
import * as inHost from './in-host.mjs';
import * as longQueue from './long-queue.mjs';

if (process.platform !== 'linux') throw new Error('the benchmark reads /proc, so it runs on Linux only');
installHost();
installSystemPrograms({ wrk: 'wrk' });
stage('release');

// Node reads these at each start, which would add the same long time to both sides of a ratio.
for (const name of ['NODE_EXTRA_CA_CERTS', 'NODE_OPTIONS', 'NODE_USE_SYSTEM_CA']) delete process.env[name];

const only = process.argv.slice(2);
const chosen = (group) => Object.entries(group).filter(([name]) => only.length === 0 || only.includes(name));
const show = (rows) => {
  for (const row of rows) console.log(`| ${row.join(' | ')} |`);
};

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}\n`);
show([['Work', 'Ours', 'Against', 'Result', 'Target', 'Met'], Array(6).fill('---')]);
// A host of its own for each, so that none inherits another's sessions and heap.
for (const [, benchmark] of chosen({ ...inHost, ...longQueue, ...checkout })) {
  const host = new TestHost(withProbe('release'));
  try {
    show(await benchmark(await host.open()));
  } finally {
    await host.dispose();
  }
}
for (const [, benchmark] of chosen(inBareNode)) show(await benchmark());
