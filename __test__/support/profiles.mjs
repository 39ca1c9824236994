// `dsh plugin add` takes a second, so each set of plugins is installed once and its home is copied.

import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { installedHomesDir } from '../../scripts/build/stage.mjs';
import { hostExecutable } from '../../scripts/build/tools.mjs';

/** Fills `home` as `install(home)` would. `key` is everything that the result depends on. */
export async function copyInstalledHome(key, home, install) {
  const digest = createHash('sha256').update(JSON.stringify([hostExecutable(), key]));
  const template = join(installedHomesDir, digest.digest('hex').slice(0, 16));
  if (!existsSync(template)) {
    mkdirSync(installedHomesDir, { recursive: true });
    const draft = mkdtempSync(`${template}-`);
    await install(draft);
    try {
      renameSync(draft, template);
    } catch (error) {
      // Another test file may have installed the same plugins meanwhile.
      if (!existsSync(template)) throw error;
      rmSync(draft, { recursive: true });
    }
  }
  cpSync(template, home, { recursive: true });
}
