import { Hint, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

/** @typedef {NonNullable<import('../shared/types.mjs').Detail['review']>} Review */

/** @param {Review | null | undefined} review */
export const isRejected = (review) => review?.approved === false && !review.stale;

/** @param {{ review: Review }} props */
export function Opinion({ review }) {
  const { t } = useShell();
  const { approved, stale, problem, requirements = [], findings = [] } = review;
  const isCurrent = typeof approved === 'boolean' && !stale;
  return (
    <Section title={t('opinion')}>
      {isCurrent ? (
        <>
          <p className="meta">
            <span className={`light ${approved ? 'completed' : 'error'}`}>
              {t(approved ? 'opinion.approved' : 'opinion.rejected')}
            </span>
          </p>
          {requirements.map(({ text, met }, at) => !met && <p key={at}>{t('opinion.unmet', { text })}</p>)}
          {findings.map(({ path, line, text }, at) => (
            <p key={at}>
              <code>{`${path}:${line}`}</code> {text}
            </p>
          ))}
        </>
      ) : (
        <p>{stale ? t('opinion.stale') : t('opinion.none', { problem: problem ?? '' })}</p>
      )}
      <Hint>{t('opinionHelp')}</Hint>
    </Section>
  );
}
