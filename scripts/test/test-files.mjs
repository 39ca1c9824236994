// Which real-host test files run, and in what order.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../build/tools.mjs';

/** These start first, longest first, so that no core is left idle at the end. */
const SLOWEST = [
  'hosts/broken-calls',
  'tasks/recovery',
  'clients/desktop-example',
  'tasks/queue',
  'cli/closed',
  'pages/page',
  'pages/page-settings',
  'install/install',
  'install/lifecycle',
  'install/main-job',
  'tasks/passing-faults',
  'hosts/later',
  'policy/widening',
  'policy/not-knowing',
  'policy/defaults',
  'tasks/background',
  'tasks/soak',
  'tasks/unattended',
  'checks/verdicts',
  'checks/unruly',
  'checks/histories',
  'checks/proof',
  'checks/true-passes',
  'plans/plans',
  'plans/doors',
  'plans/together',
  'project/docs',
  'tasks/stress',
  'tasks/neighbours',
  'tasks/ledger',
  'tasks/ask',
  'checks/ecosystems',
  'pages/page-review',
  'pages/page-files',
  'install/instances',
  'pages/panel',
  'pages/connect',
  'pages/trust',
];

function rank(name) {
  const place = SLOWEST.indexOf(name);
  return place === -1 ? SLOWEST.length : place;
}

/** A job for each test file whose name, such as `doors/http`, holds one of `words`; with no words, for all. */
export function testJobs(words) {
  const files = readdirSync(join(root, '__test__'), { recursive: true }).filter((file) => file.endsWith('.test.mjs'));
  const names = files.map((file) => file.replaceAll('\\', '/').replace('.test.mjs', ''));
  const wanted = names.filter((name) => words.length === 0 || words.some((word) => name.includes(word)));
  if (wanted.length === 0) {
    console.error(`No test file's name holds ${words.join(' or ')}. The names are:\n${names.sort().join('\n')}`);
    process.exit(2);
  }
  wanted.sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  return wanted.map((name) => ({
    name,
    command: [process.execPath, '--test-reporter=spec', join('__test__', `${name}.test.mjs`)],
  }));
}
