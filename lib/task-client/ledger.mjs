// The app's encrypted record of its tasks. A file that cannot be understood is never written over.

import { randomUUID } from 'node:crypto';
import { mkdir, open, readFile, rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { because, errno, TaskClientError } from './error.mjs';

/**
 * @typedef {object} Attempt
 * @property {Pick<import('./bridge.mjs').Snapshot, 'id' | 'text' | 'cwd' | 'purpose' | 'characterId' | 'createdAt'>} request
 * @property {import('./bridge.mjs').Snapshot} [snapshot] Absent until the bridge confirms the task.
 * @property {boolean} [missing] The bridge last answered 404.
 * @property {string | null} [sessionTitle] Absent until a person has cause to look at the session.
 * @property {Record<string, string | null>} [fingerprints] By artifact id. Null if already gone or changed.
 */

/**
 * @typedef {object} Contents
 * @property {number} format
 * @property {string} clientId
 * @property {{ directoryId: string, path: string }[]} directories
 * @property {Attempt[]} attempts Newest first.
 * @property {string[]} hiddenIds
 */

const FORMAT = 1;
const NAME = 'dsh-client.enc';

export class Ledger {
  #file;
  #cipher;
  /** @type {Contents | undefined} */
  contents;

  /** @param {import('./types.mjs').TaskClientOptions} options */
  constructor({ dataDir, cipher }) {
    this.#file = resolve(dataDir, NAME);
    this.#cipher = cipher;
  }

  /** Reads the file, or creates it, unless that has already succeeded. */
  async load() {
    if (this.contents) return this.contents;
    this.#checkCipher();
    const bytes = await readFile(this.#file).catch((error) => {
      if (errno(error) === 'ENOENT') return;
      throw fault('ledger', `cannot be read${because(error)}; check its permissions`, error);
    });
    const blank = { format: FORMAT, clientId: randomUUID(), directories: [], attempts: [], hiddenIds: [] };
    this.contents = bytes ? this.#decrypt(bytes) : await this.#write(blank);
    return this.contents;
  }

  /**
   * A change takes effect only once it is on disk.
   * @param {(draft: Contents) => unknown} change
   */
  async update(change) {
    const current = await this.load();
    const draft = structuredClone(current);
    await change(draft);
    if (JSON.stringify(draft) !== JSON.stringify(current)) this.contents = await this.#write(draft);
  }

  #checkCipher() {
    if (!this.#cipher.isEncryptionAvailable()) {
      throw fault('no-encryption', "cannot be used, because encryption is unavailable; unlock the system's key store");
    }
  }

  /**
   * @param {Buffer} bytes
   * @returns {Contents}
   */
  #decrypt(bytes) {
    const damaged = 'is damaged or has another key, and was left as it is; restore it, or move it away to start afresh';
    let contents;
    try {
      contents = JSON.parse(this.#cipher.decryptString(bytes));
    } catch (error) {
      throw fault('damaged-ledger', damaged, error);
    }
    if (contents?.format > FORMAT) {
      const newer = `has format ${contents.format}, which a later release wrote, and was left as it is; update the app`;
      throw fault('newer-ledger', newer);
    }
    if (!isWellFormed(contents)) throw fault('damaged-ledger', damaged);
    return contents;
  }

  /** @param {Contents} contents */
  async #write(contents) {
    this.#checkCipher();
    const temporary = `${this.#file}.new`;
    try {
      const bytes = this.#cipher.encryptString(JSON.stringify(contents));
      await mkdir(dirname(this.#file), { recursive: true, mode: 0o700 });
      const file = await open(temporary, 'w', 0o600);
      try {
        await file.writeFile(bytes);
        await file.sync();
      } finally {
        await file.close();
      }
      await rename(temporary, this.#file);
    } catch (error) {
      throw fault(
        'ledger',
        `cannot be written${because(error)}; check the disk and the directory's permissions`,
        error,
      );
    }
    return contents;
  }
}

/** @param {any} contents */
function isWellFormed(contents) {
  /** @type {(list: unknown, key: (item: any) => unknown) => boolean} */
  const allHave = (list, key) => Array.isArray(list) && list.every((item) => typeof key(item) === 'string');
  return (
    contents?.format === FORMAT &&
    typeof contents.clientId === 'string' &&
    allHave(contents.directories, (directory) => directory?.path) &&
    allHave(contents.attempts, (attempt) => attempt?.request?.cwd) &&
    allHave(contents.hiddenIds, (id) => id)
  );
}

/**
 * @param {import('./types.mjs').Problem['reason']} reason
 * @param {string} what
 * @param {unknown} [cause]
 */
function fault(reason, what, cause) {
  return new TaskClientError('ledger', `the task record ${NAME} ${what}`, { reason, cause });
}
