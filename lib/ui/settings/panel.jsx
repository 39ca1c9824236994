// The page in DSH's settings.

import { readSettings } from '../shared/door.mjs';
import { clock, duration, moment, nameOf } from '../shared/format.mjs';
import { usePoll } from '../shared/hooks.mjs';
import { Definitions, Hint, Section, Snippet } from '../shared/parts.jsx';
import { Problem, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { Calls } from './calls.jsx';
import { Clients } from './clients.jsx';

/** @import { Reading, Settings } from '../shared/types.mjs' */

export function Panel() {
  const { value: settings, failure } = usePoll(readSettings);
  // The tables come last, so that their growth does not move a button from under the pointer.
  return (
    <div className="dsh-rpc dsh-rpc-ui">
      <Header value={settings} failure={failure} />
      {settings && (
        <>
          {!settings.readProblem && <TaskCounts settings={settings} />}
          <Connection settings={settings} />
          <Commands settings={settings} />
        </>
      )}
      {/* Hidden and not removed, so that one failed read loses neither a form nor a new token. */}
      <div hidden={!settings}>
        <Clients />
      </div>
      {settings && <Calls settings={settings} />}
    </div>
  );
}

/** @param {Reading<Settings>} reading */
function stateOf({ value, failure }) {
  if (failure) return failure.isSignedOut ? 'signedOut' : 'offline';
  if (!value) return 'connecting';
  return value.ledgerProblem || value.readProblem ? 'impaired' : 'online';
}

/** @param {Reading<Settings>} props */
function Header({ value: settings, failure }) {
  const { t } = useShell();
  const state = stateOf({ value: settings, failure });
  const ledgerProblem = settings?.ledgerProblem ?? settings?.readProblem;
  return (
    <header>
      <div className="row">
        <div>
          <h2>{t('title')}</h2>
          <Hint>{t('summary')}</Hint>
        </div>
        <div className="aside">
          <p role="status" className={`light ${state}`}>
            {t(state)}
          </p>
          {settings && <Hint>{`v${settings.version} · ${t('refreshed', { time: clock(Date.now()) })}`}</Hint>}
        </div>
      </div>
      <ReadFailure failure={failure} />
      {ledgerProblem && <Problem summary={t('ledgerProblem')} message={ledgerProblem} />}
      {settings?.refusedEdit && <Problem summary={t('editRefused')} message={settings.refusedEdit} />}
      {settings?.untestedHost && <Problem summary={t('untestedHost', { version: settings.untestedHost })} />}
      {settings?.lost.map(({ feature, cause }) => (
        <Problem key={feature} summary={t('featureLost', { feature: nameOf(t, 'feature', feature) })} message={cause} />
      ))}
      {settings?.tasksWaiting ? <Problem summary={t('waiting', { count: settings.tasksWaiting })} /> : null}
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
  const snippet = (/** @type {string} */ name, /** @type {string} */ text, help = `${name}Help`) => (
    <Snippet title={t(name)} help={t(help)} text={text} />
  );
  return (
    <Section title={t('connect')}>
      {!isInFile && <p>{t('ownToken')}</p>}
      {snippet('cli', commands.cli)}
      {snippet('example', commands.example)}
      {snippet('mcpStdio', commands.mcpStdio)}
      {snippet('mcpHttp', commands.mcpHttp, isInFile ? 'mcpHttpHelp' : 'mcpHttpOwnTokenHelp')}
      {snippet('setup', commands.setup)}
      {snippet('patchRow', patchRow)}
    </Section>
  );
}
