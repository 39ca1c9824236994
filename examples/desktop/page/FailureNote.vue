<script setup lang="ts">
import type { Failure } from '../electron/operations.mjs';
import { explain } from './words';

defineProps<{ failure?: Failure; file?: string }>();

// It appears under the button that was pressed, which may be at the window's edge.
const vInView = { mounted: (element: Element) => element.scrollIntoView({ block: 'nearest' }) };
</script>

<template>
  <p v-if="failure" v-in-view class="bad" role="alert">
    {{ explain(failure, file) }} <code v-if="failure.command">{{ failure.command }}</code>
  </p>
</template>
