// What the task client does, each a step between the ledger and the bridge. Run one at a time.

import { randomUUID } from 'node:crypto';
import { absorb, describeTask, isSettled, statusOf, withoutPath } from './attempts.mjs';
import { asSnapshot, Bridge } from './bridge.mjs';
import { TaskClientError } from './error.mjs';
import { fingerprint, nameOf, realDirectory, recheckDirectory } from './files.mjs';
import { Ledger } from './ledger.mjs';

/** @typedef {import('./bridge.mjs').Snapshot} Snapshot */

export class Operations {
  #bridge;
  #ledger;
  #openedAt = Date.now();
  #connected = false;
  /** @type {TaskClientError | undefined} Why the last poll failed. */
  #fault;
  /** @type {Snapshot | undefined} Another client's task that occupies the bridge. */
  #foreign;

  /** @param {import('./types.mjs').TaskClientOptions} options */
  constructor(options) {
    this.#bridge = new Bridge(options);
    this.#ledger = new Ledger(options);
  }

  /** @returns {import('./types.mjs').View} */
  view() {
    const { clientId = null, directories = [], attempts = [] } = this.#ledger.contents ?? {};
    const problem = this.#fault ?? this.blocker();
    return {
      connected: this.#connected,
      problem: problem ? { code: problem.code, message: problem.message } : null,
      clientId,
      directories: directories.map(({ directoryId, path }) => ({ directoryId, name: nameOf(path) })),
      tasks: attempts.map(describeTask),
    };
  }

