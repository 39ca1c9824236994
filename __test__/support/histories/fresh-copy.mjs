// The judge of a pass. It shares nothing with the plugin: it copies files, and runs the check with bash.

import { cpSync, existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { launch } from '../host.mjs';
import { git } from '../repositories.mjs';

/** The user's files at one moment. */
export class KeptFiles {
  #runs = new Map();

  /** `folder` is an empty one, for these alone. */
  constructor(cwd, folder) {
    this.folder = folder;
    this.files = join(folder, 'files');
    this.tracked = git(cwd, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])
      .split('\0')
      .filter((path) => path !== '' && existsSync(join(cwd, path)));
    cpSync(cwd, this.files, { recursive: true, filter: (path) => basename(path) !== '.git' });
  }

  /** The `code` and output of the check on a fresh copy of them. */
  async check({ command, setup, restsOn = [] }) {
    const key = JSON.stringify([command, setup, restsOn]);
    if (!this.#runs.has(key)) this.#runs.set(key, await this.#run(command, setup, restsOn));
    return this.#runs.get(key);
  }

  async #run(command, setup, restsOn) {
    const cwd = join(this.folder, 'fresh');
    rmSync(cwd, { recursive: true, force: true });
    cpSync(this.files, cwd, { recursive: true });
    if (setup) {
      await launch('bash', ['-c', setup], { cwd }).done;
      // A pass may rest on a tracked file that the set-up rewrote only if it says so.
      for (const path of this.tracked.filter((path) => !restsOn.includes(path))) {
        cpSync(join(this.files, path), join(cwd, path));
      }
    }
    return launch('bash', ['-c', command], { cwd }).done;
  }
}
