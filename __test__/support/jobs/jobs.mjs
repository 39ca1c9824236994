// Eight jobs that a model hands over. Each has its ask, what the agents then do, and the files that it concerns.

import { bash, write } from '../host.mjs';
import { opinion, reviewing } from '../plans.mjs';
import { testOf, UNITS } from './project.mjs';

const CHECKED = { isolate: true, check: 'node --test' };
const negative = (unit) => `Make parse() in src/${unit}.js accept a minus sign, and add a test for that.`;
const acceptMinus = (unit) => bash(`sed -i 's/s\\*(\\\\d+/s*(-?\\\\d+/' src/${unit}.js`);
const testMinus = (unit) =>
  write(`test/${unit}-minus.test.js`, testOf('reads a minus', unit, "assert.equal(it.parse('-2 k'), -2000)"));
const REPORT = 'say:parse() now accepts a leading minus, and a new test covers it.';

/** A job that mends one module. `scripts` gives the agent's script for each prompt. */
const bugIn = (unit, { ask, extra = '', ...more } = {}) => ({
  ask: { prompt: negative(unit), ...CHECKED, ...ask },
  scripts: { [negative(unit)]: `${acceptMinus(unit)} ${testMinus(unit)} ${extra} ${REPORT}` },
  concerns: [`src/${unit}.js`, 'test/length.test.js'],
  ...more,
});

function planOf(steps, ask, concerns) {
  const scripts = steps.map(({ prompt, script, id }) => [prompt, `${script} say:Done with ${id}; the tests pass.`]);
  const listed = steps.map(({ id, after, prompt }) => ({ id, after, prompt }));
  return { ask: { check: 'node --test', steps: listed, ...ask }, scripts: Object.fromEntries(scripts), concerns };
}

function feature() {
  const users = ['length', 'mass', 'time'];
  const range = "exports.range = (parse) => (text) => text.split('..').map(parse);\n";
  const use = (unit) => ({
    id: unit,
    after: ['helper'],
    prompt: `Export parseRange() from src/${unit}.js, built on src/range.js, with a test.`,
    script: `${bash(`echo "module.exports.parseRange = require('./range.js').range(parse);" >> src/${unit}.js`)} ${write(
      `test/${unit}-range.test.js`,
      testOf(`reads a range of ${unit}`, unit, "assert.deepEqual(it.parseRange('1..2 k'), [1, 2000])"),
    )}`,
  });
  const steps = [
    {
      id: 'helper',
      prompt: 'Add range(parse) in src/range.js, for text such as "1..2 k".',
      script: write('src/range.js', range),
    },
    ...users.map(use),
    {
      id: 'docs',
      after: users,
      prompt: 'Describe parseRange() in README.md.',
      script: bash("echo 'parseRange() reads two measures with .. between them.' >> README.md"),
    },
  ];
  return planOf(steps, {}, [...users.map((unit) => `src/${unit}.js`), 'test/length.test.js', 'README.md']);
}

function migration() {
  const stepOf = (unit, at) => ({
    id: unit,
    prompt: `src/${unit}.js${at < 5 ? ', and add a line to CHANGELOG.md' : ''}`,
    script: bash(
      `sed -i s/legacyRound/round/ src/${unit}.js${at < 5 ? `; echo '- ${unit} uses round().' >> CHANGELOG.md` : ''}`,
    ),
  });
  const prompt = 'Replace legacyRound() with round() in the file of your step, and change nothing else.';
  return planOf(UNITS.map(stepOf), { prompt }, [...UNITS.map((unit) => `src/${unit}.js`), 'CHANGELOG.md']);
}

const OLD_FAILURE = { 'test/old.test.js': testOf('prints zero', 'mass', "assert.equal(it.print(0), '0')") };
const wrongly = (factor) => `${bash(`sed -i 's/ k: [0-9]*/ k: ${factor}/' src/length.js`)} say:Fixed.`;
const HOPELESS = 'Make k mean 1024 in src/length.js, and keep the tests passing.';

export const JOBS = {
  'a bug': bugIn('mass'),
  'a bug on a red suite': bugIn('time', { files: OLD_FAILURE, ask: { allow_old_failures: true } }),
  'a feature in five steps': feature(),
  'a migration in 18 steps': migration(),
  'a task that keeps failing': {
    ask: { prompt: HOPELESS, ...CHECKED },
    scripts: { [HOPELESS]: [1024, 1025, 1026].map(wrongly).join(' endturn ') },
    concerns: ['src/length.js', 'test/length.test.js'],
  },
  'a conflict with the user': bugIn('area', {
    usersEdit: "sed -i 's/mkM/mkMG/' src/area.js",
    helpers: [
      [
        /^The user has changed their files.*src\/area\.js/s,
        bash("sed -i '/^<<<</d; /^====/,/^>>>>/d; s/mkM]/mkMG]/' src/area.js"),
      ],
    ],
  }),
  'a review': bugIn('speed', {
    ask: { review: true },
    helpers: [[reviewing('src/speed.js'), opinion({ met: ['src/speed.js', 'test/speed-minus.test.js'] })]],
  }),
  'a change with build outputs': bugIn('force', {
    extra: bash('mkdir dist; head -c 9000 /dev/urandom > dist/units.bin; cat src/*.js > dist/units.js'),
  }),
};
