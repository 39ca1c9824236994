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
      {settings && (
        <>
          {['config', 'env'].includes(settings.tokenSource) && <Hint>{t('ownToken')}</Hint>}
          <Snippet title={t('cli')} help={t('exampleHelp')} text={settings.commands.example} />
          <Snippet title={t('mcpStdio')} help={t('firstMcpHelp')} text={settings.commands.mcpStdio} />
        </>
      )}
    </Section>
  );
}
