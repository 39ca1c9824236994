// DSH's real web UI in Chromium.

import { readFileSync } from 'node:fs';
import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { findProgram } from '../../scripts/build/tools.mjs';
import { TestHost } from './host.mjs';

const patch = readFileSync(new URL('./web-ui-fix.patch.yml', import.meta.url), 'utf8');
const LOOPBACK_ONLY = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];

/** A host with a workspace, and a browser for it, that live as long as the enclosing suite. */
export function useGui(options) {
  const gui = {
    host: new TestHost({ patch, ...options }),
    /** A page with a browser profile of its own, not yet logged in. */
    async newPage(contextOptions) {
      const page = await gui.browser.newPage({
        locale: 'en-US',
        viewport: { width: 1200, height: 860 },
        ...contextOptions,
      });
      page.setDefaultTimeout(60_000);
      return page;
    },
    async logIn(contextOptions) {
      const page = await gui.newPage(contextOptions);
      await page.goto(gui.host.loginUrl);
      // The host remembers that its preview notice was read.
      if (!gui.noticeRead) await page.getByRole('button', { name: /^(Continue|继续)$/ }).click();
      await page.getByRole('dialog').waitFor({ state: 'hidden' });
      gui.noticeRead = true;
      return page;
    },
  };
  before(async () => {
    await gui.host.open();
    // Without one, the GUI makes a default workspace among the user's documents.
    gui.workspaceId = (await gui.host.rpc('dsh.workspaces.create', { path: gui.host.dir('demo') })).id;
    gui.browser = await chromium.launch({ executablePath: findProgram('chromium'), args: LOOPBACK_ONLY });
  });
  after(async () => {
    await gui.browser?.close();
    await gui.host.dispose();
  });
  return gui;
}
