// Folders laid out as the desktop apps for Windows are, whose launchers lead to the real host.
// Node stands in for Electron, a folder for app.asar, and shell scripts for the .exe and .cmd files.

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hostExecutable, root } from '../../scripts/build/tools.mjs';

const PNPM = join(root, 'node_modules', 'pnpm', 'bin', 'pnpm.cjs');
const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;
const shell = (...lines) => ['#!/bin/sh', ...lines, ''].join('\n');

export function writeFiles(dir, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text, { mode: 0o755 });
  }
}

const ELECTRON = shell(
  '[ "$ELECTRON_RUN_AS_NODE" = 1 ] || { echo "The window of the app would open." >&2; exit 70; }',
  `exec ${quote(process.execPath)} "$@"`,
);

// The host from npm is a script, so each app also lends it a `node`.
const nodeOf = (executable) => shell(`exec ${quote(executable)} "$@"`);

/** The official app. Gives the path of its executable. */
export function layOutHarness(dir) {
  const executable = join(dir, 'DeepSeek Harness.exe');
  writeFiles(dir, {
    'DeepSeek Harness.exe': ELECTRON,
    'resources/runtime/bin/node': nodeOf(executable),
    'resources/runtime/bin/pnpm': shell(`exec ${quote(executable)} ${quote(PNPM)} "$@"`),
    'resources/runtime/cli/bin/dsh.cmd': shell(
      `export ELECTRON_RUN_AS_NODE=1 PATH=${quote(join(dir, 'resources/runtime/bin'))}`,
      // The standalone host refuses the name `desktop`, so a test links that profile to `web`.
      'if [ "$1" = plugin ]; then',
      '  [ "$2 $3" = "--profile desktop" ] || exit 64',
      '  shift 3; set -- plugin --profile web "$@"',
      'fi',
      `exec ${quote(hostExecutable())} "$@"`,
    ),
  });
  return executable;
}

export const DESKTOP_MODULES = 'resources/app.asar/node_modules';

/** DSH Desktop, of which only old builds have a command. Gives the path of its executable. */
export function layOutDesktop(dir, { version, hasCommand }) {
  const executable = join(dir, 'DSH Desktop.exe');
  writeFiles(dir, {
    'DSH Desktop.exe': ELECTRON,
    [`${DESKTOP_MODULES}/@deepseek-ai/dsh/package.json`]: JSON.stringify({ version }),
  });
  if (!hasCommand) return executable;
  writeFiles(dir, {
    'resources/harness-node-entry.mjs': `
      if (!process.execArgv.includes('--expose-internals')) throw new Error('The harness needs --expose-internals.');
      process.argv.splice(1, 1);
      await import(process.argv[1]);`,
    'resources/bin/node': nodeOf(executable),
    'resources/bin/pnpm': shell(`exec ${quote(executable)} "$DSH_DESKTOP_PNPM_RUNNER" "$@"`),
    [`${DESKTOP_MODULES}/@deepseek-ai/dsh/lib/bin.js`]: `
      const options = { stdio: 'inherit', env: { ...process.env, PATH: ${JSON.stringify(join(dir, 'resources/bin'))} } };
      const host = ${JSON.stringify(hostExecutable())};
      process.exit(require('node:child_process').spawnSync(host, process.argv.slice(2), options).status);`,
    [`${DESKTOP_MODULES}/dsh-desktop-market-installer/pnpm-runner.mjs`]:
      'await import(process.env.DSH_DESKTOP_PNPM_ENTRY);',
    [`${DESKTOP_MODULES}/pnpm/bin/pnpm.cjs`]: `require(${JSON.stringify(PNPM)});`,
  });
  return executable;
}
