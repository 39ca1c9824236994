import vue from '@vitejs/plugin-vue';
import { defineConfig } from 'vite';

export default defineConfig({
  root: 'page',
  // Electron loads the page from a file.
  base: './',
  build: { outDir: '../dist', emptyOutDir: true },
  plugins: [vue()],
});
