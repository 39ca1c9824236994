// The page in DSH's settings.

import { Connections } from '../connect/connections.jsx';
import { readSettings } from '../shared/door.mjs';
import { clock, duration, moment, nameOf } from '../shared/format.mjs';
import { usePoll } from '../shared/hooks.mjs';
import { Definitions, Hint, Section, Snippet } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { Calls } from './calls.jsx';
import { Clients } from './clients.jsx';
import { Health, Problems } from './health.jsx';
import { TrustedRepositories } from './trusted.jsx';

/** @import { Reading, Settings } from '../shared/types.mjs' */

export function Panel() {
  const { value: settings, failure } = usePoll(readSettings);
  // The tables come last, so that their growth does not move a button from under the pointer.
  return (
    <div className="dsh-rpc dsh-rpc-ui">
      <Header value={settings} failure={failure} />
      <Connections />
      {settings && (
        <>
          {!settings.readProblem && <TaskCounts settings={settings} />}
          <Connection settings={settings} />
          <Commands settings={settings} />
        </>
      )}
      {/* Hidden and not removed, so that one failed read loses no form. */}
      <div hidden={!settings}>
        <Clients />
        <TrustedRepositories />
      </div>
      {settings && <Calls settings={settings} />}
    </div>
  );
}

/** @param {Reading<Settings>} props */
function Header({ value: settings, failure }) {
  const { t } = useShell();
  return (
    <header>
      <div className="row">
        <div>
          <h2>{t('title')}</h2>
          <Hint>{t('summary')}</Hint>
        </div>
        <div className="aside">
          <Health value={settings} failure={failure} />
          {settings && <Hint>{`v${settings.version} · ${t('refreshed', { time: clock(Date.now()) })}`}</Hint>}
        </div>
      </div>
      <Problems value={settings} failure={failure} />
    </header>
  );
}

/** @param {{ settings: Settings }} props */
function TaskCounts({ settings }) {
  const { t } = useShell();
  /** @type {[string, number][]} */
  const counts = Object.entries(settings.taskCounts).map(([status, count]) => [nameOf(t, 'status', status), count]);
  return (
    <Section title={t('tasks')}>
      {counts.length > 0 ? <Definitions look="tiles" entries={counts} /> : <Hint>{t('noTasks')}</Hint>}
    </Section>
  );
}

/** @param {{ settings: Settings }} props */
function Connection({ settings }) {
  const { t } = useShell();
  return (
    <Section title={t('connection')}>
      <Definitions
        look="facts"
        entries={[
          [t('url'), settings.origin + settings.path],
          [t('protocol'), settings.protocol],
          [t('tokenSource'), t(`token.${settings.tokenSource}`)],
          [t('remote'), t(settings.config.allowRemote ? 'remoteOn' : 'remoteOff')],
          [t('uptime'), duration(t, settings.servedForMs)],
          [t('pid'), settings.pid],
          [t('runtime'), `Node ${settings.node}`],
          [t('calls'), settings.calls.total],
          [t('failures'), settings.calls.errors],
        ]}
      />
      <Hint>{t('countedSince', { time: moment(settings.startedAt) })}</Hint>
    </Section>
  );
}

/** @param {{ settings: Settings }} props */
function Commands({ settings: { commands, patchRow, tokenSource } }) {
  const { t } = useShell();
  const isInFile = tokenSource === 'file' || tokenSource === 'generated';
  const snippet = (/** @type {string} */ name, /** @type {string} */ text) => (
    <Snippet title={t(name)} help={t(`${name}Help`)} text={text} />
  );
  return (
    <Section title={t('commandLine')}>
      {!isInFile && <p>{t('ownToken')}</p>}
      {snippet('cli', commands.cli)}
      {snippet('example', commands.example)}
      {snippet('setup', commands.setup)}
      {snippet('patchRow', patchRow)}
    </Section>
  );
}
