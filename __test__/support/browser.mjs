// DSH's real web UI in Chromium. Set SCREENSHOTS to a directory to see what the tests see.

import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { findBrowser } from '../../scripts/build/tools.mjs';
import { TestHost, until } from './host.mjs';
import { useReact19 } from './react-19.mjs';

const patch = readFileSync(new URL('./web-ui-fix.patch.yml', import.meta.url), 'utf8');
const LOOPBACK_ONLY = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
const PATIENCE_MS = Number(process.env.TEST_PATIENCE_MS ?? 60_000);

/**
 * A host with a workspace, and a browser for it, that live as long as the enclosing suite.
 * The pages look for MCP clients in the user's home, so the host gets an empty one, `userHome`, under `homesDir`.
 */
export function useGui({ homesDir = tmpdir(), ...options } = {}) {
  const userHome = realpathSync(mkdtempSync(join(homesDir, 'dsh-rpc 用户 ')));
  const clientsPlaces = { CLAUDE_CONFIG_DIR: undefined, CODEX_HOME: undefined, XDG_CONFIG_HOME: undefined };
  const gui = {
    userHome,
    host: new TestHost({ patch, ...options, env: { HOME: userHome, ...clientsPlaces, ...options.env } }),
    /** A page with a browser profile of its own, not yet logged in. */
    async newPage(contextOptions) {
      const context = await gui.browser.newContext({
        locale: 'en-US',
        viewport: { width: 1200, height: 860 },
        ...contextOptions,
      });
      if (gui.host.wears('react-19')) await useReact19(context);
      context.setDefaultTimeout(PATIENCE_MS);
      return context.newPage();
    },
    /** `prepare` gets the page before DSH is loaded into it. */
    async logIn(contextOptions, prepare) {
      const page = await gui.newPage(contextOptions);
      await prepare?.(page);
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
    gui.browser = await chromium.launch({ executablePath: findBrowser(), args: LOOPBACK_ONLY });
  });
  after(async () => {
    await gui.browser?.close();
    await gui.host.dispose();
    rmSync(userHome, { recursive: true, force: true });
  });
  return gui;
}

export const screenshot = (target, name) =>
  process.env.SCREENSHOTS && target.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });

/** Waits until the element's text matches. */
export async function shows(locator, pattern) {
  let text;
  await until(async () => {
    text = await locator.innerText();
    return pattern.test(text);
  }, PATIENCE_MS).catch((cause) => {
    throw new Error(`${locator} never matched ${pattern}. It shows:\n${text}`, { cause });
  });
}

export const hasFocus = (locator) => until(() => locator.evaluate((element) => element === document.activeElement));

export async function tabTo(locator) {
  const deadline = Date.now() + PATIENCE_MS;
  do {
    if (Date.now() > deadline) throw new Error(`Tab never reached ${locator}`);
    await locator.page().keyboard.press('Tab');
  } while (!(await locator.evaluate((element) => element === document.activeElement)));
}

/** Presses a control by keyboard alone, once it takes a press. */
export async function press(locator) {
  await tabTo(locator);
  await until(() => locator.isEnabled());
  await locator.page().keyboard.press('Enter');
}

/** Opens the plugin's page in DSH's settings, in either language. */
export async function openSettings(page) {
  await page.getByRole('button', { name: /^(Account menu|账[号户]菜单)$/ }).click();
  await page.getByText(/^(Settings|设置)$/).click();
  await page.getByRole('button', { name: /^RPC (bridge|桥接)$/ }).click();
  return page.locator('.dsh-rpc');
}

export async function openTasks(page) {
  await page
    .getByRole('navigation')
    .getByRole('button', { name: /^(Delegated tasks|委派任务)$/ })
    .click();
  return page.locator('.dsh-rpc-tasks');
}

/** Opens the plugin's own entry under Plugins, in either language. */
export async function openPluginEntry(page) {
  await page.getByRole('button', { name: /^(Plugins|插件)$/ }).click();
  await page.getByText(/^RPC (bridge|桥接)$/).click();
  return page.locator('.dsh-rpc-plugin');
}

/** Runs in the browser. Lists each text that is too faint by WCAG's measure, sticks out, or touches another. */
function illegibleTexts(root) {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  function luminance(layers) {
    for (const colour of ['white', ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => linear(byte / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  const backgrounds = (element) =>
    element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const [faults, placed, frame] = [[], [], root.getBoundingClientRect()];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { parentElement: element, data: text } = walker.currentNode;
    if (!text.trim() || !element.checkVisibility() || element.closest('option, [aria-disabled=true]')) continue;
    const behind = backgrounds(element);
    const [one, other] = [luminance(behind), luminance([...behind, getComputedStyle(element).color])];
    const contrast = (Math.max(one, other) + 0.05) / (Math.min(one, other) + 0.05);
    if (contrast < 4.5) faults.push(`${text} has a contrast of ${contrast.toFixed(1)}`);
    // These two cut off or scroll what does not fit, on purpose.
    if (element.closest('.clipped, pre')) continue;
    const range = new Range();
    range.selectNode(walker.currentNode);
    const cell = element.closest('td, th, dt, dd, .meta > *, .bars > *');
    for (const box of range.getClientRects()) {
      if (box.left < frame.left - 1 || box.right > frame.right + 1) faults.push(`${text} sticks out`);
      const touches = (it) =>
        it.cell !== cell &&
        Math.abs(it.box.top - box.top) < 4 &&
        it.box.right + 2 > box.left &&
        box.right + 2 > it.box.left;
      if (cell && placed.some(touches)) faults.push(`${text} touches its neighbour`);
      if (cell) placed.push({ cell, box });
    }
  }
  return faults;
}

/** What is hard to read in the element, in either theme, wide or narrow. */
export async function illegible(locator, name) {
  const [page, faults] = [locator.page(), []];
  const size = page.viewportSize();
  const isStill = () => document.getAnimations().every((animation) => !(animation instanceof CSSTransition));
  for (const colorScheme of ['dark', 'light']) {
    const colour = () => locator.evaluate((element) => getComputedStyle(element).color);
    const previous = await colour();
    await page.emulateMedia({ colorScheme });
    await until(async () => (await colour()) !== previous);
    for (const width of [420, size.width]) {
      await page.setViewportSize({ ...size, width });
      // DSH folds its sidebar a frame after the window has changed.
      await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
      await page.waitForFunction(isStill);
      await screenshot(page, `${name}-${colorScheme}-${width}`);
      faults.push(...(await locator.evaluate(illegibleTexts)).map((fault) => `${colorScheme}, ${width} px: ${fault}`));
    }
  }
  return faults;
}
