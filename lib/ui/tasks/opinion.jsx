import { Button, Hint, Section } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

/** @typedef {NonNullable<import('../shared/types.mjs').Detail['review']>} Review */

/** @param {{ review: Review, onFinding?: (finding: import('../shared/types.mjs').Finding) => void }} props */
export function Opinion({ review, onFinding }) {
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
          {findings.map((finding, at) => (
            <p key={at}>
              {onFinding ? (
                <Button className="link" onPress={() => onFinding(finding)}>
                  <code>{`${finding.path}:${finding.line}`}</code>
                </Button>
              ) : (
                <code>{`${finding.path}:${finding.line}`}</code>
              )}{' '}
              {finding.text}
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
