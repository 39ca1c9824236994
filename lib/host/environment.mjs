// What kind of host this is.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { missingEssentials } from './features.mjs';
import { isBackground } from './process.mjs';

/** @import { Context } from './calling.mjs' */

/** @param {Context} ctx */
export function describeHost(ctx) {
  const profile = ctx.get('profileContext');
  const manifest = profile?.installAnchor
    ? JSON.parse(readFileSync(profile.installAnchor, 'utf8'))
    : createRequire(process.argv[1])('@deepseek-ai/dsh/package.json');
  return {
    dshHome: profile?.home ?? (process.env.DSH_HOME?.trim() || join(homedir(), '.dsh')),
    envToken: process.env.DSH_RPC_TOKEN,
    profile: profile?.name,
    hostVersion: manifest.version,
    node: process.version,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    processStartedAt: Math.floor(performance.timeOrigin),
    uptimeMs: Math.floor(performance.now()),
    isBackground,
    missingCalls: missingEssentials(ctx),
    runtime: {
      executable: process.execPath,
      script: 'pkg' in process ? [] : [...process.execArgv, process.argv[1]],
      isElectron: Boolean(process.versions.electron),
    },
  };
}
