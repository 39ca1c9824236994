// The plugin as DSH's window sees it. scripts/build/bundle.mjs makes lib/panel.js from here.

import { JustEnabled, PluginEntry } from './connect/plugins-page.jsx';
import { Panel } from './settings/panel.jsx';
import { ShellContext } from './shared/shell.mjs';
import { HeaderMark, HoverMark, RowMark, SidebarIcon, Toast } from './signs.jsx';
import style from './style.css';
import { TasksPage } from './tasks/page.jsx';
import { en } from './words/en.mjs';
import { zh } from './words/zh.mjs';

const ID = 'dsh-rpc-bridge';
const PACKAGE = '@punchact/dsh-rpc-agent';

export const inject = ['slots', 'locale'];

/** @param {any} ctx DSH's client context, which ships no types. */
export function apply(ctx) {
  ctx.effect(() => ctx.locale.register(ID, { en, zh }));
  ctx.effect(() => {
    const sheet = document.head.appendChild(Object.assign(document.createElement('style'), { textContent: style }));
    return () => sheet.remove();
  });
  const t = ctx.locale.bind(ID);
  /** @param {string} sessionId */
  const isArchived = (sessionId) =>
    Boolean(ctx.get('workspaces')?.list?.getSnapshot().archivedSessionIds?.includes(sessionId));
  /** DSH neither shows an archived session nor runs its prompts. */
  async function restoreSession(/** @type {string} */ sessionId) {
    if (isArchived(sessionId)) await ctx.get('uiWorkspace').unarchiveSession(sessionId);
  }
  const navigation = {
    isArchived,
    restoreSession,
    async openSession(/** @type {string} */ sessionId) {
      await restoreSession(sessionId);
      ctx.get('uiWorkspace').openSession(sessionId);
    },
    openTasks: () => ctx.get('layout')?.selectPanel(ID),
  };

  /**
   * Each piece waits for its own slot, so one that a later DSH lacks or refuses costs only that piece.
   * @param {string} name
   * @param {import('react').ComponentType<any>} Piece
   * @param {object} [options]
   */
  function place(name, Piece, options = { id: ID }) {
    const Placed = (/** @type {any} */ props) => (
      <ShellContext.Provider value={{ ...navigation, t: props.t ?? t }}>
        <Piece {...props} />
      </ShellContext.Provider>
    );
    ctx.slots.inject(name, () => {
      try {
        return ctx.slots.register({ name, locale: ID, ...options }, Placed);
      } catch (error) {
        console.warn(`dsh-rpc-agent cannot use the slot ${name}`, error);
        return () => {};
      }
    });
  }
  place('settings.section', Panel, { id: ID, order: 90, label: () => t('title') });
  place('plugins.bundle.config', PluginEntry, { key: PACKAGE });
  place('plugins.bundle.activation', JustEnabled, { key: PACKAGE });
  place('main', TasksPage, { key: ID });
  place('sidebar.panellist', SidebarIcon, { id: ID, order: 20, label: () => t('page') });
  place('shell.overlay', Toast);
  place('sidebar.session.row.leading', RowMark);
  place('sidebar.session.row.hover', HoverMark);
  place('conversation.session.header.actions', HeaderMark);
}
