import { createApp } from 'vue';
import App from './App.vue';
import { followView } from './desktop';
import './style.css';

// A click may bring another button under the pointer, so the second click of a double click is dropped.
addEventListener(
  'click',
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest('button')) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

followView().then(() => createApp(App).mount('#app'));
