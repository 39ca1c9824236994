import { join } from 'node:path';
import { stageDir } from '../../scripts/build/stage.mjs';

/** Host options that install the probe plugin beside the bridge. */
export const withProbe = (build = 'debug') => ({
  build,
  plugins: [stageDir(build), join(import.meta.dirname, 'probe')],
});

export async function probe(host, action, args) {
  const body = JSON.stringify({ action, ...args });
  const response = await fetch(`${host.webOrigin}/probe`, { method: 'POST', headers: { cookie: host.cookie }, body });
  if (!response.ok) throw new Error(`${action} failed: ${await response.text()}`);
  return response.json();
}
