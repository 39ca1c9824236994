// Words and signs for the changes to a file that would otherwise not be seen.

import { fileSize } from '../shared/format.mjs';

/** @import { FileView, IndexedFile, Translate } from '../shared/types.mjs' */

/** @type {Record<string, string>} */
const SIGNS = { ' ': '·', '\t': '→', '\r': '␍', '\n': '␊' };

/** @param {string} character */
const spelled = (character) =>
  SIGNS[character] ?? `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`;

/**
 * Spells out the characters that have no shape, some of which reorder the text around them.
 * @param {string} text
 */
export const visible = (text) => text.replace(/(?!\t)[\p{Cc}\p{Cf}]/gu, spelled);

/**
 * The same, and the blanks at either end.
 * @param {string} text
 */
export function visibleDifference(text) {
  const start = text.length - text.trimStart().length;
  const end = Math.max(start, text.trimEnd().length);
  const blanks = (/** @type {string} */ run) => [...run].map(spelled).join('');
  return blanks(text.slice(0, start)) + visible(text.slice(start, end)) + blanks(text.slice(end));
}

/**
 * @param {Translate} t
 * @param {IndexedFile} file
 * @param {FileView} view
 * @returns {string[]}
 */
export function notesOn(t, file, { old, new: now, rowCount }) {
  const last = now ?? old;
  if (!last) return [t('note.missing')];
  const notes = file.from ? [t('note.renamed', { from: visible(file.from) })] : [];
  const forms = [old?.form, now?.form];
  const sizes = [old, now].flatMap((side) => (side ? fileSize(side.size) : [])).join(' → ');

  if (old && now && old.form !== now.form && !forms.includes('too-large')) {
    notes.push(t('note.form', { old: t(`form.${old.form}`), new: t(`form.${now.form}`) }));
  } else if (last.form === 'link') {
    notes.push(t('note.link'));
  }
  if (old?.lineEnds && now?.lineEnds && old.lineEnds !== now.lineEnds) {
    notes.push(t('note.lineEnds', { old: t(`ends.${old.lineEnds}`), new: t(`ends.${now.lineEnds}`) }));
  }
  if (now && now.isExecutable !== Boolean(old?.isExecutable)) {
    notes.push(t(now.isExecutable ? 'note.executable' : 'note.notExecutable'));
  }
  if (forms.includes('other-text')) notes.push(t('note.otherText'));

  if (forms.includes('too-large')) notes.push(t('note.tooLarge', { sizes }));
  else if (forms.includes('binary') && !last.picture) notes.push(t('note.binary', { sizes }));
  else if (rowCount === 0 && !last.picture) notes.push(t(old && now ? 'note.sameLines' : 'note.empty'));
  return notes;
}
