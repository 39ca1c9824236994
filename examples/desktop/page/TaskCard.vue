<script setup lang="ts">
import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { perform } from './desktop';

defineProps<{ task: Task }>();

const SETTLED = ['completed', 'cancelled', 'failed'] as const;
</script>

<template>
  <article>
    <div class="row">
      <span class="badge" :class="task.status">{{ task.status }}</span>
      <span class="note">{{ task.directoryName }} · {{ new Date(task.createdAt).toLocaleString() }}</span>
    </div>
    <p class="request">{{ task.text }}</p>
    <p v-if="task.progress" class="note">{{ task.progress }}</p>
    <p v-if="task.answer" class="answer">{{ task.answer }}</p>
    <p v-if="task.answerTruncated" class="note">The rest of the answer is in DSH.</p>
    <p v-if="task.error" class="error">{{ task.error }}</p>
    <p v-if="task.sessionId && ['approval', 'unknown'].includes(task.status)" class="note">
      DSH session: {{ task.sessionId }}
    </p>
    <div class="row">
      <button
        v-for="file in task.artifacts"
        :key="file.artifactId"
        type="button"
        :title="file.description"
        @click="perform('openArtifact', task.id, file.artifactId)"
      >
        Open {{ file.name }}
      </button>
      <button v-if="task.dismissible" type="button" @click="perform('dismiss', task.id)">Dismiss</button>
      <template v-else-if="task.status === 'unknown'">
        <button v-for="status in SETTLED" :key="status" type="button" @click="perform('resolve', task.id, status)">
          Mark {{ status }}
        </button>
      </template>
      <button v-else-if="SETTLED.some((status) => status === task.status)" type="button" @click="perform('hide', task.id)">
        Hide
      </button>
      <button v-else type="button" :disabled="task.status === 'cancelling'" @click="perform('cancel', task.id)">
        Cancel
      </button>
    </div>
  </article>
</template>
