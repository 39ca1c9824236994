// What kind of host this is.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isBackground } from './process.mjs';

/** @import { Context } from './context.mjs' */

const CONTROLLER_CALLS = 'create prompt cancel updateQueue page list projections resolveAgent modelCatalog';
const NEEDED_CALLS = [
  ...CONTROLLER_CALLS.split(' ').map((call) => ['sessionController', call]),
  ['agents', 'get'],
  ['sessions', 'flush'],
  ['sessionQuery', 'observeSession'],
];

/**
 * Throws unless the host has every call that the bridge cannot work without.
 * @param {Context} ctx
 */
export function checkHost(ctx) {
  const missing = NEEDED_CALLS.filter(([service, call]) => typeof ctx.get(service)?.[call] !== 'function');
  if (missing.length > 0) {
    const names = missing.map((pair) => pair.join('.')).join(', ');
    throw new Error(`dsh-rpc-agent cannot start: this DSH lacks ${names}. Use a DSH version in its engines.dsh.`);
  }
}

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
    runtime: {
      executable: process.execPath,
      script: 'pkg' in process ? [] : [...process.execArgv, process.argv[1]],
      isElectron: Boolean(process.versions.electron),
    },
  };
}
