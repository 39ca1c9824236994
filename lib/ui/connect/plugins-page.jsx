// What the plugin draws on DSH's Plugins page.

import { Health, Problems } from '../settings/health.jsx';
import { readSettings } from '../shared/door.mjs';
import { usePoll } from '../shared/hooks.mjs';
import { Button, Hint } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { Connections } from './connections.jsx';

/** On the plugin's own entry. DSH calls it running as soon as it has loaded, so this gives the bridge's true state. */
export function PluginEntry() {
  const { t } = useShell();
  const reading = usePoll(readSettings);
  return (
    <div className="dsh-rpc-plugin dsh-rpc-ui">
      <header>
        <div className="row">
          <Health {...reading} />
          <Hint>{t('moreInSettings')}</Hint>
        </div>
        <Problems {...reading} />
      </header>
      <Connections />
    </div>
  );
}

/**
 * Shown once the person has switched the plugin on.
 * @param {{ onDismiss: () => void, onOpenDetails: () => void }} props
 */
export function JustEnabled({ onDismiss, onOpenDetails }) {
  const { t } = useShell();
  return (
    <aside className="dsh-rpc-toast calm dsh-rpc-ui" aria-label={t('title')}>
      <strong>{t('enabled')}</strong>
      <p>{t('enabledHelp')}</p>
      <div className="actions">
        <Button className="primary" onPress={onOpenDetails}>
          {t('connect')}
        </Button>
        <Button onPress={onDismiss}>{t('dismiss')}</Button>
      </div>
    </aside>
  );
}
