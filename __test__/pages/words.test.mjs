// Whatever the bridge can refuse with, or end a task with, has words on the page in both languages.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { en } from '../../lib/ui/words/en.mjs';
import { zh } from '../../lib/ui/words/zh.mjs';

const source = (file) => readFileSync(new URL(`../../src/api/${file}`, import.meta.url), 'utf8');
const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, group]) => group);

/** The variants of a Rust enum, as they are serialized. */
function variants(file, name) {
  const [, body] = source(file).match(new RegExp(`pub enum ${name} \\{([^}]*)\\}`));
  return captured(body, /^ {4}(\w+),$/gm).map((variant) => variant.replace(/\B[A-Z]/g, '-$&').toLowerCase());
}

for (const [prefix, values] of [
  ['error', captured(source('error_kind.rs'), /^ {4}\w+ = "(.+)",$/gm)],
  ['error', captured(source('error.rs'), /= Self\((-\d+)\);/g)],
  ['obstacle', variants('obstacle.rs', 'Obstacle')],
  ['reason', variants('outcome.rs', 'Ending').filter((ending) => ending !== 'completed')],
]) {
  test(`every ${prefix} such as ${values[0]} has words`, () => {
    assert.ok(values.length > 10);
    const lacksWords = (key) => !en[key] || !/\p{Script=Han}/u.test(zh[key] ?? '');
    assert.deepEqual(values.map((value) => `${prefix}.${value}`).filter(lacksWords), []);
  });
}

test('both languages have the same sentences, with the same blanks to fill', () => {
  const blanks = (words) => Object.entries(words).map(([key, text]) => `${key} ${captured(text, /\{(\w+)\}/g).sort()}`);
  assert.deepEqual(blanks(zh).sort(), blanks(en).sort());
});
