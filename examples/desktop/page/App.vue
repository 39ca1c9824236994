<script setup lang="ts">
import type { Task } from '@punchact/dsh-rpc-agent/task-client';
import { computed } from 'vue';
import CharacterFields from './CharacterFields.vue';
import ChatLog from './ChatLog.vue';
import DirectoryList from './DirectoryList.vue';
import { view } from './desktop';
import SendForm from './SendForm.vue';
import { directoryId, saved } from './saved';
import TaskCard from './TaskCard.vue';
import { isSettled } from './tasks';
import UndoBar from './UndoBar.vue';
import { language, words } from './words';

const tab = saved('tab', 'task');
const typedName = saved('character');
const character = computed(() => typedName.value.trim());

function belongsHere(task: Task) {
  if (task.purpose !== tab.value) return false;
  return task.purpose === 'task' || (task.characterId === character.value && task.directoryId === directoryId.value);
}

const here = computed(() => view.value.tasks.filter(belongsHere));
// An unsettled task holds up every other, so it shows wherever the user is.
const blocker = computed(() => view.value.tasks.find((task) => !isSettled(task) && !belongsHere(task)));
</script>

<template>
  <main>
    <header class="line">
<div class="row">
      <h1>{{ words.title }}</h1>
      <span class="badge" :class="view.connected ? 'good' : 'bad'">
        {{ view.connected ? words.connected : words.notConnected }}
      </span>
</div>
      <button type="button" class="end" :lang="words.otherLanguage.tag" @click="language = words.otherLanguage.tag">
        {{ words.otherLanguage.name }}
      </button>
    </header>
    <DirectoryList />
    <nav>
      <button v-for="(name, key) in words.tabs" :key="key" type="button" :aria-pressed="tab === key" @click="tab = key">
        {{ name }}
      </button>
    </nav>
    <template v-if="tab === 'chat'">
      <CharacterFields v-model="typedName" />
      <ChatLog v-if="here.length > 0" :key="directoryId + character" :messages="here" />
      <SendForm v-if="character" :key="character" :character="character" />
    </template>
    <SendForm v-else />
    <template v-if="blocker">
      <h2>{{ words.elsewhere }}</h2>
      <TaskCard :key="blocker.id" :task="blocker" is-awaited />
    </template>
    <template v-if="tab === 'task'">
      <TaskCard v-for="(task, index) in here" :key="task.id" :task="task" :is-awaited="index === 0" />
    </template>
    <UndoBar />
  </main>
</template>
