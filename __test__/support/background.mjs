import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './host.mjs';

export function isAlive(pid) {
  try {
    // A killed process shows as a zombie while its other threads still keep its port open.
    return !/State:\s+Z.*Threads:\s+1\n/s.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

/** The running hosts that clients have started in this host's home. */
export function backgroundHosts({ state }) {
  const records = readdirSync(join(state, 'instances')).filter((name) => name.endsWith('.json'));
  const instances = records.map((name) => JSON.parse(readFileSync(join(state, 'instances', name), 'utf8')));
  return instances.filter(({ background, pid }) => background && isAlive(pid));
}

export const untilGone = (pid) => until(() => !isAlive(pid));

export async function killBackgroundHosts(host) {
  for (const { pid } of backgroundHosts(host)) await untilGone(process.kill(pid, 'SIGKILL') && pid);
}
