import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { useKept } from '../shared/kept.mjs';
import { Button, Section } from '../shared/parts.jsx';
import { ActFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

const NO_DRAFT = { text: '', key: '' };

/**
 * @param {object} props
 * @param {{ sessionId?: string, from?: string }} props.place
 * @param {import('react').Ref<HTMLTextAreaElement>} props.field
 * @param {(taskId: string) => void} props.onSent
 */
export function FollowUp({ place, field, onSent }) {
  const { t, restoreSession } = useShell();
  const { run, isBusy, failure } = useAct();
  const [draft, setDraft] = useKept(`draft:${place.sessionId ?? place.from}`, NO_DRAFT);
  /** @param {string} text */
  function type(text) {
    // With the key, sending the same text again after a lost reply runs nothing twice.
    setDraft({ text, key: `page:${Date.now()}:${Math.random()}` });
  }
  async function send() {
    if (place.sessionId) await restoreSession(place.sessionId);
    const taskId = await ask('followUp', { ...place, ...draft });
    type('');
    onSent(taskId);
  }
  const isBlank = !draft.text.trim();
  /** @param {import('react').KeyboardEvent} event */
  function sendOnControlEnter({ key, ctrlKey, metaKey, nativeEvent }) {
    if (key === 'Enter' && (ctrlKey || metaKey) && !nativeEvent.isComposing && !isBlank) run(send);
  }
  return (
    <Section title={t('followUp')}>
      <textarea
        ref={field}
        rows={3}
        aria-label={t('followUp')}
        placeholder={t(place.sessionId ? 'followUpHelp' : 'followUpOfAPlan')}
        value={draft.text}
        onChange={({ target }) => type(target.value)}
        onKeyDown={sendOnControlEnter}
      />
      <div className="actions">
        <Button isBusy={isBusy || isBlank} onPress={() => run(send)}>
          {t('send')}
        </Button>
      </div>
      <ActFailure failure={failure} />
    </Section>
  );
}