  /** The refusal that a task that is active or unknown causes, if there is one. */
  blocker() {
    const own = this.#ledger.contents?.attempts.map(statusOf).find((status) => !isSettled(status));
    if (own === 'unknown') return busy("a task's outcome is unknown; check it in DSH, then resolve or dismiss it");
    if (own) return busy('a task is active; wait for it, or cancel it');
    if (!this.#foreign) return undefined;
    const { id, status } = this.#foreign;
    if (status !== 'unknown') return busy("another app's task is active; wait for it");
    return busy(`another app's task is unknown; resolve it there, or with \`dsh-rpc tasks resolve ${id}\``);
  }

  /** Uses GET alone, so nothing is ever sent twice. */
  async poll() {
    const [loaded, listed] = await Promise.allSettled([this.#ledger.load(), this.#bridge.status()]);
    this.#connected = listed.status === 'fulfilled';
    this.#foreign = undefined;
    try {
      if (loaded.status === 'rejected') throw loaded.reason;
      if (listed.status === 'rejected') throw listed.reason;
      const { clientId } = loaded.value;
      this.#foreign = listed.value.find((task) => task.clientId !== clientId && !isSettled(task.status));
      await this.#reconcile(listed.value);
      this.#fault = undefined;
    } catch (error) {
      // Thrown from a timer, it would end the app.
      const unexpected = new TaskClientError('disconnected', 'polling failed; restart the app', error);
      this.#fault = error instanceof TaskClientError ? error : unexpected;
    }
  }

  /** @param {Snapshot[]} listed */
  #reconcile(listed) {
    return this.#ledger.update(async (draft) => {
      const open = draft.attempts.filter((attempt) => !isSettled(statusOf(attempt)));
      for (const attempt of open.filter(({ request }) => !listed.some(({ id }) => id === request.id))) {
        const snapshot = await this.#bridge.task(attempt.request.id);
        if (snapshot) await absorb(draft, snapshot, this.#openedAt);
        else attempt.missing = true;
      }
      for (const snapshot of listed) await absorb(draft, snapshot, this.#openedAt);
    });
  }

  /** @param {string} chosen */
  async authorize(chosen) {
    const path = await realDirectory(chosen);
    const known = (await this.#ledger.load()).directories.find((directory) => directory.path === path);
    if (known) return known.directoryId;
    const directoryId = randomUUID();
    await this.#ledger.update((draft) => draft.directories.push({ directoryId, path }));
    return directoryId;
  }

  /** @param {string} directoryId */
  revoke(directoryId) {
    return this.#ledger.update((draft) => {
      draft.directories = draft.directories.filter((directory) => directory.directoryId !== directoryId);
    });
  }

  /** @param {import('./types.mjs').Submission} submission */
  async submit({ directoryId, text, purpose = 'task', characterId = 'default', persona }) {
    await this.poll();
    const problem = this.#fault ?? this.blocker();
    if (problem) throw problem;
    const { clientId, directories } = await this.#ledger.load();
    const cwd = directories.find((directory) => directory.directoryId === directoryId)?.path;
    if (!cwd) throw new TaskClientError('directory', 'this directory is not authorised; choose it first');
    await recheckDirectory(cwd);

    const params = { id: randomUUID(), text, cwd, clientId, purpose, characterId, persona };
    const request = { ...params, createdAt: new Date().toISOString() };
    await this.#ledger.update((draft) => draft.attempts.unshift({ request }));
    const refusal = await this.#post(params);
    if (!refusal) return describeTask(await this.#find(params.id));
    await this.#forget(params.id);
    throw refusal;
  }

  /**
   * Resolves to an error only if the task certainly did not start. Polling settles every doubt.
   * @param {{ cwd: string }} params
   */
  async #post(params) {
    try {
      const reply = await this.#bridge.request('POST', '/tasks', params);
      if (reply.status >= 400 && reply.status < 500) return refusalOf(reply, params.cwd);
      await this.#absorb(reply.body);
    } catch (error) {
      if (error instanceof TaskClientError && ['disconnected', 'incompatible'].includes(error.code)) return error;
    }
    return undefined;
  }

  /**
   * @param {string} taskId
   * @param {'cancel' | 'resolve'} verb
   * @param {object} [body]
   */
  async command(taskId, verb, body) {
    const { request } = await this.#find(taskId);
    const reply = await this.#bridge.request('POST', `/tasks/${request.id}/${verb}`, body);
    if (reply.status >= 400) throw refusalOf(reply, request.cwd);
    await this.#absorb(reply.body);
    return describeTask(await this.#find(taskId));
  }

  /** @param {string} taskId */
  async dismiss(taskId) {
    // Asked afresh: a slow request may have arrived since the last poll.
    await this.poll();
    if (this.#fault) throw this.#fault;
    if (!(await this.#find(taskId)).missing) throw refused('the bridge has this task; cancel, resolve or hide it');
    await this.#forget(taskId);
  }

  /** @param {string} taskId */
  async hide(taskId) {
    if (!isSettled(statusOf(await this.#find(taskId)))) {
      throw refused('only a settled task can be hidden; wait for it, cancel it or resolve it');
    }
    await this.#ledger.update((draft) => {
      draft.attempts = draft.attempts.filter(({ request }) => request.id !== taskId);
      draft.hiddenIds.push(taskId);
    });
  }

  /**
   * @param {string} taskId
   * @param {string} artifactId
   */
  async artifactPath(taskId, artifactId) {
    const { request, snapshot, fingerprints } = await this.#find(taskId);
    const artifact = snapshot?.artifacts.find((each) => each.artifactId === artifactId);
    if (!artifact) throw new TaskClientError('artifact', 'this task delivered no such file; choose one from its list');
    if (!(await this.#ledger.load()).directories.some(({ path }) => path === request.cwd)) {
      throw new TaskClientError('directory', `"${nameOf(request.cwd)}" is no longer authorised; choose it again`);
    }
    await recheckDirectory(request.cwd);
    const now = await fingerprint(request.cwd, artifact.path);
    if (now && now === fingerprints?.[artifactId]) return artifact.path;
    const message = `"${artifact.name}" was moved, replaced or changed after delivery; look for it in its directory`;
    throw new TaskClientError('artifact', message);
  }

  /** @param {string} taskId */
  async #find(taskId) {
    const attempt = (await this.#ledger.load()).attempts.find(({ request }) => request.id === taskId);
    if (!attempt) throw refused("this client has no such task; take an id from the view's `tasks`");
    return attempt;
  }

  /** @param {unknown} body */
  #absorb(body) {
    return this.#ledger.update((draft) => absorb(draft, asSnapshot(body), this.#openedAt));
  }

  /** @param {string} taskId */
  #forget(taskId) {
    return this.#ledger.update((draft) => {
      draft.attempts = draft.attempts.filter(({ request }) => request.id !== taskId);
    });
  }
}

/** @param {string} message */
const busy = (message) => new TaskClientError('busy', message);
/** @param {string} message */
const refused = (message) => new TaskClientError('refused', message);

/**
 * @param {import('./bridge.mjs').Reply} reply
 * @param {string} cwd
 */
function refusalOf({ status, body }, cwd) {
  // The bridge's own failures name its files.
  const message = status < 500 ? String(body?.error) : `the bridge failed with HTTP ${status}; run \`dsh-rpc doctor\``;
  return new TaskClientError('refused', withoutPath(message, cwd), body);
}
