import { range } from '../../__test__/support/helpers.mjs';
import { makeRepository } from '../../__test__/support/repositories.mjs';

export function largeRepository(count = 20_000, more = {}) {
  const files = range(count).map((n) => [`d${n % 400}/f${n}.txt`, `line of file ${n}\n`.repeat(100)]);
  return makeRepository({ ...Object.fromEntries(files), ...more });
}
