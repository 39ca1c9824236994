<script setup lang="ts">
import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { computed } from 'vue';
import { useAction } from './desktop';
import FailureNote from './FailureNote.vue';
import { hidden } from './tasks';
import { words } from './words';

const action = useAction();
const latest = computed(() => hidden.at(-1));

async function undo(task: Task) {
  if (await action.run('unhide', task.id)) hidden.splice(hidden.indexOf(task), 1);
}
</script>

<template>
  <aside v-if="latest" class="box">
    <div class="line">
      <span class="cut">{{ words.hidden(latest.text) }}</span>
      <button type="button" class="end" :disabled="action.isRunning" @click="undo(latest)">{{ words.undo }}</button>
      <button type="button" class="link" @click="hidden.length = 0">{{ words.close }}</button>
    </div>
    <FailureNote :failure="action.failure" />
  </aside>
</template>
