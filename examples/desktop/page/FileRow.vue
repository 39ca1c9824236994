<script setup lang="ts">
import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { useAction } from './desktop';
import FailureNote from './FailureNote.vue';
import { words } from './words';

defineProps<{ taskId: string; file: Task['artifacts'][number] }>();
const action = useAction();
</script>

<template>
  <li class="stack">
    <div class="row">
      <button type="button" :title="file.description" @click="action.run('openArtifact', taskId, file.artifactId)">
        {{ words.open(file.relativePath) }}
      </button>
      <button type="button" class="link" @click="action.run('showArtifact', taskId, file.artifactId)">
        {{ words.showInFolder }}
      </button>
    </div>
    <FailureNote :failure="action.failure" :file="file.relativePath" />
  </li>
</template>
