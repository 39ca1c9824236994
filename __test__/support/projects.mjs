// A small project with a bug, and a test that shows it.

import { bash } from './host.mjs';
import { makeRepository } from './repositories.mjs';

export const SUM_TEST = `const assert = require('node:assert/strict');
const { test } = require('node:test');
const { sum } = require('../sum.js');

test('adds', () => {
  assert.equal(sum(2, 3), 5);
});
`;

export const buggyProject = (files) =>
  makeRepository({
    'package.json': '{ "scripts": { "test": "node --test" } }\n',
    'sum.js': 'exports.sum = (a, b) => a - b;\n',
    'test/sum.test.js': SUM_TEST,
    ...files,
  });

/** The agent gives `sum` this operator. Only `+` is right. */
export const useOperator = (operator) => bash(`sed -i 's/a . b/a ${operator} b/' sum.js`);

/** Quicker than the test runner, for tests that are not about its output. */
export const QUICK_CHECK = "grep -F 'a + b' sum.js";
