// A host's threads and descriptors, as Linux shows them in /proc.

import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** The bridge's two workers, the log's, the ledger's three, and one for the disk. */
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

export function countBridgeThreads(pid) {
  const names = readEach(`/proc/${pid}/task`, (path) => readFileSync(join(path, 'comm'), 'utf8'));
  return names.filter((name) => name.startsWith('dsh-rpc')).length;
}

/** What each open descriptor refers to, such as a file's path or `socket:[123]`. */
export const descriptorTargets = (pid) => readEach(`/proc/${pid}/fd`, readlinkSync);
