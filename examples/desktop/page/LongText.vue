<script setup lang="ts">
import { computed, ref } from 'vue';
import { words } from './words';

const { text } = defineProps<{ text: string }>();
const isOpen = ref(false);
const start = computed(() => [...text].slice(0, 300).join('').split('\n', 6).join('\n'));
const isLong = computed(() => start.value.trimEnd() !== text.trimEnd());
</script>

<template>
  <div>
    <p class="text">{{ isLong && !isOpen ? `${start}…` : text }}</p>
    <button v-if="isLong" type="button" class="link" :aria-expanded="isOpen" @click="isOpen = !isOpen">
      {{ isOpen ? words.less : words.more }}
    </button>
  </div>
</template>
