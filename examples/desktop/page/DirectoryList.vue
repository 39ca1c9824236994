<script setup lang="ts">
import { useAction, view } from './desktop';
import FailureNote from './FailureNote.vue';
import { directoryId } from './saved';
import { words } from './words';

const action = useAction();

async function choose() {
  const id = (await action.run('chooseDirectory'))?.value;
  if (id) directoryId.value = id;
}
</script>

<template>
  <fieldset class="box">
    <legend>{{ words.directory }}</legend>
    <!-- Not a <select>, which cuts long names short until they look alike. -->
    <div v-for="directory in view.directories" :key="directory.directoryId" class="line">
      <label class="line">
        <input v-model="directoryId" type="radio" name="directory" :value="directory.directoryId">
        {{ directory.name }}
      </label>
      <button type="button" class="link end" @click="action.run('removeDirectory', directory.directoryId)">
        {{ words.remove }}
      </button>
    </div>
    <div class="row">
      <button type="button" :disabled="action.isRunning" @click="choose">{{ words.choose }}</button>
      <span v-if="!directoryId" class="note">{{ words.needsDirectory }}</span>
    </div>
    <FailureNote :failure="action.failure" />
  </fieldset>
</template>
