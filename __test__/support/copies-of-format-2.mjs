// Lays out the ledger, the copies and the store that 0.7.0 left for one repository, as an upgrade finds them.

import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { openLedger, range } from './helpers.mjs';
import { git, makeRepository, writeFiles } from './repositories.mjs';

const read = (name) => readFileSync(new URL(`../formats/private-copies/${name}`, import.meta.url), 'utf8');
const sample = JSON.parse(read('2.json'));
const SAMPLE_HEAD = JSON.parse(Object.values(sample.folders)[0]['history.json']).given.head;

/** Each task's id, by its part in the sample. */
export const { tasks, committed } = sample;

/** What the apply that was cut short adds. It also deletes `gone`. The sample leaves these out to stay small. */
export const CUT_SHORT_FILES = Object.fromEntries(range(60).map((index) => [`f${index + 1}`, `${index + 1}\n`]));

/** The user's files when DSH was killed: that apply had written everything, and had not yet dropped its journal. */
export const USERS_FILES = { ...sample.users, ...CUT_SHORT_FILES };

/** Leaves the plugin off, and returns the user's repository. `editLedger` may change the ledger's dump. */
export async function layOutFormat2(host, editLedger = (dump) => dump) {
  await host.setEnabled(false);
  const cwd = makeRepository(committed);
  git(cwd, ['branch', '--move', 'master']);
  rmSync(join(cwd, 'gone'));
  writeFiles(cwd, USERS_FILES);
  const head = git(cwd, ['rev-parse', 'HEAD']).trim();
  const fillIn = (text) => text.replaceAll('ORIGIN', cwd).replaceAll('STATE', host.state).replaceAll(SAMPLE_HEAD, head);

  for (const name of ['checkouts', 'ledger.sqlite', 'ledger.sqlite-wal', 'ledger.sqlite-shm']) {
    rmSync(join(host.state, name), { recursive: true, force: true });
  }
  await (await openLedger(host, editLedger(fillIn(read('2.sql'))))).close();

  const root = join(host.state, 'checkouts');
  for (const [id, files] of Object.entries(sample.folders)) {
    const folder = join(root, id);
    writeFiles(folder, Object.fromEntries(Object.entries(files).map(([name, text]) => [name, fillIn(text)])));
    addEmptyGitFolders(join(folder, 'git'));
    if (tasks.cutShort.includes(id)) writeFiles(join(folder, 'copy'), CUT_SHORT_FILES);
  }
  const store = join(root, '.stores', createHash('sha256').update(`sha1 ${cwd}`).digest('hex').slice(0, 16));
  writeFiles(store, sample.store);
  addEmptyGitFolders(store);
  git(store, ['--git-dir=.', 'unpack-objects', '-q'], Buffer.from(sample.pack, 'base64'));
  return cwd;
}

function addEmptyGitFolders(gitDir) {
  for (const name of ['objects', 'refs']) mkdirSync(join(gitDir, name));
}
