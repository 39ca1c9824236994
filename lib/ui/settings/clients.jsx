import { useEffect, useRef, useState } from 'react';
import { ask } from '../shared/door.mjs';
import { count } from '../shared/format.mjs';
import { useAct, useLastKnown, usePoll } from '../shared/hooks.mjs';
import { Button, Confirm, Hint, Section, Snippet } from '../shared/parts.jsx';
import { ActFailure, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { ClientForm } from './client-form.jsx';

/** @import { Answers, Client } from '../shared/types.mjs' */

export function Clients() {
  const { t } = useShell();
  const { value: clients, failure, refresh } = usePoll(() => ask('clients'));
  const [isAdding, setAdding] = useState(false);
  const lastKnown = useLastKnown(clients);
  const [added, setAdded] = useState(/** @type {Answers['addClient'] | undefined} */ (undefined));
  const opener = useRef(/** @type {HTMLDivElement | null} */ (null));
  const focusOpener = () => opener.current?.querySelector('button')?.focus();
  /** @param {Answers['addClient']} [client] */
  function closeForm(client) {
    setAdding(false);
    if (client) setAdded(client);
    else focusOpener();
    refresh();
  }
  /** @param {string} name */
  function forget(name) {
    if (added?.name === name) setAdded(undefined);
    focusOpener();
    refresh();
  }
  return (
    <Section title={t('clients')}>
      <div className="row" ref={opener}>
        <Hint>{t('clientsHelp')}</Hint>
        <Button aria-expanded={isAdding} onPress={() => setAdding(!isAdding)}>
          {t('addClient')}
        </Button>
      </div>
      {isAdding && (
        <ClientForm
          presets={lastKnown?.presets ?? []}
          usualPresets={lastKnown?.usualPresets ?? []}
          onClose={closeForm}
        />
      )}
      <ReadFailure failure={failure} />
      {clients?.items.length === 0 && <Hint>{t('noClients')}</Hint>}
      <ul className="stack" hidden={!clients}>
        {lastKnown?.items.map((client) => (
          <ClientRow
            key={client.name}
            client={client}
            newToken={added?.name === client.name ? added.token : undefined}
            onRemoved={() => forget(client.name)}
          />
        ))}
      </ul>
    </Section>
  );
}

/**
 * A client that has just been added shows its token at once. Any other shows it when asked.
 * @param {{ client: Client, newToken?: string, onRemoved: () => void }} props
 */
function ClientRow({ client, newToken, onRemoved }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct();
  const { name, directories, permissionPresets, maxRunning, maxTokensPerDay, maxCostPerDay, approve } = client;
  const [token, setToken] = useState(newToken);
  useEffect(() => {
    if (newToken) setToken(newToken);
  }, [newToken]);
  const toggleToken = async () => setToken(token ? undefined : await ask('clientToken', { name }));
  const limits = [
    directories?.join(', ') || t('anyDirectory'),
    permissionPresets?.join(', '),
    maxRunning && t('runningCap', { count: maxRunning }),
    maxTokensPerDay && t('tokenCap', { count: count(maxTokensPerDay) }),
    maxCostPerDay && t('costCap', { amount: `$${maxCostPerDay}` }),
    approve && t('approve'),
  ];
  return (
    <li className="stack">
      <div className="row">
        <div>
          <p>{name}</p>
          <Hint>{limits.filter(Boolean).join(' · ')}</Hint>
        </div>
        <Button onPress={() => run(toggleToken)}>{t(token ? 'hideToken' : 'showToken')}</Button>
        <Confirm
          label={t('remove')}
          question={t('removeAsk')}
          yes={t('removeYes', { name })}
          isBusy={isBusy}
          onConfirm={() => run(() => ask('removeClient', { name }).then(onRemoved))}
        />
      </div>
      {token && <Snippet hasFocus title={t('tokenOf', { name })} help={t('tokenHelp', { name })} text={token} />}
      <ActFailure failure={failure} />
    </li>
  );
}
