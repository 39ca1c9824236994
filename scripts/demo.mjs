// Takes one job from end to end, with a throwaway DSH and a small repository: a failing test, a wrong
// first try, a repair, the diff and the apply. A small plan follows. With arguments, it asks those as the prompt instead.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stage } from './build/stage.mjs';
import { installHost, installSystemPrograms } from './build/tools.mjs';

const ownPrompt = process.argv.slice(2).join(' ').trim();
const prompt = ownPrompt || 'Fix the failing test of sum';
const realModel = Boolean(process.env.DEEPSEEK_API_KEY);

installHost();
installSystemPrograms({ bwrap: 'bubblewrap' });
stage('debug');
const { bash, launch, TestHost, tool, write } = await import('../__test__/support/host.mjs');
const { buggyProject } = await import('../__test__/support/projects.mjs');

const edit = (old_string, new_string) => tool('edit', { file_path: 'sum.js', old_string, new_string });
const wrongThenRight = [
  `${tool('read', { file_path: 'sum.js' })} ${edit('a - b', 'a * b')} say:Fixed. All tests pass.`,
  `${edit('a * b', 'a + b')} say:I was wrong: it multiplied. Now it adds.`,
].join(' endturn ');

const testOf = (name, call, result) =>
  write(
    `test/${name}.test.js`,
    `require('node:test')('${name}', () => require('node:assert').equal(require('../${name}.js').${call}, ${result}));\n`,
  );
const steps = [
  {
    id: 'total',
    text: 'Add total(list) in total.js, on top of sum(), with a test',
    script: `${write('total.js', "exports.total = (list) => list.reduce(require('./sum.js').sum, 0);\n")} ${testOf('total', 'total([1, 2, 3])', 6)} say:Added total().`,
  },
  {
    id: 'mean',
    after: ['total'],
    text: 'Add mean(list) in mean.js, on top of total(), with a test',
    script: `${write('mean.js', "exports.mean = (list) => require('./total.js').total(list) / list.length;\n")} ${testOf('mean', 'mean([1, 2, 3])', 2)} say:Added mean().`,
  },
  {
    id: 'docs',
    after: ['total'],
    text: 'Describe total() in README.md',
    script: `${bash("echo 'total(list) adds a list up.' > README.md")} say:Described it.`,
  },
];

if (!realModel) {
  console.error('DEEPSEEK_API_KEY is not set, so a scripted model answers. The host and the plugin are real.');
}
console.error('Installing the plugin into a throwaway DSH and starting it…');
const model = {
  fallback: `The scripted model received: ${prompt}`,
  scripts: ownPrompt ? {} : Object.fromEntries([[prompt, wrongThenRight], ...steps.map((it) => [it.text, it.script])]),
};
const [host, cwd] = [new TestHost({ realModel, model }), buggyProject()];

/** Shows a command as a person would type it, and ends the demo if it fails. */
async function type(...args) {
  console.error(`\n$ dsh-rpc ${args.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ')}`);
  const { code } = await host.cli(args, { cwd, stdio: 'inherit', env: { PAGER: 'cat', GIT_PAGER: 'cat' } });
  process.exitCode = code;
  return code === 0;
}

async function runTheTests() {
  const { code } = await launch(process.execPath, ['--test'], { cwd }).done;
  console.error(`\nThe tests in the user's own directory ${code === 0 ? 'pass' : 'fail'}.`);
}

const latestId = async () => (await host.rpc('dsh.tasks.list')).items[0].taskId.slice(4, 12);

async function fixAndApply() {
  await runTheTests();
  if (!(await type('ask', '--isolate', '--check', 'npm test', prompt))) return;
  const id = await latestId();
  if (!(await type('tasks', 'diff', id)) || !(await type('tasks', 'apply', id))) return;
  await runTheTests();
  await planAndApply();
}

async function planAndApply() {
  const lines = steps.map(({ id, after, text }) => `${JSON.stringify({ id, after, text })}\n`).join('');
  const file = join(host.dir(), 'steps.jsonl');
  writeFileSync(file, lines);
  console.error(`\nA plan has a step on each line:\n${lines.trimEnd()}`);
  if ((await type('plan', file, '--check', 'npm test')) && (await type('tasks', 'apply', await latestId()))) {
    await runTheTests();
  }
}

process.on('SIGINT', () => host.dispose().finally(() => process.exit(130)));
try {
  await host.open();
  await (ownPrompt ? type('ask', '--unattended', '--', prompt) : fixAndApply());
} finally {
  await host.dispose();
}
