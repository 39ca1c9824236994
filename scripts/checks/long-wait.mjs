// Shows that a plain `fetch`, which gives up after 300 s of silence, gets an answer that takes 320 s.

import assert from 'node:assert/strict';
import { bash, TestHost } from '../../__test__/support/host.mjs';
import { stage } from '../build/stage.mjs';
import { installHost } from '../build/tools.mjs';

installHost();
stage('debug');
const host = new TestHost();
try {
  await host.open();
  // In steps, because the host has its own limit on a silent model.
  const text = `${`sleep:80000 ${bash('true')} `.repeat(4)}say:worth the wait`;
  const { result } = await (await host.post({ id: 1, method: 'ask', params: { text } })).json();
  assert.equal(result.text, 'worth the wait');
  console.log(`${result.status} after ${result.durationMs} ms`);
} finally {
  await host.dispose();
}
