import { useEffect, useRef, useState } from 'react';
import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button, Hint } from '../shared/parts.jsx';
import { ActFailure, Problem } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

/** @import { Answers, Failure } from '../shared/types.mjs' */

const LIMITS = ['maxRunning', 'maxTokensPerDay', 'maxCostPerDay'];

/**
 * The limits go as they were typed, since the bridge reads them as its command line does.
 * @param {FormData} form
 */
function clientOf(form) {
  const text = (/** @type {string} */ name) => `${form.get(name)}`.trim();
  return {
    name: text('name'),
    directories: text('directories') ? text('directories').split(/\s*\n\s*/) : [],
    anyDir: form.has('anyDir'),
    permissionPresets: form.getAll('presets').map(String),
    ...Object.fromEntries(LIMITS.map((name) => [name, text(name)])),
    approve: form.has('approve'),
  };
}

/**
 * The field that a refusal is about, if any.
 * @param {Failure} [failure]
 */
function fieldOf(failure) {
  const kind = failure?.data?.kind ?? '';
  if (['client/exists', 'client/bad-name'].includes(kind)) return 'name';
  if (kind === 'client/bad-limit') return LIMITS.find((name) => name === failure?.data?.details);
  if (kind === 'client/no-directory' || /director/.test(failure?.message ?? '')) return 'directories';
  return undefined;
}

/** @param {HTMLElement | null} element */
const focus = (element) => element?.focus();

/** @param {{ presets: string[], usualPresets: string[], onClose: (added?: Answers['addClient']) => void }} props */
export function ClientForm({ presets, usualPresets, onClose }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct();
  const [hasNoPreset, setNoPreset] = useState(false);
  // Apart from the boxes, which go and come back with the list of presets.
  const [ticks, setTicks] = useState(/** @type {Record<string, boolean>} */ ({}));
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));
  const field = hasNoPreset ? 'presets' : fieldOf(failure);
  useEffect(() => {
    focus(form.current?.querySelector(`[name="${field}"]`) ?? null);
    form.current?.querySelector('[role=alert]')?.scrollIntoView({ block: 'center' });
  }, [field, failure]);
  /** @param {import('react').FormEvent<HTMLFormElement>} event */
  function submit(event) {
    event.preventDefault();
    const client = clientOf(new FormData(event.currentTarget));
    setNoPreset(client.permissionPresets.length === 0);
    if (client.permissionPresets.length > 0) run(() => ask('addClient', client).then(onClose));
  }
  /** @param {string} name */
  function mistakeIn(name) {
    if (name !== field) return null;
    const isKnown = name === 'name' || failure?.data?.kind === 'client/no-directory';
    if (isKnown) return <ActFailure failure={failure} isSaidInFull />;
    return <Problem summary={t(`bad.${name}`)} />;
  }
  // The first that is ticked becomes the client's default, so the wide ones come last.
  const rank = (/** @type {string} */ preset) =>
    usualPresets.includes(preset) ? usualPresets.indexOf(preset) : usualPresets.length;
  return (
    <form ref={form} className="stack" aria-label={t('addClient')} noValidate onSubmit={submit}>
      <label>
        {t('name')}
        <input ref={focus} name="name" required autoComplete="off" />
      </label>
      {mistakeIn('name')}
      <label>
        {t('directories')}
        <textarea name="directories" rows={2} />
      </label>
      {mistakeIn('directories')}
      <label className="check">
        <input name="anyDir" type="checkbox" />
        {t('anyDirectory')}
      </label>
      <fieldset className="stack" aria-label={t('presets')}>
        <Hint>{t('presetsHelp')}</Hint>
        {presets
          .toSorted((one, other) => rank(one) - rank(other))
          .map((preset) => (
            <label key={preset} className="check">
              <input
                name="presets"
                type="checkbox"
                value={preset}
                checked={ticks[preset] ?? usualPresets.includes(preset)}
                onChange={({ target }) => setTicks({ ...ticks, [preset]: target.checked })}
              />
              {preset}
            </label>
          ))}
      </fieldset>
      {mistakeIn('presets')}
      {LIMITS.map((name) => (
        <div key={name} className="stack">
          <label>
            {t(name)}
            <input name={name} placeholder={t('noLimit')} />
          </label>
          {mistakeIn(name)}
        </div>
      ))}
      <label className="check">
        <input name="approve" type="checkbox" />
        {t('approve')}
      </label>
      <Hint>{t('approveHelp')}</Hint>
      {!field && <ActFailure failure={failure} />}
      <div className="actions">
        <button type="submit" className="primary" aria-disabled={isBusy}>
          {t('add')}
        </button>
        <Button onPress={() => onClose()}>{t('giveUp')}</Button>
      </div>
    </form>
  );
}
