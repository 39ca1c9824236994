// What the bridge holds inside the host's process. It needs a debug build, the probe plugin, and Linux.

import { join } from 'node:path';
import { platform } from '../../../lib/addon.mjs';
import { probe } from '../probe.mjs';
import { countBridgeThreads, descriptorTargets } from '../proc.mjs';

export async function footprint(host) {
  const threads = countBridgeThreads(host.pid);
  // DSH keeps the files of each loaded session open. Its sockets and pipes cannot be told from ours, so they count.
  const isOurs = (target) => !target.startsWith(host.base) || target.startsWith(host.state);
  return {
    kilobytes: await probe(host, 'heapKilobytes', { addon: join(host.packageDir, `dsh-rpc-agent.${platform}.node`) }),
    threads,
    descriptors: descriptorTargets(host.pid).filter(isOurs).length,
  };
}
