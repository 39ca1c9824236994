<script setup lang="ts">
import { computed } from 'vue';
import { useAction, view } from './desktop';
import FailureNote from './FailureNote.vue';
import { directoryId, draftFor, personaOf } from './saved';
import { explain, words } from './words';

/** With a character it sends chat messages, and without one it submits tasks. */
const { character } = defineProps<{ character?: string }>();
const purpose = character ? 'chat' : 'task';
const draft = draftFor(character);
const action = useAction();
const canSend = computed(() => !view.value.problem && directoryId.value && draft.value.trim() && !action.isRunning);

async function send() {
  const text = draft.value;
  const chat = character ? { characterId: character, persona: personaOf(character).value } : {};
  const sent = await action.run('submit', { directoryId: directoryId.value, text, purpose, ...chat });
  // The user may have typed on meanwhile.
  if (sent && draft.value.startsWith(text)) draft.value = draft.value.slice(text.length).trimStart();
}

/** Shift and Enter make a new line. While an input method is composing, Enter only picks its candidate. */
function sendOnEnter(event: KeyboardEvent) {
  if (event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  if (canSend.value) send();
}
</script>

<template>
  <form class="stack send" @submit.prevent="send">
    <textarea v-model="draft" :aria-label="words[purpose].label" rows="3" :placeholder="words[purpose].placeholder" @keydown.enter.exact="sendOnEnter" />
    <div class="line">
      <button type="submit" :disabled="!canSend">{{ words[purpose].send }}</button>
      <p class="note" role="status">
        {{ view.problem && explain(view.problem) }} <code v-if="view.problem?.command">{{ view.problem.command }}</code>
      </p>
    </div>
    <FailureNote v-if="action.failure?.reason !== view.problem?.reason || !view.problem" :failure="action.failure" />
  </form>
</template>
