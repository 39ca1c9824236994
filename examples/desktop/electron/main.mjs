import { join } from 'node:path';
import { app, BrowserWindow, dialog, ipcMain, safeStorage, shell } from 'electron';
// In your own app: '@punchact/dsh-rpc-agent/task-client'.
import { openTaskClient } from '../../../lib/task-client.mjs';
import { attachPage } from './operations.mjs';

async function start() {
  const client = await openTaskClient({
    dataDir: app.getPath('userData'),
    cipher: safeStorage,
    acceptsHost: (version) => version.startsWith('0.2.'),
  });
  const preload = join(import.meta.dirname, 'preload.cjs');
  const window = new BrowserWindow({ webPreferences: { preload, sandbox: true, contextIsolation: true } });
  const contents = window.webContents;
  // The window never leaves our page, so its main frame is the one sender to trust.
  contents.on('will-navigate', (event) => event.preventDefault());
  contents.setWindowOpenHandler(() => ({ action: 'deny' }));

  const page = attachPage(client, {
    chooseDirectory: async () => (await dialog.showOpenDialog(window, { properties: ['openDirectory'] })).filePaths[0],
    openFile: (path) => shell.openPath(path),
    showInFolder: (path) => shell.showItemInFolder(path),
    showView: (view) => contents.send('tasks:view', view),
  });
  ipcMain.handle('tasks:invoke', (event, name, args) => {
    if (event.senderFrame !== contents.mainFrame) throw new Error('only the task page may call this');
    return page.invoke(name, args);
  });
  window.on('closed', () => {
    page.detach();
    ipcMain.removeHandler('tasks:invoke');
  });
  app.on('window-all-closed', () => client.close().then(() => app.quit()));
  await window.loadFile(join(import.meta.dirname, '..', 'dist', 'index.html'));
}

// Two instances would write over each other's ledger.
if (app.requestSingleInstanceLock()) app.whenReady().then(start);
else app.quit();
