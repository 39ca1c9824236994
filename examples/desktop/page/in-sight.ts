// Keeps the card that the user is waiting for in sight, however low the window is.

import { onBeforeUpdate, onMounted, onUpdated, type ShallowRef } from 'vue';

function endIsInSight(card: HTMLElement) {
  const { left, width, bottom } = card.getBoundingClientRect();
  return card.contains(document.elementFromPoint(left + width / 2, bottom - 2));
}

function reveal(card: HTMLElement) {
  card.scrollIntoView({ block: 'nearest' });
  // The chat's form sticks to the bottom of the window, where it covers the end of the log.
  const log = card.closest('.chat');
  const form = log?.parentElement?.querySelector('.send');
  if (!log || !form) return;
  const covered = log.getBoundingClientRect().bottom - form.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, covered);
}

/** Shows the card when it appears, and follows it as it grows unless the user has scrolled away. */
export function keepInSight(card: Readonly<ShallowRef<HTMLElement | null>>, isAwaited: () => boolean) {
  let heightInSight: number | undefined;

  onMounted(() => {
    // Cards also appear while a name is typed or a directory is chosen, and that field must not move.
    const isChoosing = document.activeElement instanceof HTMLInputElement;
    if (card.value && isAwaited() && !isChoosing) reveal(card.value);
  });
  onBeforeUpdate(() => {
    heightInSight = card.value && isAwaited() && endIsInSight(card.value) ? card.value.offsetHeight : undefined;
  });
  onUpdated(() => {
    if (card.value && heightInSight !== undefined && card.value.offsetHeight !== heightInSight) reveal(card.value);
  });
}
