// The real DSH in a home of its own, with the plugin installed and reached as users do it.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { rpcCall, rpcStream } from '../../lib/client.mjs';
import { stageDir } from '../../scripts/build/stage.mjs';
import { hostDir, hostExecutable, PATH, root } from '../../scripts/build/tools.mjs';
import { changesNamed, DRESSING } from './later.mjs';
import { copyInstalledHome } from './profiles.mjs';
import { startScriptedModel } from './scripted-model.mjs';

/** Polls until `check` gives something truthy, and returns that. A throw counts as "not yet". */
export async function until(check, patienceMs = Number(process.env.TEST_PATIENCE_MS ?? 90_000)) {
  const started = Date.now();
  let cause;
  let asksAnother = false;
  for (;;) {
    try {
      const result = check();
      asksAnother = result instanceof Promise;
      const value = await result;
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    const waitedMs = Date.now() - started;
    if (waitedMs > patienceMs) throw new Error(`gave up waiting for ${check}`, { cause });
    // Asking another process takes the cores from the work that is awaited, so a long wait asks less often.
    await delay(asksAnother ? Math.min(25 + waitedMs / 10, 200) : 25);
  }
}

/** Starts a program. `out` fills as it runs, and `done` adds its exit `code`. */
export function launch(program, args, { input, ...options } = {}) {
  const child = spawn(program, args, options);
  const out = { stdout: '', stderr: '' };
  for (const name of Object.keys(out)) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      out[name] += text;
    });
  }
  child.stdin?.on('error', () => {});
  if (input !== null) child.stdin?.end(input);
  return { child, out, done: once(child, 'close').then(([code, signal]) => ({ ...out, code, signal })) };
}

/** A plugin configuration that also lets tasks run without the sandbox. */
export const ANY_PRESET = { allowedPermissionPresets: ['read-only', 'workspace-write', 'danger-full-access'] };

/** A scripted tool call. */
export const tool = (name, args) => `tool:${name}:${JSON.stringify(args)}`;
export const bash = (command, extra) => tool('bash', { command, description: 'test', ...extra });
/** A command that needs an approval. */
export const escalate = (command) =>
  bash(command, { sandbox_permissions: 'danger-full-access', justification: 'test' });
export const subagent = (prompt) => tool('subagent', { description: 'child', prompt });
export const write = (file_path, content = 'x') => tool('write', { file_path, content });
/** A command that runs until a file named `go` is in its directory. */
export const untilGo = (extra) => bash('while [ ! -e go ]; do sleep 0.05; done', extra);

export class TestHost {
  /** Every model request but those for titles. */
  requests = [];

  /**
   * Options: `config` for the plugin's row; `patch`, more YAML for the profile; `env`; `build`
   * ('debug' or 'release'); `plugins`, what to install; `wrapper`, a command to run DSH under;
   * `sharing`, another host whose home and model to use; `parentDir`; `profile`; `model` and `realModel`;
   * `later`, the changes of a later DSH to dress it in, which the variable LATER_DSH gives for every host.
   */
  constructor(options = {}) {
    this.options = options;
    this.packageDir = stageDir(options.build ?? 'debug');
    this.profile = options.profile ?? 'web';
    const later = options.later ?? (process.env.LATER_DSH || undefined);
    this.changes = options.sharing?.changes ?? (later === undefined ? undefined : changesNamed(later));
  }

  wears(change) {
    return this.changes?.includes(change) ?? false;
  }

  async open() {
    await this.install();
    await this.start();
    return this;
  }

