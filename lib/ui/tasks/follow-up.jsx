import { useState } from 'react';
import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Button, Section } from '../shared/parts.jsx';
import { ActFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';

/** By session, or by plan. What was typed outlasts a look at another task, and a failed read. */
const drafts = new Map();

/** @param {{ place: { sessionId?: string, from?: string }, onOpen: (taskId: string) => void }} props */
export function FollowUp({ place, onOpen }) {
  const name = place.sessionId ?? place.from;
  const { t } = useShell();
  const { run, isBusy, failure } = useAct();
  const [draft, setDraft] = useState(drafts.get(name) ?? { text: '', key: '' });
  /** @param {string} text */
  function type(text) {
    // With the key, sending the same text again after a lost reply runs nothing twice.
    drafts.set(name, { text, key: `page:${Date.now()}:${Math.random()}` });
    setDraft(drafts.get(name));
  }
  async function send() {
    const taskId = await ask('followUp', { ...place, ...draft });
    type('');
    onOpen(taskId);
  }
  const isBlank = !draft.text.trim();
  /** @param {import('react').KeyboardEvent} event */
  function sendOnControlEnter({ key, ctrlKey, metaKey, nativeEvent }) {
    if (key === 'Enter' && (ctrlKey || metaKey) && !nativeEvent.isComposing && !isBlank) run(send);
  }
  return (
    <Section title={t('followUp')}>
      <textarea
        rows={3}
        aria-label={t('followUp')}
        placeholder={t('followUpHelp')}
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
