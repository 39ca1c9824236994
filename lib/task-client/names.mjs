// What a page may know of a directory: no more of its path than tells it from the others.

import { basename, sep } from 'node:path';

/**
 * A drive's root has no other name than its path.
 * @param {string} path
 */
export const nameOf = (path) => basename(path) || path;

/**
 * Names each path by its shortest ending that no other has, such as `shop/docs` and `blog/docs`.
 * @param {string[]} paths
 * @returns {Map<string, string>}
 */
export function distinctNames(paths) {
  const all = [...new Set(paths)];
  /** @type {(path: string, depth: number) => string} */
  const ending = (path, depth) => path.split(sep).slice(-depth).join(sep) || path;
  return new Map(
    all.map((path) => {
      let depth = 1;
      while (all.some((other) => other !== path && ending(other, depth) === ending(path, depth))) depth += 1;
      return [path, ending(path, depth)];
    }),
  );
}
