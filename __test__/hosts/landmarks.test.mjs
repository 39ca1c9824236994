// Polling a long session must not walk its whole log each time.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { findLandmarks } from '../../lib/host/landmarks.mjs';

const lines = readFileSync(new URL('../traces/two-queued.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n');
const log = lines.map((line) => JSON.parse(line)).filter(({ seq }) => seq !== undefined);
const afresh = (events) => findLandmarks(() => {})('session', events);

test('a growing log gives what a fresh reading does, and each event is looked at once', () => {
  const lookedAt = [];
  const landmarksOf = findLandmarks((_, event) => lookedAt.push(event));
  for (let length = 0; length <= log.length; length += 1) {
    assert.deepEqual(landmarksOf('session', log.slice(0, length)), afresh(log.slice(0, length)));
  }
  assert.deepEqual([lookedAt, afresh(log).turn], [log, 2]);
  assert.deepEqual(landmarksOf('session', log.slice(0, 9)), afresh(log.slice(0, 9)), 'a log that was cut');
});
