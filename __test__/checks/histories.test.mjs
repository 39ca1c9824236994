// A quick share of the random histories. For many more: node scripts/checks/histories.mjs

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { playHistories } from '../support/histories/run.mjs';
import { useHost } from '../support/host.mjs';

const host = useHost();

test("whatever a door calls passed, once applied, passes on a fresh copy of the user's files", async () => {
  const tally = await playHistories(host, { count: 12, firstSeed: 1 });
  assert.equal(tally.problems().join('\n\n'), '');
  assert.equal(tally.kills, 1);
});
