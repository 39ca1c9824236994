<script setup lang="ts">
import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { computed } from 'vue';
import TaskCard from './TaskCard.vue';
import { words } from './words';

const { messages } = defineProps<{ messages: Task[] }>();
const oldestFirst = computed(() => messages.toReversed());

/** DSH replaces a chat's session once that has been archived or deleted. */
function beginsAfresh({ sessionId }: Task, index: number) {
  const before = oldestFirst.value.slice(0, index).findLast((message) => message.sessionId);
  return before && sessionId && before.sessionId !== sessionId;
}
</script>

<template>
  <div class="chat" role="log">
    <div class="stack">
      <template v-for="(message, index) in oldestFirst" :key="message.id">
        <p v-if="beginsAfresh(message, index)" class="caution">{{ words.newSession }}</p>
        <TaskCard :task="message" :is-awaited="message.id === messages[0]?.id" />
      </template>
    </div>
  </div>
</template>
