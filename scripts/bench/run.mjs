// Measures each target of docs/development/performance.md: node scripts/bench/run.mjs [--runs N] [BENCHMARK…]

import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { TestHost } from '../../__test__/support/host.mjs';
import { withProbe } from '../../__test__/support/probe.mjs';
import { stage } from '../build/stage.mjs';
import { installHost, installSystemPrograms } from '../build/tools.mjs';
import * as caller from './caller.mjs';
import * as checkout from './checkout.mjs';
import * as checks from './checks.mjs';
import * as commands from './commands.mjs';
import * as inBareNode from './in-bare-node.mjs';
import * as inHost from './in-host.mjs';
import * as longQueue from './long-queue.mjs';
import * as page from './page.mjs';
import * as plans from './plans.mjs';
import { cells, HEADINGS } from './rows.mjs';
import * as scale from './scale.mjs';
import * as verdicts from './verdicts.mjs';

if (process.platform !== 'linux') throw new Error('the benchmark reads /proc, so it runs on Linux only');
installHost();
installSystemPrograms({ wrk: 'wrk', bwrap: 'bubblewrap', go: 'golang-go' });
stage('release');

// Node reads these at each start, which would add the same long time to both sides of a ratio.
for (const name of ['NODE_EXTRA_CA_CERTS', 'NODE_OPTIONS', 'NODE_USE_SYSTEM_CA']) delete process.env[name];

const options = { runs: { type: 'string', default: '3' } };
const { values, positionals: only } = parseArgs({ options, allowPositionals: true });
const chosen = (group) =>
  Object.keys(group).flatMap((name) => (only.length === 0 || only.includes(name) ? group[name] : []));
const show = (row) => console.log(`| ${row.join(' | ')} |`);

/** A host of its own for each run, so that none inherits another's sessions and heap. */
const onFreshHost = (benchmark) => async () => {
  const host = new TestHost(withProbe('release'));
  try {
    return await benchmark(await host.open());
  } finally {
    await host.dispose();
  }
};

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}\n`);
show(HEADINGS);
show(HEADINGS.map(() => '---'));
const groups = [commands, inHost, longQueue, checkout, checks, scale, verdicts, plans, page, caller];
const onHost = groups.flatMap(chosen).map(onFreshHost);
for (const benchmark of [...onHost, ...chosen(inBareNode)]) {
  const runs = [];
  while (runs.length < Number(values.runs)) runs.push(await benchmark());
  for (const row of runs[0].keys()) show(cells(runs.map((rows) => rows[row])));
}
