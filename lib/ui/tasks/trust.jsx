import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Confirm, Hint, Section } from '../shared/parts.jsx';
import { ActFailure, Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

/**
 * The way on for a task whose check DSH's sandbox stopped.
 * @param {{ task: import('../shared/types.mjs').Detail, refresh: () => void }} props
 */
export function Trust({ task: { taskId, trustable, turn }, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  if (!trustable) {
    return (
      <Section title={t('trustTitle')}>
        <p>{t('trustWouldNotHelp')}</p>
      </Section>
    );
  }
  return (
    <Section title={t('trustTitle')}>
      <code>{trustable.repository}</code>
      {trustable.isTrusted ? (
        <>
          <p aria-live="polite">{t(turn ? 'trustedCheckAgain' : 'trustedAskAgain')}</p>
          <Hint>{t('trustTakenBack')}</Hint>
        </>
      ) : (
        <>
          <p>{t('trustHelp')}</p>
          <Problem summary={t('trustWarning')} />
          <div className="actions">
            <Confirm
              label={t('trust')}
              question={t('trustAsk')}
              yes={t('trustYes')}
              no={t('trustNo')}
              isBusy={isBusy}
              onConfirm={() => run(() => ask('trust', { taskId }))}
            />
          </div>
        </>
      )}
      <ActFailure failure={failure} />
    </Section>
  );
}
