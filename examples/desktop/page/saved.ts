// What the user has typed or chosen. It outlives a reload and a restart, in `localStorage`.

import { computed, reactive } from 'vue';
import { view } from './desktop';

// Vue cannot watch `localStorage` itself.
const written = reactive(new Map<string, string>());

export function saved(key: string, initial = '') {
  return computed({
    get: () => written.get(key) ?? localStorage.getItem(key) ?? initial,
    set(value: string) {
      written.set(key, value);
      localStorage.setItem(key, value);
    },
  });
}

/** The unsent text of the next task, or of the next message to a character. */
export const draftFor = (character?: string) => saved(character ? `draft:${character}` : 'draft');

export const personaOf = (character: string) => saved(`persona:${character}`);

const chosen = saved('directory');

/** Empty once the chosen directory is removed: another must never take its place unasked. */
export const directoryId = computed({
  get() {
    const ids = view.value.directories.map((directory) => directory.directoryId);
    if (!chosen.value && ids.length === 1) return ids[0];
    return ids.includes(chosen.value) ? chosen.value : '';
  },
  set(id: string) {
    chosen.value = id;
  },
});
