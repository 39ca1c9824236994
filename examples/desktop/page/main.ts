import { createApp } from 'vue';
import TaskPage from './TaskPage.vue';
import './style.css';

createApp(TaskPage).mount('#app');
