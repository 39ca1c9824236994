// What is written in both languages answers to one table in __test__/twins, which a Rust unit test reads too.

import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { filterOverrides } from '../../lib/host/git.mjs';
import { otherConnections, resolveConnection } from '../../lib/http-client/discovery.mjs';
import { money } from '../../lib/ui/shared/format.mjs';
import { verdictLine } from '../../lib/ui/tasks/verdict-line.mjs';
import { en } from '../../lib/ui/words/en.mjs';

const table = (name) => JSON.parse(readFileSync(new URL(`../twins/${name}.json`, import.meta.url), 'utf8'));

/** Gives this process a case's home, variables and running hosts, until the test ends. */
function layOut(t, { files, env, running = [] }) {
  const [home, cwd, inherited] = [mkdtempSync(join(tmpdir(), 'dsh-rpc-test-')), process.cwd(), { ...process.env }];
  const setEnvironment = (variables) => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, variables);
  };
  t.after(() => {
    process.chdir(cwd);
    setEnvironment(inherited);
    rmSync(home, { recursive: true });
  });
  process.chdir(home);
  setEnvironment({ HOME: home, ...env });
  for (const [path, contents] of Object.entries(files)) {
    const isRaw = typeof contents === 'string' || Array.isArray(contents);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, isRaw ? Buffer.from(contents) : JSON.stringify(contents));
  }
  t.mock.method(process, 'kill', (pid) => {
    if (!running.includes(pid)) throw Object.assign(new Error('no such process'), { code: 'ESRCH' });
    return true;
  });
}

describe('finding a host', () => {
  for (const { name, url, token, finds, ...world } of table('hosts')) {
    test(name, (t) => {
      layOut(t, world);
      const options = { url, token };
      if (!finds) return assert.throws(() => resolveConnection(options), { name: 'Error' });
      const found = resolveConnection(options);
      const others = otherConnections(found, options).map((other) => other.url);
      assert.deepEqual({ url: found.url, token: found.token, others }, { others: [], ...finds });
    });
  }
});

test("git's filters are overridden as in the bridge's own git", () => {
  for (const { name, listing, overrides } of table('filters')) {
    const find = () => filterOverrides(`${listing.flat().join('\0')}\0`, (command) => command !== 'absent');
    if (overrides) assert.deepEqual(Object.fromEntries(find()), overrides, name);
    else assert.throws(find, /not UTF-8/, name);
  }
});

test('the page shows money as the CLI does', () => {
  for (const [amount, unpricedTokens, shown] of table('money')) assert.equal(money({ amount, unpricedTokens }), shown);
});

test('the page words a verdict as the CLI does', () => {
  const inEnglish = (key, values) => en[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
  for (const { check, line } of table('verdict-lines')) assert.equal(verdictLine(inEnglish, { check }), line);
});
