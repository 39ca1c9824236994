// Has the real Codex CLI delegate a task to the real DSH. Both models are scripted, on loopback.
// It is not part of `npm test`, because Codex is a large download.

import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { doubtfulResults, fanOutOfFive } from '../../__test__/support/fan-out.mjs';
import { launch, TestHost } from '../../__test__/support/host.mjs';
import { everyJob } from '../../__test__/support/jobs/caller.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';
import { stage } from '../build/stage.mjs';
import { installHost } from '../build/tools.mjs';
import { binDir, CODEX_VERSION, codexDir, installCodex, offlineConfig, startCodexModel } from './clients/codex.mjs';

const ANSWER = 'DSH 的回答';

async function succeed(program, args, options) {
  const { code, stdout, stderr } = await launch(program, args, { timeout: 300_000, ...options }).done;
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

async function* delegating(host, cwd) {
  const gate = host.model.gate();
  const read = ([shown]) => JSON.parse(shown.match(/\{.*\}/s)[0]);
  const { next_call } = read(yield [['dsh_ask', { prompt: `${gate} say:${ANSWER}`, cwd, timeout_ms: 1000 }]]);
  gate.open();
  const { answer } = read(yield [[next_call.tool, next_call.arguments]]);
  const { calls, bytes } = yield* fanOutOfFive(makeRepository());
  yield* doubtfulResults();
  yield* everyJob(host);
  console.log(`Five tasks took ${calls} calls, and ${bytes} bytes besides the diffs.`);
  return answer;
}

async function delegate(host, home) {
  const cwd = host.dir();
  const model = await startCodexModel(delegating(host, cwd));
  try {
    const env = { HOME: home, CODEX_HOME: home, PATH: [binDir, dirname(process.execPath)].join(delimiter) };
    const configFile = join(home, 'config.toml');
    writeFileSync(configFile, offlineConfig(model.url));
    const setup = [join(host.packageDir, 'bin', 'dsh-rpc.mjs'), 'setup', 'codex'];
    // Nobody can approve a tool under `exec`, so the user has to have done it beforehand.
    await succeed(process.execPath, [...setup, '--write', '--allow'], { cwd, env: { ...env, DSH_HOME: host.home } });
    assert.ok(readFileSync(configFile, 'utf8').startsWith(offlineConfig(model.url)));

    const exec = ['exec', '--skip-git-repo-check', 'Ask DSH.'];
    assert.equal((await succeed(join(binDir, 'codex'), exec, { cwd, env })).trim(), ANSWER);
    assert.equal(host.executions(ANSWER), 1);
    await succeed(process.execPath, [...setup, '--remove'], { cwd, env: { ...env, DSH_HOME: host.home } });
    assert.equal(readFileSync(configFile, 'utf8'), offlineConfig(model.url));
    console.log(`Codex ${CODEX_VERSION} went through every step.`);
  } finally {
    model.close();
  }
}

installHost();
installCodex();
stage('debug');
const host = new TestHost();
// Codex does not work in full from the system's temporary directory.
const home = mkdtempSync(join(codexDir, 'home-'));
try {
  await delegate(await host.open(), home);
} finally {
  await host.dispose();
  rmSync(home, { recursive: true, force: true });
}
