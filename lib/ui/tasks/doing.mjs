// What an unfinished task is doing, in the page's language. The bridge says it in English.

/** @typedef {(key: string, values?: Record<string, string | number>) => string} Translate */

/** @type {[RegExp, string][]} */
const PHASES = [
  [/^(?<ended>\d+) of (?<count>\d+) steps/, 'stepsEnded'],
  [/setting up/, 'settingUp'],
  [/checking|finding/, 'checking'],
  [/repair/, 'repairing'],
  [/^attempt (?<number>\d+) of (?<count>\d+)/, 'attempting'],
  [/reviewing/, 'reviewing'],
];

/**
 * @param {Translate} t
 * @param {string} phase
 */
export function phaseInWords(t, phase) {
  const [pattern, key] = PHASES.find(([pattern]) => pattern.test(phase)) ?? [];
  return pattern && key ? t(key, { ...phase.match(pattern)?.groups }) : phase;
}

/**
 * @param {Translate} t
 * @param {string} activity
 */
export function activityInWords(t, activity) {
  const retry = activity.match(/^the model failed \((?<code>.*)\); retry (?<number>\d+)/);
  return retry ? t('retrying', { ...retry.groups }) : t('using', { tool: activity });
}
