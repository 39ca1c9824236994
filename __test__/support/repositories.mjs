// Git repositories for tests. The sandbox hides the temporary directory from commands, so they lie elsewhere.

import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { hostDir } from '../../scripts/build/tools.mjs';

const SETTINGS = '[user]\n\tname = test\n\temail = test@example.invalid\n[commit]\n\tgpgsign = false\n';

const made = [];
process.on('exit', () => {
  for (const dir of made) rmSync(dir, { recursive: true, force: true });
});

export const git = (cwd, args, input) => execFileSync('git', args, { cwd, input, encoding: 'utf8', stdio: 'pipe' });

export function writeFiles(dir, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), contents);
  }
}

/** A repository with `files` committed. It is removed when the process exits. */
export function makeRepository(files = { 'README.md': 'hello\n' }) {
  const dir = realpathSync(mkdtempSync(join(hostDir, '仓库 ')));
  made.push(dir);
  writeFiles(dir, files);
  git(dir, ['init', '--quiet']);
  appendFileSync(join(dir, '.git', 'config'), SETTINGS);
  git(dir, ['add', '--all']);
  git(dir, ['-c', 'maintenance.auto=false', 'commit', '--quiet', '--message', 'Begin']);
  return dir;
}

/** The text of every file outside `.git`, by its path. */
export function readFiles(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const names = files.map(({ parentPath, name }) => relative(dir, join(parentPath, name)));
  return Object.fromEntries(
    names.filter((name) => !name.startsWith('.git/')).map((name) => [name, readFileSync(join(dir, name), 'utf8')]),
  );
}
