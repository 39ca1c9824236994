import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button, Hint } from '../shared/parts.jsx';
import { ActFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

/** @import { Answers, Client } from '../shared/types.mjs' */

/**
 * An empty field is left out.
 * @param {FormData} form
 * @returns {Client & { anyDir: boolean }}
 */
function clientOf(form) {
  const text = (/** @type {string} */ name) => `${form.get(name)}`.trim();
  const list = (/** @type {string} */ name, /** @type {RegExp} */ separator) =>
    text(name) ? text(name).split(separator).filter(Boolean) : undefined;
  const number = (/** @type {string} */ name) => (text(name) ? Number(text(name)) : undefined);
  return {
    name: text('name'),
    directories: list('directories', /\s*\n\s*/),
    anyDir: form.has('anyDir'),
    permissionPresets: list('presets', /[\s,，、]+/),
    maxRunning: number('maxRunning'),
    maxTokensPerDay: number('maxTokensPerDay'),
    approve: form.has('approve'),
  };
}

/** @param {HTMLElement | null} element */
const focus = (element) => element?.focus();

/** @param {{ onClose: (added?: Answers['addClient']) => void }} props */
export function ClientForm({ onClose }) {
  const { t } = useShell();
  const { run, isBusy, failure } = useAct();
  /** @param {import('react').FormEvent<HTMLFormElement>} event */
  function submit(event) {
    event.preventDefault();
    const client = clientOf(new FormData(event.currentTarget));
    run(() => ask('addClient', { client }).then(onClose));
  }
  return (
    <form className="stack" aria-label={t('addClient')} onSubmit={submit}>
      <label>
        {t('name')}
        <input ref={focus} name="name" required autoComplete="off" />
      </label>
      <label>
        {t('directories')}
        <textarea name="directories" rows={2} />
      </label>
      <label className="check">
        <input name="anyDir" type="checkbox" />
        {t('anyDirectory')}
      </label>
      <label>
        {t('presets')}
        <input name="presets" defaultValue="workspace-write, read-only" />
        <span className="hint">{t('presetsHelp')}</span>
      </label>
      {['maxRunning', 'maxTokensPerDay'].map((name) => (
        <label key={name}>
          {t(name)}
          <input name={name} type="number" min={1} placeholder={t('noLimit')} />
        </label>
      ))}
      <label className="check">
        <input name="approve" type="checkbox" />
        {t('approve')}
      </label>
      <Hint>{t('approveHelp')}</Hint>
      <div className="actions">
        <button type="submit" className="primary" aria-disabled={isBusy}>
          {t('add')}
        </button>
        <Button onPress={() => onClose()}>{t('giveUp')}</Button>
      </div>
      <ActFailure failure={failure} />
    </form>
  );
}
