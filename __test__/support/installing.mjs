// What the tests of installation share. Their paths hold a space and Chinese, as many users' do.

import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { PATH } from '../../scripts/build/tools.mjs';
import { TestHost } from './host.mjs';

const hasCargo = (dir) => ['cargo', 'cargo.exe'].some((program) => existsSync(join(dir, program)));
export const pathWithoutCargo = PATH.split(delimiter)
  .filter((dir) => !hasCargo(dir))
  .join(delimiter);

export const makeScratch = () => realpathSync(mkdtempSync(join(tmpdir(), 'dsh-rpc 安装 ')));

/** A stopped host with no plugins, whose home is `home` inside its own folder. */
export async function emptyHost({ home = '我的 主目录', env } = {}) {
  const host = new TestHost({ plugins: [], env });
  await host.install();
  host.home = host.dir(home);
  host.state = join(host.home, 'dsh-rpc');
  return host;
}

export const inProfile = (host, ...path) => join(host.home, 'profiles', host.profile, ...path);

/** Runs `dsh plugin`, which must succeed. */
export async function plugin(host, ...args) {
  const { code, stdout, stderr } = await host.dsh(['plugin', '--profile', host.profile, ...args]);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

export async function assertAskWorks(host, cli = (args) => host.cli(args)) {
  const { code, stdout, stderr } = await cli(['ask', '--cwd', host.dir('我的 项目'), 'say:安装好了']);
  assert.deepEqual({ code, stdout }, { code: 0, stdout: '安装好了\n' }, stderr);
}
