// The page's language, which starts as the system's.

import { computed, watchEffect } from 'vue';
import type { Failure } from '../../electron/operations.mjs';
import { saved } from '../saved';
import { en } from './en';
import { zh } from './zh';

export const language = saved('language', navigator.language.startsWith('zh') ? 'zh-CN' : 'en');
export const words = computed(() => (language.value === 'zh-CN' ? zh : en));

watchEffect(() => {
  document.documentElement.lang = language.value;
  document.title = words.value.title;
});

/** `file` is the name of the file that the failure is about, if there is one. */
export function explain({ reason, message }: Failure, file = '') {
  return words.value.problems({ message, file })[reason ?? 'unexpected'];
}
