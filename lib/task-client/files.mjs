// Checks that a directory or a delivered file is still the one that was recorded.

import { realpath, stat } from 'node:fs/promises';
import { basename, isAbsolute, relative, sep } from 'node:path';
import { errno, TaskClientError } from './error.mjs';

/**
 * What a page may know of a directory. A drive's root has no other name than its path.
 * @param {string} path
 */
export const nameOf = (path) => basename(path) || path;

/** @param {string} path */
export async function realDirectory(path) {
  if (typeof path !== 'string' || !isAbsolute(path)) {
    throw new TaskClientError('directory', 'a directory must be given by its absolute path');
  }
  /** @type {(why: string, cause?: unknown) => Error} */
  const unusable = (why, cause) => new TaskClientError('directory', `"${nameOf(path)}" ${why}; choose another`, cause);
  const [real, found] = await Promise.all([realpath(path), stat(path)]).catch((error) => {
    throw unusable(`cannot be opened (${errno(error)})`, error);
  });
  if (!found.isDirectory()) throw unusable('is not a directory');
  return real;
}

/**
 * Throws if a real path recorded earlier now leads somewhere else.
 * @param {string} path
 */
export async function recheckDirectory(path) {
  if (relative(path, await realDirectory(path)) !== '') {
    throw new TaskClientError('directory', `"${nameOf(path)}" now leads somewhere else; choose the directory again`);
  }
}

/**
 * Something that differs once the file is edited or replaced. Null unless `path` is still the real
 * path of a regular file inside `cwd`, untouched since `notAfter`.
 * @param {string} cwd
 * @param {string} path
 */
export async function fingerprint(cwd, path, notAfter = Infinity) {
  try {
    const [real, file] = await Promise.all([realpath(path), stat(path, { bigint: true })]);
    const within = relative(cwd, real);
    const isInside = !isAbsolute(within) && within.split(sep)[0] !== '..';
    const isSame = relative(path, real) === '' && file.isFile() && file.ctimeMs <= notAfter;
    return isInside && isSame ? `${file.ino}:${file.size}:${file.mtimeNs}` : null;
  } catch {
    return null;
  }
}
