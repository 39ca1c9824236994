<script setup lang="ts">
import { computed, watch } from 'vue';
import { view } from './desktop';
import { lastPersona, personaOf } from './saved';
import { words } from './words';

const name = defineModel<string>({ required: true });
const persona = computed(() => personaOf(name.value.trim()));
watch(name, (_, earlier) => {
  lastPersona.value = personaOf(earlier.trim()).value;
});
const known = computed(
  () => new Set(view.value.tasks.filter((task) => task.purpose === 'chat').map((task) => task.characterId)),
);
</script>

<template>
  <div class="fields">
    <label for="character">{{ words.character }}</label>
    <input id="character" v-model="name" list="characters" :placeholder="words.characterPlaceholder">
    <template v-if="name.trim()">
      <label for="persona">{{ words.persona }}</label>
      <textarea id="persona" v-model="persona.value" rows="2" :placeholder="words.personaPlaceholder" />
    </template>
  </div>
  <datalist id="characters">
    <option v-for="each in known" :key="each" :value="each" />
  </datalist>
  <p class="note">{{ words.chatHint }}</p>
</template>
