const { contextBridge, ipcRenderer } = require('electron');

/** @type {Window['desktop']} */
const desktop = {
  invoke: (name, args) => ipcRenderer.invoke('tasks:invoke', name, args),
  onView(listener) {
    // The event stays here: its `sender` would hand the page all of IPC.
    /** @type {Parameters<typeof ipcRenderer.on>[1]} */
    const forward = (_event, view) => listener(view);
    ipcRenderer.on('tasks:view', forward);
    return () => void ipcRenderer.off('tasks:view', forward);
  },
};

// Only the app's own page gets it. The main process checks the sender of each call as well.
if (window === window.top && location.protocol === 'file:') contextBridge.exposeInMainWorld('desktop', desktop);
