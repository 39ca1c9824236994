// What agents and the user do to the project, as shell scripts. `id` is a number that no other edit has.

import { NOTE_LINES } from './project.mjs';

const addTest = (id, test) => `echo '${test}' > tests/${id}.sh`;

const addCaller = (id) => `sed -n 's/() .*//p' lib.sh > callers/${id}.sh`;
const rename = (id) => `sed -i 's/greet[0-9]*/greet${id}/' lib.sh callers/*.sh`;
const addFeature = (id) => `echo ${id} > src/${id}; ${addTest(id, `test -e src/${id}`)}`;
const addProgram = (id) => `echo true > src/${id}; chmod +x src/${id}; ${addTest(id, `src/${id}`)}`;
const addUnformatted = (id) => `echo TABS > src/${id}`;
const editNotes = (id, dice) => `sed -i '${1 + dice.below(NOTE_LINES)}s/.*/note ${id}/' notes`;
const pinNotes = (id) => `echo "test $(grep -c line notes) = \\$(grep -c line notes)" > tests/${id}.sh`;
const addFailingTest = (id) => addTest(id, 'false');
const removeFailingTests = () => 'grep -lx false tests/*.sh | xargs rm -f';
const removeMarkers = () => "sed -i '/^<<<<<<<\\|^|||||||\\|^=======\\|^>>>>>>>/d' notes lib.sh callers/*.sh";

/** Each is right by itself. Some break each other with no conflict, as a rename does a new caller. */
const RIGHT = [addCaller, addCaller, rename, rename, addFeature, addProgram, addUnformatted, editNotes, pinNotes];

const WRONG = [addFailingTest, () => 'echo "other() { :; }" > lib.sh', (id) => `echo missing > callers/${id}.sh`];

/** Each passes in the agent's copy, by something that an apply does not bring. */
const PASSING_ONLY_IN_THE_COPY = [
  (id) => `echo ON > .env; ${addTest(id, 'grep -q ON .env')}`,
  (id) => `mkdir -p generated; touch generated/${id}; ${addTest(id, `test -e generated/${id}`)}`,
  (id) => `echo ${id} >> node_modules/dep/state; ${addTest(id, `grep -q ${id} node_modules/dep/state`)}`,
  (id) => `mkdir empty${id}; ${addTest(id, `test -d empty${id}`)}`,
  (id) => `chmod 600 notes; ${addTest(id, 'test $(stat -c %a notes) = 600')}`,
  (id) => `touch src/${id}; echo src/${id} >> .git/info/exclude; ${addTest(id, `test -e src/${id}`)}`,
  (id) => addTest(id, `test -e out/${id} || { mkdir -p out; touch out/${id}; false; }`),
];

const TIDYING = [
  'git checkout -- .',
  'git reset --hard',
  'git reset --hard HEAD~1',
  'git clean -fd',
  'git clean -fdx',
  'git stash',
  'git stash -u',
  'git add -A; git commit -m mine',
];

export function drawAgentsWork(id, dice) {
  const kind = dice.weighted([
    [12, RIGHT],
    [1, WRONG],
    [4, PASSING_ONLY_IN_THE_COPY],
    [1, [removeFailingTests, removeMarkers]],
  ]);
  const lines = [dice.pick(kind)(id, dice)];
  if (dice.chance(0.3)) lines.unshift(dice.pick(TIDYING));
  if (dice.chance(0.1)) lines.push(dice.pick(TIDYING));
  return lines.join('; ');
}

export function drawUsersEdit(id, dice) {
  const edit = dice.weighted([
    [4, rename],
    [3, addCaller],
    [3, editNotes],
    [2, addFailingTest],
    [2, removeFailingTests],
    [1, addUnformatted],
    [1, () => 'echo broken > node_modules/dep/state'],
    [1, () => 'echo bad > schema'],
    [1, () => 'git stash -u'],
  ]);
  const script = edit(id, dice);
  return dice.chance(0.25) ? `${script}; git add -A; git commit -m theirs` : script;
}
