// Checks that a directory or a delivered file is still the one that was recorded.

import { realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import { because, TaskClientError } from './error.mjs';
import { nameOf } from './names.mjs';

/** @param {string} path */
export async function realDirectory(path) {
  if (typeof path !== 'string' || !isAbsolute(path)) {
    throw new TaskClientError('directory', 'a directory must be given by its absolute path');
  }
  /** @type {(why: string, cause?: unknown) => Error} */
  const unusable = (why, cause) =>
    new TaskClientError('directory', `"${nameOf(path)}" ${why}; choose another`, { cause });
  const [real, found] = await Promise.all([realpath(path), stat(path)]).catch((error) => {
    throw unusable(`cannot be opened${because(error)}`, error);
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
    const isSame = relative(path, real) === '' && file.isFile() && file.ctimeMs <= notAfter;
    return isInside(cwd, real) && isSame ? `${file.ino}:${file.size}:${file.mtimeNs}` : null;
  } catch {
    return null;
  }
}

/**
 * The file if it is still there, or else the nearest directory above it. No link leads it out of `cwd`.
 * @param {string} cwd
 * @param {string} path
 */
export async function nearestPlace(cwd, path) {
  for (let place = path; isInside(cwd, place); place = dirname(place)) {
    const real = await realpath(place).catch(() => undefined);
    if (real && relative(place, real) === '') return place;
  }
  return cwd;
}

/**
 * @param {string} cwd
 * @param {string} path
 */
function isInside(cwd, path) {
  const within = relative(cwd, path);
  return within !== '' && !isAbsolute(within) && within.split(sep)[0] !== '..';
}
