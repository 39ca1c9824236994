import { Connections } from '../connect/connections.jsx';
import { readSettings } from '../shared/door.mjs';
import { usePoll } from '../shared/hooks.mjs';
import { Hint, Section, Snippet } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';

export function FirstTask() {
  const { t } = useShell();
  const { value: settings } = usePoll(readSettings, '', Infinity);
  return (
    <Section title={t('firstTask')}>
      <Hint>{t('firstTaskHelp')}</Hint>
      <Connections />
      {settings && (
        <Section title={t('commandLine')}>
          {['config', 'env'].includes(settings.tokenSource) && <Hint>{t('ownToken')}</Hint>}
          <Snippet title={t('example')} help={t('exampleHelp')} text={settings.commands.example} />
        </Section>
      )}
    </Section>
  );
}
