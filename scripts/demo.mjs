// Takes one job from end to end, with a throwaway DSH and a small repository: a failing test, a wrong
// first try, a repair, the diff and the apply. With arguments, it asks those as the prompt instead.

import { stage } from './build/stage.mjs';
import { installHost, installSystemPrograms } from './build/tools.mjs';

const ownPrompt = process.argv.slice(2).join(' ').trim();
const prompt = ownPrompt || 'Fix the failing test of sum';
const realModel = Boolean(process.env.DEEPSEEK_API_KEY);

installHost();
installSystemPrograms({ bwrap: 'bubblewrap' });
stage('debug');
const { launch, TestHost, tool } = await import('../__test__/support/host.mjs');
const { buggyProject } = await import('../__test__/support/projects.mjs');

const edit = (old_string, new_string) => tool('edit', { file_path: 'sum.js', old_string, new_string });
const wrongThenRight = [
  `${tool('read', { file_path: 'sum.js' })} ${edit('a - b', 'a * b')} say:Fixed. All tests pass.`,
  `${edit('a * b', 'a + b')} say:I was wrong: it multiplied. Now it adds.`,
].join(' endturn ');

if (!realModel) {
  console.error('DEEPSEEK_API_KEY is not set, so a scripted model answers. The host and the plugin are real.');
}
console.error('Installing the plugin into a throwaway DSH and starting it…');
const model = {
  fallback: `The scripted model received: ${prompt}`,
  scripts: ownPrompt ? {} : { [prompt]: wrongThenRight },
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

async function fixAndApply() {
  await runTheTests();
  if (!(await type('ask', '--isolate', '--check', 'npm test', prompt))) return;
  const id = (await host.rpc('dsh.tasks.list')).items[0].taskId.slice(4, 12);
  if ((await type('tasks', 'diff', id)) && (await type('tasks', 'apply', id))) await runTheTests();
}

process.on('SIGINT', () => host.dispose().finally(() => process.exit(130)));
try {
  await host.open();
  await (ownPrompt ? type('ask', '--unattended', '--', prompt) : fixAndApply());
} finally {
  await host.dispose();
}
