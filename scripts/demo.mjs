// Asks a throwaway DSH one question through the CLI.

import { stage } from './build/stage.mjs';
import { installHost } from './build/tools.mjs';

const prompt = process.argv.slice(2).join(' ').trim() || 'Say hello in one sentence.';
const realModel = Boolean(process.env.DEEPSEEK_API_KEY);

installHost();
stage('debug');
const { TestHost } = await import('../__test__/support/host.mjs');

if (!realModel) {
  console.error('DEEPSEEK_API_KEY is not set, so a scripted model answers. The host and the plugin are real.');
}
console.error('Installing the plugin into a throwaway DSH and starting it…');
const fallback = `The scripted model received: ${prompt}`;
const host = new TestHost({ realModel, model: { fallback } });
process.on('SIGINT', () => host.dispose().finally(() => process.exit(130)));
try {
  await host.open();
  const args = ['ask', '--unattended', '--cwd', host.dir('project'), '--', prompt];
  process.exitCode = (await host.cli(args, { stdio: 'inherit' })).code;
} finally {
  await host.dispose();
}
