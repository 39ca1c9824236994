// Runs every check. With arguments, runs only the real-host test files whose names hold one of them.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { stage } from './build/stage.mjs';
import { installHost, installSystemPrograms, root, run } from './build/tools.mjs';

const only = process.argv.slice(2);
const shown = { stdio: ['ignore', 'inherit', 'inherit'] };

installHost();
installSystemPrograms({ bwrap: 'bubblewrap', chromium: 'chromium' });
if (only.length === 0) {
  run('biome', ['ci', '--error-on-warnings']);
  run('tsc', []);
  run('cargo', ['fmt', '--check']);
  run('cargo', ['clippy', '--locked', '--all-targets', '--', '--deny', 'warnings']);
}
// This compiles the unit tests beside the addon, which is quicker than one after the other.
stage('debug');
if (only.length === 0) run('cargo', ['test', '--locked', '--lib'], shown);

const wanted = (name) => name.endsWith('.test.mjs') && (only.length === 0 || only.some((part) => name.includes(part)));
const files = readdirSync(join(root, '__test__')).filter(wanted);
if (files.length === 0) throw new Error(`no test file's name holds ${only.join(' or ')}`);
const options = ['--test', '--test-reporter=spec', '--test-concurrency=2', '--test-timeout=600000'];
run(process.execPath, [...options, ...files.map((name) => join('__test__', name))], shown);
