import { useRef, useState } from 'react';
import { ask } from '../shared/door.mjs';
import { count } from '../shared/format.mjs';
import { useAct, usePoll } from '../shared/hooks.mjs';
import { Button, Confirm, Hint, Section, Snippet } from '../shared/parts.jsx';
import { ActFailure, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { ClientForm } from './client-form.jsx';

/** @import { Answers, Client } from '../shared/types.mjs' */

/**
 * It is shown only once, so it outlasts a visit to another page, and a reload asks first.
 * @type {Answers['addClient'] | undefined}
 */
let unsaved;
const askBeforeLeaving = (/** @type {Event} */ event) => event.preventDefault();

export function Clients() {
  const { t } = useShell();
  const { value: clients, failure, refresh } = usePoll(() => ask('clients'));
  const [isAdding, setAdding] = useState(false);
  const [added, showAdded] = useState(unsaved);
  /** @param {Answers['addClient']} [client] */
  function setAdded(client) {
    unsaved = client;
    showAdded(client);
    if (client) addEventListener('beforeunload', askBeforeLeaving);
    else removeEventListener('beforeunload', askBeforeLeaving);
  }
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
        <ClientForm presets={clients?.presets ?? []} usualPresets={clients?.usualPresets ?? []} onClose={closeForm} />
      )}
      {added && (
        <Snippet
          key={added.name}
          hasFocus
          title={t('newToken', { name: added.name })}
          help={t('newTokenHelp', { name: added.name })}
          text={added.token}
        />
      )}
      {added && (
        <div className="actions">
          <Button onPress={() => forget(added.name)}>{t('tokenSaved')}</Button>
        </div>
      )}
      <ReadFailure failure={failure} />
      {clients?.items.length === 0 && <Hint>{t('noClients')}</Hint>}
      <ul className="stack">
        {clients?.items.map((client) => (
          <ClientRow key={client.name} client={client} onRemoved={() => forget(client.name)} />
        ))}
      </ul>
    </Section>
  );
}

/** @param {{ client: Client, onRemoved: () => void }} props */
function ClientRow({ client, onRemoved }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct();
  const { name, directories, permissionPresets, maxRunning, maxTokensPerDay, maxCostPerDay, approve } = client;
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
        <Confirm
          label={t('remove')}
          question={t('removeAsk')}
          yes={t('removeYes', { name })}
          isBusy={isBusy}
          onConfirm={() => run(() => ask('removeClient', { name }).then(onRemoved))}
        />
      </div>
      <ActFailure failure={failure} />
    </li>
  );
}