  async install() {
    const { sharing, plugins: asked = [this.packageDir], config, model } = this.options;
    const plugins = this.changes && asked.length > 0 ? [...asked, DRESSING] : asked;
    this.base = sharing?.base ?? realpathSync(mkdtempSync(join(this.options.parentDir ?? tmpdir(), 'dsh-rpc-test-')));
    // Side by side, because no task may write to a directory that holds DSH's home.
    [this.root, this.home] = [join(this.base, 'work'), join(this.base, 'home')];
    for (const dir of [this.root, this.home]) mkdirSync(dir, { recursive: true });
    this.state = join(this.home, 'dsh-rpc');
    this.requests = sharing?.requests ?? [];
    const onRequest = (request) => request.title || this.requests.push(request);
    this.model = sharing?.model ?? (await startScriptedModel({ onRequest, ...model }));
    if (sharing && sharing.profile === this.profile) return;
    const addPlugins = (home) => this.#addPlugins(plugins, home);
    const isUsual = !sharing && plugins.length > 0 && plugins.every((plugin) => plugin.startsWith(root));
    await (isUsual ? copyInstalledHome([this.profile, plugins], this.home, addPlugins) : addPlugins(this.home));
    if (plugins.includes(DRESSING)) writeFileSync(join(this.home, 'later-dsh.json'), JSON.stringify(this.changes));
    if (config || this.options.patch) this.writeConfig(config);
  }

