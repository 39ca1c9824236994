// Small pieces that both pages use.

import { useEffect, useRef, useState } from 'react';
import { useShell } from './shell.mjs';

/** @import { ReactNode } from 'react' */

/** @param {{ title: string, children: ReactNode }} props */
export const Section = ({ title, children }) => (
  <section aria-label={title}>
    <h3>{title}</h3>
    {children}
  </section>
);

/** @param {{ children: ReactNode }} props */
export const Hint = ({ children }) => <p className="hint">{children}</p>;

/** @param {{ look: 'facts' | 'tiles', entries: [string, ReactNode][] }} props */
export const Definitions = ({ look, entries }) => (
  <dl className={look}>
    {entries.map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

/**
 * It ignores the second click of a double click, which may land on a button that the first one
 * revealed. While busy it is not `disabled`, which would drop the keyboard's focus.
 * @param {{ onPress: () => void, isBusy?: boolean } & import('react').ComponentProps<'button'>} props
 */
export const Button = ({ onPress, isBusy, ...rest }) => (
  <button type="button" aria-disabled={isBusy} onClick={(event) => event.detail > 1 || isBusy || onPress()} {...rest} />
);

/**
 * The second click of a double click must not move the focus from the safe choice.
 * @param {import('react').MouseEvent} event
 */
const keepFocus = (event) => event.detail > 1 && event.preventDefault();

/**
 * A button that asks before it acts.
 * @param {{ label: string, question: string, yes: string, no?: string, isBusy?: boolean, onConfirm: () => void }} props
 */
export function Confirm({ label, question, yes, no, isBusy, onConfirm }) {
  const { t } = useShell();
  const [step, setStep] = useState('unasked');
  const close = () => setStep('answered');
  if (step !== 'asking') {
    return (
      <Button autoFocus={step === 'answered'} isBusy={isBusy} onPress={() => setStep('asking')}>
        {label}
      </Button>
    );
  }
  function confirm() {
    close();
    onConfirm();
  }
  /** @param {import('react').KeyboardEvent} event */
  function closeOnEscape(event) {
    if (event.key !== 'Escape') return;
    event.preventDefault();
    event.stopPropagation();
    close();
  }
  return (
    <fieldset className="actions" aria-label={question} onKeyDown={closeOnEscape} onMouseDown={keepFocus}>
      <span>{question}</span>
      <Button autoFocus onPress={close}>
        {no ?? t('keep')}
      </Button>
      <Button className="danger" onPress={confirm}>
        {yes}
      </Button>
    </fieldset>
  );
}

/** @param {{ title: string, help: string, text: string, hasFocus?: boolean }} props */
export function Snippet({ title, help, text, hasFocus }) {
  const { t } = useShell();
  const [label, setLabel] = useState('copy');
  const block = useRef(/** @type {HTMLPreElement | null} */ (null));
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setLabel('copied');
    } catch {
      // A page on plain HTTP from another computer has no clipboard.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      setLabel('selected');
    }
  }
  return (
    <fieldset className="stack" aria-label={title}>
      <div className="row">
        <div>
          <p>{title}</p>
          <Hint>{help}</Hint>
        </div>
        <Button className="copy" autoFocus={hasFocus} onPress={copy} onBlur={() => setLabel('copy')}>
          {t(label)}
        </Button>
      </div>
      <pre ref={block}>{text}</pre>
    </fieldset>
  );
}

/**
 * Takes the focus when it appears, so that the keyboard goes on from the top of a new view.
 * @param {{ children: ReactNode }} props
 */
export function FocusedHeading({ children }) {
  const heading = useRef(/** @type {HTMLHeadingElement | null} */ (null));
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <h2 ref={heading} tabIndex={-1}>
      {children}
    </h2>
  );
}

/** @param {{ size?: number }} props */
export const Icon = ({ size = 16 }) => (
  <svg className="dsh-rpc-icon" width={size} height={size} viewBox="0 0 24 24" aria-hidden="true">
    <path d="M4 9h16l-4.5-4.5M20 15H4l4.5 4.5" />
  </svg>
);

/**
 * A button without a handler is at the end of the range.
 * @param {{ label: string, back: string, onward: string, onBack?: () => void, onOnward?: () => void }} props
 */
export const Paging = ({ label, back, onward, onBack, onOnward }) => (
  <nav className="row" aria-label={label}>
    <Button isBusy={!onBack} onPress={() => onBack?.()}>
      {back}
    </Button>
    <Hint>{label}</Hint>
    <Button isBusy={!onOnward} onPress={() => onOnward?.()}>
      {onward}
    </Button>
  </nav>
);

/**
 * A button that shows or hides what follows it.
 * @param {{ isOpen: boolean, onToggle: (isOpen: boolean) => void, children: ReactNode }} props
 */
export const Disclosure = ({ isOpen, onToggle, children }) => (
  <button type="button" className="disclosure" aria-expanded={isOpen} onClick={() => onToggle(!isOpen)}>
    {children}
  </button>
);
