// What the caller pays for a job over MCP, against doing it alone. It counts bytes, and measures no real model.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from '../../__test__/support/host.mjs';
import { handOver, play } from '../../__test__/support/jobs/caller.mjs';
import { JOBS } from '../../__test__/support/jobs/jobs.mjs';
import { unitsProject } from '../../__test__/support/jobs/project.mjs';
import { git } from '../../__test__/support/repositories.mjs';
import { connectMcp } from './doors.mjs';
import { atMostTimes } from './rows.mjs';

const testOutput = async (cwd) => (await launch(process.execPath, ['--test'], { cwd }).done).stdout.length;

/** At the least: each file is read once and written once, and the tests are run once. `done` has the finished job. */
async function alone({ concerns, files }, done) {
  const cwd = unitsProject(files);
  const read = concerns.reduce((sum, path) => sum + readFileSync(join(cwd, path)).length, await testOutput(done));
  git(done, ['add', '--all']);
  const written = git(done, ['diff', '--cached', '--name-only']).split('\n').filter(Boolean);
  return { calls: concerns.length + written.length + 1, sent: git(done, ['diff', '--cached', '-U0']).length, read };
}

export async function callersCost(host) {
  const mcp = await connectMcp(host);
  const rows = [];
  try {
    for (const [name, job] of Object.entries(JOBS)) {
      const ours = await play(mcp, handOver(host, job));
      const own = await alone(job, ours.cwd);
      rows.push(
        atMostTimes(undefined, `Calls for ${name}`, [ours.calls, own.calls], 'calls'),
        atMostTimes(undefined, `Sent for ${name}`, [ours.sent, own.sent], 'bytes'),
        atMostTimes(undefined, `Read for ${name}`, [ours.read, own.read], 'bytes'),
      );
    }
  } finally {
    await mcp.close();
  }
  // A job that fails leaves nothing to write.
  return rows.filter(({ pair }) => pair[1] > 0);
}
