// A small library with a module and a test for each unit of measure, in which the jobs are done.

import { makeRepository } from '../repositories.mjs';

export const UNITS = `length mass time area volume speed force power energy pressure
angle charge voltage current density torque flow light`.split(/\s+/);

const moduleOf = (unit) => `// Reads and prints a ${unit}, such as "12 k".

const { legacyRound } = require('./rounding.js');

const FACTORS = { m: 0.001, '': 1, k: 1000, M: 1000000 };

/** The ${unit} in its base unit. It throws for text that is no ${unit}. */
function parse(text) {
  const match = /^\\s*(\\d+(?:\\.\\d+)?)\\s*([mkM]?)\\s*$/.exec(text);
  if (!match) throw new Error(\`"\${text}" is no ${unit}\`);
  return Number(match[1]) * FACTORS[match[2]];
}

/** With the largest prefix that leaves at least 1. */
function print(value) {
  const prefixes = Object.keys(FACTORS).sort((a, b) => FACTORS[b] - FACTORS[a]);
  const prefix = prefixes.find((each) => value >= FACTORS[each]) ?? 'm';
  return \`\${legacyRound(value / FACTORS[prefix])} \${prefix}\`.trim();
}

module.exports = { parse, print };
`;

export const testOf = (name, module, assertion) => `const assert = require('node:assert/strict');
const { test } = require('node:test');
const it = require('../src/${module}.js');

test('${name}', () => {
  ${assertion};
});
`;

export function unitsProject(files) {
  const modules = UNITS.map((unit) => [`src/${unit}.js`, moduleOf(unit)]);
  return makeRepository({
    'README.md': '# units\n\nReads and prints measures.\n',
    'CHANGELOG.md': '# Changes\n\n## Unreleased\n',
    'src/rounding.js': 'exports.round = (n) => Math.round(n * 100) / 100;\nexports.legacyRound = exports.round;\n',
    'test/length.test.js': testOf('prints a length', 'length', "assert.equal(it.print(it.parse('1500')), '1.5 k')"),
    ...Object.fromEntries(modules),
    ...files,
  });
}
