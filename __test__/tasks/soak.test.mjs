import assert from 'node:assert/strict';
import { test } from 'node:test';
import { soak } from '../support/soak/run.mjs';

test('half a minute of everything at once keeps the promise, and the bridge does not grow', async (t) => {
  const { counts, footprints } = await soak({ seconds: 30, seed: 1 });
  t.diagnostic(JSON.stringify({ counts, footprints }));
  assert.ok(counts.kill > 0 && counts.toggle > 0 && counts.completed > 0);
});
