// A verdict in one line. In English it is, word for word, that of `src/api/verdict_line.rs`.

import { firstFew } from '../shared/format.mjs';

/** @import { Detail, Translate } from '../shared/types.mjs' */
/** @typedef {NonNullable<Detail['check']>} Check */

/**
 * @param {Translate} t
 * @param {{ check?: Check | null, unchanged?: boolean }} task
 */
export function verdictLine(t, { check, unchanged }) {
  const parts = unchanged ? [t('line.unchanged')] : [];
  if (check) {
    const details = detailsOf(t, check).join(t('line.then'));
    const head = t(`line.${check.verdict ?? 'none'}`) + (details ? t('line.details', { details }) : '');
    parts.push(head + clausesOf(t, check).join(''));
  }
  return parts.join(t('line.then'));
}

/** @param {Translate} t @param {string} key @param {number} count */
const counted = (t, key, count) => t(`line.${key}.${count === 1 ? 'one' : 'many'}`, { count });

/** @param {Translate} t @param {Check} check */
function detailsOf(t, { verdict, before, proof, tests, rounds }) {
  const details = [];
  if (verdict === 'flaky' || verdict === 'stale') details.push(t(`line.why.${verdict}`));
  if (verdict === 'no-worse' && tests) details.push(counted(t, 'oldFailures', tests.failed));
  const goesWithoutSaying = verdict === 'no-worse' || (proof && before === 'passed');
  if (before && !goesWithoutSaying) details.push(t(`line.before.${before}`));
  if (rounds > 0) details.push(counted(t, 'repairs', rounds));
  return details;
}

/** @param {Translate} t @param {Check} check */
function clausesOf(t, check) {
  const { verdict, proof, tests, edited, originalTests, bestRound } = check;
  const hasOnlyOldFailures = verdict === 'failed' && !tests?.broken && !tests?.newFailures;
  return [
    proofOf(t, check),
    listed(t, 'broken', tests?.broken),
    listed(t, 'newFailures', tests?.newFailures),
    hasOnlyOldFailures ? listed(t, 'stillFailing', tests?.stillFailing) : '',
    listed(t, proof === 'none' ? 'alsoEdited' : 'edited', edited),
    edited && originalTests ? t(`line.originals.${originalTests}`) : '',
    listed(t, 'gone', tests?.gone),
    typeof bestRound === 'number' ? t(bestRound === 0 ? 'line.bestTry' : 'line.bestRepair', { round: bestRound }) : '',
    listed(t, 'restsOn', check.restsOn),
  ];
}

/** @param {Translate} t @param {Check} check */
function proofOf(t, { verdict, proof, newTests, tests, inseparable }) {
  if (proof === 'none') return t('line.untested');
  if (proof === 'failed-before' && verdict === 'no-worse') return listed(t, 'fixed', tests?.fixed);
  if (proof !== 'new-tests' || !newTests) return listed(t, 'inseparable', inseparable);
  if (newTests.cannotLoad) return t('line.newTests.cannotLoad');
  return newTests.failed ? counted(t, 'newTests', newTests.failed) : t('line.newTests.some');
}

/** @param {Translate} t @param {string} key @param {string[]} all */
function listed(t, key, all = []) {
  return all.length === 0 ? '' : t(`line.${key}`, { names: firstFew(t, all) });
}
