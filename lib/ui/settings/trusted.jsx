import { ask } from '../shared/door.mjs';
import { useAct, usePoll } from '../shared/hooks.mjs';
import { Button, Hint, Section } from '../shared/parts.jsx';
import { ActFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

export function TrustedRepositories() {
  const { t } = useShell();
  const { value: repositories, refresh } = usePoll(() => ask('trusted'));
  const { run, isBusy, failure } = useAct(refresh);
  return (
    <Section title={t('trusted')}>
      <Hint>{t('trustedHelp')}</Hint>
      {repositories?.length === 0 && <Hint>{t('noneTrusted')}</Hint>}
      <ul className="stack">
        {repositories?.map((repository) => (
          <li key={repository} className="row">
            <p>
              <code>{repository}</code>
            </p>
            <Button
              aria-label={t('removeYes', { name: repository })}
              isBusy={isBusy}
              onPress={() => run(() => ask('distrust', { repository }))}
            >
              {t('remove')}
            </Button>
          </li>
        ))}
      </ul>
      <ActFailure failure={failure} />
    </Section>
  );
}
