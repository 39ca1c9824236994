import { en } from '../words/en.mjs';

/** @import { Translate } from './types.mjs' */

/**
 * The words for a value of some kind. A later host may send one that has no translation yet.
 * @param {Translate} t
 * @param {string} kind
 * @param {string | number} value
 */
export const nameOf = (t, kind, value, otherwise = `${value}`) =>
  `${kind}.${value}` in en ? t(`${kind}.${value}`) : otherwise;

/**
 * @param {Translate} t
 * @param {number} ms
 */
export function duration(t, ms) {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (ms < 1000) return t('milliseconds', { 0: ms });
  if (seconds < 60) return t('seconds', { 0: seconds });
  if (minutes < 60) return t('minutes', { 0: minutes, 1: seconds % 60 });
  return t('hours', { 0: Math.floor(minutes / 60), 1: minutes % 60 });
}

/** @param {string | number} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: 'h23' });

/**
 * The time of day, after the date unless that is today. It reads the same in both languages.
 * @param {string} time
 */
export function moment(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clock(time);
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => `${part}`.padStart(2, '0'));
  return `${day.join('-')} ${clock(time)}`;
}

/** @param {number} number */
export const count = (number) => number.toLocaleString('en-US');

/** @param {number} bytes */
export function fileSize(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

const MOST_NAMED = 5;

/**
 * The first of some names, and how many more there are.
 * @param {Translate} t
 * @param {string[]} all
 */
export function firstFew(t, all) {
  const names = all.slice(0, MOST_NAMED).join(', ');
  return all.length > MOST_NAMED ? t('line.more', { names, count: all.length - MOST_NAMED }) : names;
}

/** @param {string} path */
export const lastPart = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

/**
 * An estimate, in cents or with two digits that are not zero. A plus means that some tokens have no price.
 * @param {{ amount: number, unpricedTokens?: number }} cost
 */
export function money({ amount, unpricedTokens }) {
  const digits = amount === 0 ? 2 : Math.max(2, 1 - Math.floor(Math.log10(amount)));
  const scale = 10 ** digits;
  return `~$${(Math.round(amount * scale) / scale).toFixed(digits)}${unpricedTokens ? '+' : ''}`;
}
