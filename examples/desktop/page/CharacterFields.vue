<script setup lang="ts">
import { computed, ref, watch } from 'vue';
import { view } from './desktop';
import { personaOf } from './saved';
import { words } from './words';

const name = defineModel<string>({ required: true });
const persona = computed(() => personaOf(name.value.trim()));
/** A new name may be a new character or a corrected one. Only the user knows, so its persona is offered, not given. */
const previous = ref<{ name: string; persona: string }>();
watch(name, (_, typed) => {
  const earlier = { name: typed.trim(), persona: personaOf(typed.trim()).value };
  if (earlier.persona) previous.value = earlier;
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
      <button v-if="previous && previous.name !== name.trim() && !persona.value" type="button" class="link offer" @click="persona.value = previous.persona">
        {{ words.copyPersona(previous.name) }}
      </button>
    </template>
  </div>
  <datalist id="characters">
    <option v-for="each in known" :key="each" :value="each" />
  </datalist>
  <p class="note">{{ words.chatHint }}</p>
</template>
