// Runs Node with these arguments in a hidden console. Wine gives a program none when it has no terminal,
// and PowerShell then exits with 0 without running anything.

import { spawn } from 'node:child_process';

const child = spawn(process.execPath, process.argv.slice(2), { windowsHide: true });
child.stdout.pipe(process.stdout);
child.stderr.pipe(process.stderr);
child.on('close', (code) => process.exit(code ?? 1));
