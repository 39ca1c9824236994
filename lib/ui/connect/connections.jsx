// The MCP clients of this computer, each with the button that connects or disconnects it.

import { useState } from 'react';
import { ask } from '../shared/door.mjs';
import { useAct, useLastKnown, usePoll } from '../shared/hooks.mjs';
import { Button, Hint, Section, Snippet } from '../shared/parts.jsx';
import { ActFailure, Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

/** @import { Standing } from '../shared/types.mjs' */

const NAMES = { claude: 'Claude Code', codex: 'Codex', cursor: 'Cursor', opencode: 'opencode' };
/** Each read parses the clients' files, of which Claude Code's can be large. */
const CLIENTS_POLL_MS = 5000;
/** @type {Partial<Record<Standing['state'], string>>} */
const COLOURS = { connected: 'completed', elsewhere: 'waiting', unsafe: 'waiting', unreadable: 'error' };

export function Connections() {
  const { t } = useShell();
  const { value, refresh } = usePoll(() => ask('connections'), '', CLIENTS_POLL_MS);
  const clients = useLastKnown(value);
  // Hidden and not removed, so that one failed read loses no tick. Each page that has this says why it failed.
  return (
    <div hidden={!value}>
      <Section title={t('connect')}>
        <Hint>{t(clients?.length === 0 ? 'noClientFound' : 'connectHelp')}</Hint>
        <ul className="stack connections">
          {clients?.map((standing) => (
            <Connection key={standing.client} polled={standing} refresh={refresh} />
          ))}
        </ul>
        {clients?.some(({ state }) => state === 'connected') && (
          <Snippet title={t('tryIt')} help={t('tryItHelp')} text={t('firstSentence')} />
        )}
      </Section>
    </div>
  );
}

/** @param {{ polled: Standing, refresh: () => void }} props */
function Connection({ polled, refresh }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct(refresh);
  const [allow, setAllow] = useState(false);
  const [press, setPress] = useState(/** @type {{ reply: Standing, over: Standing } | undefined} */ (undefined));
  // The reply to a press is newer than the last read, until the next one arrives.
  const { client, file, state, problem, canAllow, isAllowed } = press?.over === polled ? press.reply : polled;
  const name = NAMES[client];
  const hasOurEntry = ['connected', 'elsewhere', 'unsafe'].includes(state);
  const action = hasOurEntry ? 'disconnect' : 'connectIt';

  async function toggle() {
    const reply = await (hasOurEntry ? ask('disconnect', { client }) : ask('connect', { client, allow }));
    setPress({ reply, over: polled });
    setAllow(false);
  }
  return (
    <li className="stack" aria-label={name}>
      <div className="row">
        <div>
          <p className="named">
            {name} <span className={`hint light ${COLOURS[state] ?? ''}`}>{t(`link.${state}`)}</span>
          </p>
          <Hint>{file}</Hint>
        </div>
        {(hasOurEntry || state === 'notConnected') && (
          <Button
            className={hasOurEntry ? undefined : 'primary'}
            aria-label={`${t(action)} ${name}`}
            isBusy={isBusy}
            onPress={() => run(toggle)}
          >
            {t(action)}
          </Button>
        )}
      </div>
      {state === 'notConnected' && canAllow && (
        <label className="check">
          <input type="checkbox" checked={allow} onChange={({ target }) => setAllow(target.checked)} />
          {t('allowTools', { name })}
        </label>
      )}
      {press?.reply.state === state && (
        <p aria-live="polite">{t(state === 'connected' ? 'restartToUse' : 'restartToForget', { name })}</p>
      )}
      {state === 'connected' && canAllow && <Hint>{t(isAllowed ? 'toolsAllowed' : 'toolsAsk', { name })}</Hint>}
      {state !== 'connected' && state !== 'notConnected' && (
        <Problem summary={t(`linkHelp.${state}`)} message={problem ?? undefined} />
      )}
      <ActFailure failure={failure} />
    </li>
  );
}
