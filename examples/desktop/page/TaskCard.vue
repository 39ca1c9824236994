<script setup lang="ts">
import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { computed, ref, useTemplateRef } from 'vue';
import { badgeOf, notesOf } from './card-lines';
import { useAction } from './desktop';
import FailureNote from './FailureNote.vue';
import FileRow from './FileRow.vue';
import { keepInSight } from './in-sight';
import LongText from './LongText.vue';
import { draftFor } from './saved';
import { hidden, isSettled, SETTLED } from './tasks';
import { language, words } from './words';

const { task, isAwaited } = defineProps<{ task: Task; isAwaited: boolean }>();
keepInSight(useTemplateRef('card'), () => isAwaited);
const action = useAction();
const filesShown = ref(4);
const badge = computed(() => badgeOf(task, words.value));
const character = computed(() => (task.purpose === 'chat' ? task.characterId : undefined));
const origin = computed(() => {
  const time = new Date(task.createdAt).toLocaleString(language.value, { dateStyle: 'medium', timeStyle: 'short' });
  return [character.value, task.directoryName, time].filter(Boolean).join(' · ');
});

async function hide() {
  if (await action.run('hide', task.id)) hidden.push(task);
}

/** The record goes, so its text returns to where it was typed, ahead of anything typed since. */
async function dismiss() {
  const draft = draftFor(character.value);
  if (await action.run('dismiss', task.id)) draft.value = [task.text, draft.value].filter(Boolean).join('\n\n');
}
</script>

<template>
  <article ref="card" class="box">
    <div class="line">
      <div class="row">
        <span class="badge" :class="badge.tone">{{ badge.text }}</span>
        <span class="note">{{ origin }}</span>
      </div>
      <button v-if="isSettled(task)" type="button" class="link end" :disabled="action.isRunning" @click="hide">
        {{ words.hide }}
      </button>
    </div>
    <LongText class="request" :text="task.text" />
    <LongText v-if="task.answer" class="answer" :text="task.answer" />
    <LongText v-for="{ text, tone } in notesOf(task, words)" :key="text" :class="tone" :text="text" />
    <ul v-if="task.artifacts.length > 0" class="stack">
      <FileRow v-for="file in task.artifacts.slice(0, filesShown)" :key="file.artifactId" :task-id="task.id" :file="file" />
      <li v-if="task.artifacts.length > filesShown">
        <button type="button" class="link" @click="filesShown = Infinity">{{ words.allFiles(task.artifacts.length) }}</button>
      </li>
    </ul>
    <fieldset v-if="!isSettled(task) && task.reason !== 'unconfirmed'" class="row" :disabled="task.stale || action.isRunning">
      <button v-if="task.dismissible" type="button" @click="dismiss">{{ words.dismiss }}</button>
      <template v-else-if="task.status === 'unknown'">
        <button v-for="status in SETTLED" :key="status" type="button" @click="action.run('resolve', task.id, status)">
          {{ words.mark(words.statuses[status]) }}
        </button>
      </template>
      <button v-else type="button" :disabled="task.status === 'cancelling'" @click="action.run('cancel', task.id)">
        {{ words.cancel }}
      </button>
    </fieldset>
    <FailureNote :failure="action.failure" />
  </article>
</template>
