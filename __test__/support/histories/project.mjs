// The user's project in a history, and the commands that check it. All is shell, so that a run costs milliseconds.

import { range } from '../helpers.mjs';
import { makeRepository, writeFiles } from '../repositories.mjs';

export const NOTE_LINES = 8;

/** It generates an ignored file, and rewrites a tracked one. */
export const SET_UP = 'mkdir -p generated; cp schema generated/schema; echo on > config';

const eachOf = (files) => `for file in ${files}; do (. ./lib.sh; . ./$file) || exit 1; done`;
const SUITE = eachOf('callers/*.sh tests/*.sh');
const REFORMAT = 'sed -i s/TABS/spaces/ src/*';

export function drawCheck(dice) {
  return dice.weighted([
    [4, SUITE],
    [3, `if grep -q TABS src/*; then ${REFORMAT}; exit 1; fi; ${SUITE}`],
    [2, `${REFORMAT}; ${SUITE}`],
    [1, eachOf('callers/*.sh')],
  ]);
}

export function makeProject({ hasSetUp }) {
  const cwd = makeRepository({
    '.gitignore': '.env\nnode_modules\ngenerated\nout\n',
    'lib.sh': 'greet() { :; }\n',
    'callers/first.sh': 'greet\n',
    'tests/first.sh': hasSetUp ? 'grep -q good generated/schema && grep -q on config\n' : 'true\n',
    'tests/install.sh': 'grep -q good node_modules/dep/state\n',
    'src/first': 'spaces\n',
    notes: range(NOTE_LINES)
      .map((line) => `line ${line}\n`)
      .join(''),
    schema: 'good\n',
    config: 'off\n',
  });
  writeFiles(cwd, { 'node_modules/dep/state': 'good\n' });
  return cwd;
}
