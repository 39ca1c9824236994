// What the bridge holds inside the host's process. It needs a debug build, the probe plugin, and Linux.

import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { platform } from '../../../lib/addon.mjs';
import { probe } from '../probe.mjs';

/** Two workers, the log's, the ledger's three, and one for the disk. */
export const THREADS_AT_REST = 7;

/** Reads each entry of a folder in /proc, but for those that go meanwhile. */
const readEach = (dir, read) =>
  readdirSync(dir).flatMap((name) => {
    try {
      return read(join(dir, name));
    } catch {
      return [];
    }
  });

export async function footprint(host) {
  const threads = readEach(`/proc/${host.pid}/task`, (path) => readFileSync(join(path, 'comm'), 'utf8'));
  // DSH keeps the files of each loaded session open. Its sockets and pipes cannot be told from ours, so they count.
  const isOurs = (target) => !target.startsWith(host.base) || target.startsWith(host.state);
  return {
    kilobytes: await probe(host, 'heapKilobytes', { addon: join(host.packageDir, `dsh-rpc-agent.${platform}.node`) }),
    threads: threads.filter((name) => name.startsWith('dsh-rpc')).length,
    descriptors: readEach(`/proc/${host.pid}/fd`, readlinkSync).filter(isOurs).length,
  };
}