  async #addPlugins(plugins, home) {
    for (const plugin of plugins) {
      const args = ['plugin', '--profile', this.profile, 'add', plugin];
      const { code, stdout, stderr } = await this.dsh(args, { env: { ...this.env, DSH_HOME: home } });
      if (code !== 0) throw new Error(`could not install ${plugin}:\n${stdout}${stderr}`);
    }
  }

  get env() {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(DSH_|NODE_TEST|path$)/i.test(name));
    const scripted = { DEEPSEEK_API_KEY: 'scripted', DEEPSEEK_BASE_URL: this.model.url };
    const own = { PATH, DSH_HOME: this.home, DSH_TELEMETRY_DISABLED: '1', ...(this.options.realModel ? {} : scripted) };
    // Both shorten each start of Node. Nothing here speaks TLS, so the extra certificates are not missed.
    const quicker = { NODE_COMPILE_CACHE: join(hostDir, 'compile-cache'), NODE_EXTRA_CA_CERTS: undefined };
    return { ...Object.fromEntries(inherited), ...quicker, ...own, ...this.options.env };
  }

  dsh(args, options) {
    return launch(hostExecutable(), args, { env: this.env, cwd: this.root, ...options }).done;
  }

  /** A running host picks this up within a few seconds. */
  writeConfig(config = {}) {
    const row = `- id: dsh-rpc-bridge\n  config: ${JSON.stringify(config)}\n`;
    mkdirSync(join(this.home, 'profiles', this.profile), { recursive: true });
    writeFileSync(join(this.home, 'profiles', this.profile, 'cordis.patch.yml'), `${this.options.patch ?? ''}\n${row}`);
  }

  /** Changes the configuration of the running plugin, and waits for its new activation. */
  async configure(config) {
    const { updatedAt } = this.endpoint;
    this.writeConfig(config);
    await until(() => this.endpoint.updatedAt !== updatedAt);
    await this.ready();
  }

  async start({ expectBridge = true } = {}) {
    const [program, ...prefix] = [...(this.options.wrapper ?? []), hostExecutable()];
    const args = [...prefix, '--profile', this.profile, '--no-open', '--port', '0'];
    this.process = launch(program, args, { env: this.env, cwd: this.dir('cwd') });
    const { child, out } = this.process;
    const loginUrl = () => out.stdout.match(/http:\/\/127\.0\.0\.1:\d+\/\?token=\S+/)?.[0];
    await until(() => loginUrl() || child.exitCode !== null);
    if (!loginUrl()) throw new Error(`DSH did not start:\n${out.stdout}${out.stderr}`);
    this.loginUrl = loginUrl();
    this.webOrigin = new URL(this.loginUrl).origin;
    this.cookie = (await fetch(this.loginUrl, { redirect: 'manual' })).headers.get('set-cookie').split(';')[0];
    if (expectBridge) await this.ready();
  }

  async ready() {
    await until(async () => (await fetch(`${this.url}/health`)).ok).catch((cause) => {
      throw new Error(`the bridge did not start:\n${this.process.out.stdout}${this.process.out.stderr}`, { cause });
    });
  }

  get pid() {
    return this.process.child.pid;
  }

  get endpoint() {
    const file = this.options.wrapper ? 'endpoint.json' : join('instances', `${this.pid}.json`);
    return JSON.parse(readFileSync(join(this.state, file), 'utf8'));
  }

  get url() {
    return this.endpoint.url;
  }

  get token() {
    return this.options.config?.token ?? readFileSync(this.endpoint.tokenFile, 'utf8').trim();
  }

  /** Makes a directory that goes away with this host. */
  dir(name = randomUUID()) {
    mkdirSync(join(this.root, name), { recursive: true });
    return join(this.root, name);
  }

  /** As a plain HTTP caller, which sends no `PATH`. */
  get #connection() {
    return { url: this.url, token: this.token, searchPath: null };
  }

  async rpc(method, params, options) {
    return rpcCall(method, params, { ...this.#connection, ...options });
  }

  ask(text, params, options) {
    return this.rpc('dsh.sessions.ask', { text, ...params }, options);
  }

  stream(params, options) {
    return rpcStream(params, { ...this.#connection, ...options });
  }

  async session(params) {
    return (await this.rpc('dsh.sessions.create', params)).sessionId;
  }

  /** A raw authenticated POST. An object is sent as JSON. */
  post(body, { route = '', headers, signal } = {}) {
    const raw = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const authorization = `Bearer ${this.token}`;
    return fetch(this.url + route, { method: 'POST', body: raw, headers: { authorization, ...headers }, signal });
  }

  launchCli(args, { env, ...options } = {}) {
    const launcher = join(this.packageDir, 'bin', 'dsh-rpc.cjs');
    return launch(process.execPath, [launcher, ...args], { cwd: this.root, env: { ...this.env, ...env }, ...options });
  }

  cli(args, options) {
    return this.launchCli(args, options).done;
  }

  /** Calls the host's own web API, as its GUI does. */
  async web(method, args = {}) {
    const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload: { args } });
    const headers = { cookie: this.cookie, 'content-type': 'application/json' };
    const response = await fetch(`${this.webOrigin}/api/${method}`, { method: 'POST', headers, body });
    const text = await response.text();
    const result = response.ok && JSON.parse(text).result;
    if (!result?.ok) throw new Error(`${method} failed: ${response.status} ${text}`);
    return result.value;
  }

  /** A request of the Tasks page's. */
  async page(want, params) {
    const request = { method: 'POST', headers: { cookie: this.cookie }, body: JSON.stringify({ want, ...params }) };
    const { result, error } = await (await fetch(`${this.webOrigin}/api/dsh-rpc/page`, request)).json();
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }

  /** Someone at the GUI types into a session. */
  guiPrompt(sessionId, text, mode = 'queue') {
    const request = { sessionId, requestId: randomUUID(), mode, content: [{ type: 'text', text }] };
    return this.web('session/prompt', { request });
  }

  guiCancel(sessionId) {
    return this.web('session/cancel', { request: { sessionId } });
  }

  setEnabled(enabled) {
    return this.web('pluginManager/setPluginEnabled', { id: 'include:dsh-rpc-bridge', enabled });
  }

  async toggle() {
    await this.setEnabled(false);
    await this.setEnabled(true);
    await this.ready();
  }

  /** How many times the model was asked to begin a prompt that holds `marker`. */
  executions(marker) {
    return this.requests.filter(({ prompt, step }) => step === 0 && prompt.includes(marker)).length;
  }

  async stop(signal = 'SIGTERM') {
    if (!this.process) return;
    const { child } = this.process;
    if (child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, 'exit');
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }

  async dispose() {
    await this.stop('SIGKILL');
    if (this.options.sharing) return;
    await this.model?.close();
    if (this.base) rmSync(this.base, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A host that lives as long as the enclosing suite or file. */
export function useHost(options) {
  const host = new TestHost(options);
  before(() => host.open());
  after(() => host.dispose());
  return host;
}
