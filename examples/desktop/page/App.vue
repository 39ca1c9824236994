<script setup lang="ts">
import type { View } from '@punchact/dsh-rpc-agent/task-client';
import { computed, onMounted, onUnmounted, ref, watchEffect } from 'vue';
import { failure, perform } from './desktop';
import TaskCard from './TaskCard.vue';

const view = ref<View>();
const directoryId = ref('');
const text = ref('');
const isSending = ref(false);
const canSubmit = computed(() => !view.value?.problem && directoryId.value && text.value.trim() && !isSending.value);

onUnmounted(
  window.desktop.onView((latest) => {
    view.value = latest;
  }),
);
onMounted(async () => {
  view.value = await perform('view');
});
watchEffect(() => {
  directoryId.value ||= view.value?.directories.at(-1)?.directoryId ?? '';
});

async function chooseDirectory() {
  directoryId.value = (await perform('chooseDirectory')) ?? directoryId.value;
}

async function submit() {
  isSending.value = true;
  if (await perform('submit', directoryId.value, text.value)) text.value = '';
  isSending.value = false;
}
</script>

<template>
  <main v-if="view">
    <header>
      <h1>DSH tasks</h1>
      <span class="badge" :class="view.connected ? 'completed' : 'failed'">
        {{ view.connected ? 'Connected' : 'Not connected' }}
      </span>
    </header>
    <form @submit.prevent="submit">
      <div class="row">
        <label for="directory">Directory</label>
        <select id="directory" v-model="directoryId">
          <option v-if="view.directories.length === 0" value="">None chosen yet</option>
          <option v-for="directory in view.directories" :key="directory.directoryId" :value="directory.directoryId">
            {{ directory.name }}
          </option>
        </select>
        <button type="button" @click="chooseDirectory">Choose…</button>
      </div>
      <textarea v-model="text" aria-label="Task" rows="3" placeholder="What should DSH do?" />
      <div class="row">
        <button type="submit" :disabled="!canSubmit">Submit</button>
        <span class="note" role="status">{{ view.problem?.message }}</span>
      </div>
    </form>
    <p v-if="failure" class="error" role="alert">{{ failure }}</p>
    <TaskCard v-for="task in view.tasks" :key="task.id" :task="task" />
  </main>
</template>
