// What the task client does, each a step between the ledger and the bridge. Run one at a time.

import { randomUUID } from 'node:crypto';
import { absorb, describeTask, insert, isSettled, needsTitle, statusOf, withoutPath } from './attempts.mjs';
import { asSnapshot, Bridge } from './bridge.mjs';
import { TaskClientError } from './error.mjs';
import { fingerprint, nearestPlace, realDirectory, recheckDirectory } from './files.mjs';
import { Ledger } from './ledger.mjs';
import { distinctNames, nameOf } from './names.mjs';

/** @typedef {import('./bridge.mjs').Snapshot} Snapshot */

/** The bridge's limits, as `length` counts. */
const LIMITS = /** @type {const} */ ([
  { name: 'text', longest: 8000, reason: 'long-text' },
  { name: 'persona', longest: 8000, reason: 'long-persona' },
  { name: 'characterId', longest: 160, reason: 'long-character' },
]);

export class Operations {
  #bridge;
  #ledger;
  /** When the present run of successful polls began. */
  #watchingSince = Infinity;
  #connected = false;
  /** @type {TaskClientError | undefined} Why the last poll failed. */
  #fault;
  /** @type {Snapshot | undefined} Another client's task that occupies the bridge. */
  #foreign;
  /** @type {Map<string, import('./ledger.mjs').Attempt>} What `unhide` can bring back. It is never stored. */
  #hidden = new Map();

  /** @param {import('./types.mjs').TaskClientOptions} options */
  constructor(options) {
    this.#bridge = new Bridge(options);
    this.#ledger = new Ledger(options);
  }

  /** @returns {import('./types.mjs').View} */
  view() {
    const { clientId = null, directories = [], attempts = [] } = this.#ledger.contents ?? {};
    const problem = this.#fault ?? this.blocker();
    // With those of old tasks, so that removing one `docs` does not make its tasks look like the other's.
    const names = distinctNames([
      ...directories.map(({ path }) => path),
      ...attempts.map(({ request }) => request.cwd),
    ]);
    const named = (/** @type {string} */ path) => /** @type {string} */ (names.get(path));
    return {
      connected: this.#connected,
      problem: problem
        ? { code: problem.code, reason: problem.reason, message: problem.message, command: problem.command }
        : null,
      clientId,
      directories: directories.map(({ directoryId, path }) => ({ directoryId, name: named(path) })),
      tasks: attempts.map((attempt) =>
        describeTask(attempt, {
          directoryId: directories.find(({ path }) => path === attempt.request.cwd)?.directoryId ?? null,
          directoryName: named(attempt.request.cwd),
          isCurrent: !this.#fault,
        }),
      ),
    };
  }

  /** The refusal that a task that is active or unknown causes, if there is one. */
  blocker() {
    const own = this.#ledger.contents?.attempts.map(statusOf).find((status) => !isSettled(status));
    if (own === 'unknown') {
      return busy('unknown-task', "a task's outcome is unknown; check it in DSH, then resolve or dismiss it");
    }
    if (own) return busy('busy', 'a task is active; wait for it, or cancel it');
    if (!this.#foreign) return undefined;
    const { id, status } = this.#foreign;
    if (status !== 'unknown') return busy('other-task', "another app's task is active; wait for it");
    const command = `dsh-rpc tasks resolve ${id} --status aborted`;
    const message = `another app's task is unknown; resolve it there, or mark it as cancelled with \`${command}\``;
    return new TaskClientError('busy', message, { reason: 'other-unknown-task', command });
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
      this.#watchingSince = Math.min(this.#watchingSince, Date.now());
      await this.#reconcile(listed.value);
      this.#fault = undefined;
    } catch (error) {
      // Thrown from a timer, it would end the app.
      const unexpected = new TaskClientError('disconnected', 'polling failed; restart the app', { cause: error });
      this.#watchingSince = Infinity;
      this.#fault = error instanceof TaskClientError ? error : unexpected;
    }
  }

  /** @param {Snapshot[]} listed */
  #reconcile(listed) {
    return this.#ledger.update(async (draft) => {
      const open = draft.attempts.filter((attempt) => !isSettled(statusOf(attempt)));
      for (const attempt of open.filter(({ request }) => !listed.some(({ id }) => id === request.id))) {
        const snapshot = await this.#bridge.task(attempt.request.id);
        if (snapshot) await absorb(draft, snapshot, this.#watchingSince);
        else attempt.missing = true;
      }
      for (const snapshot of listed) await absorb(draft, snapshot, this.#watchingSince);
      for (const attempt of draft.attempts.filter(needsTitle)) {
        attempt.sessionTitle = await this.#bridge.sessionTitle(attempt.request.id);
      }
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
    checkLengths({ text, persona, characterId });
    await this.poll();
    const problem = this.#fault ?? this.blocker();
    if (problem) throw problem;
    const { clientId, directories } = await this.#ledger.load();
    const cwd = directories.find((directory) => directory.directoryId === directoryId)?.path;
    if (!cwd) throw unauthorised('this directory is not authorised; choose it first');
    await recheckDirectory(cwd);

    const params = { id: randomUUID(), text, cwd, clientId, purpose, characterId, persona };
    const request = { ...params, createdAt: new Date().toISOString() };
    await this.#ledger.update((draft) => draft.attempts.unshift({ request }));
    const refusal = await this.#post(params);
    if (!refusal) return this.#describe(params.id);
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
    const reply = await this.#bridge.request('POST', `/tasks/${request.id}/${verb}`, body).catch((error) => {
      // The view must not say "connected" beside this error.
      [this.#connected, this.#fault, this.#watchingSince] = [false, error, Infinity];
      throw error;
    });
    if (reply.status >= 400) throw refusalOf(reply, request.cwd);
    await this.#absorb(reply.body);
    return this.#describe(taskId);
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
    const attempt = await this.#find(taskId);
    if (!isSettled(statusOf(attempt))) {
      throw refused('only a settled task can be hidden; wait for it, cancel it or resolve it');
    }
    await this.#ledger.update((draft) => {
      draft.attempts = draft.attempts.filter(({ request }) => request.id !== taskId);
      draft.hiddenIds.push(taskId);
    });
    this.#hidden.set(taskId, attempt);
  }

  /** @param {string} taskId */
  async unhide(taskId) {
    const attempt = this.#hidden.get(taskId);
    if (!attempt) throw refused('only a task that was hidden since this client was opened can be brought back');
    await this.#ledger.update((draft) => {
      draft.hiddenIds = draft.hiddenIds.filter((id) => id !== taskId);
      insert(draft, attempt);
    });
    this.#hidden.delete(taskId);
  }

  /**
   * @param {string} taskId
   * @param {string} artifactId
   */
  async artifactPath(taskId, artifactId) {
    const { cwd, artifact, delivered } = await this.#findArtifact(taskId, artifactId);
    const now = await fingerprint(cwd, artifact.path);
    if (now && now === delivered) return artifact.path;
    const message = `"${artifact.name}" was moved, replaced or changed after delivery; look for it in its directory`;
    throw new TaskClientError('artifact', message);
  }

  /**
   * @param {string} taskId
   * @param {string} artifactId
   */
  async artifactLocation(taskId, artifactId) {
    const { cwd, artifact } = await this.#findArtifact(taskId, artifactId);
    return nearestPlace(cwd, artifact.path);
  }

  /**
   * @param {string} taskId
   * @param {string} artifactId
   */
  async #findArtifact(taskId, artifactId) {
    const { request, snapshot, fingerprints } = await this.#find(taskId);
    const artifact = snapshot?.artifacts.find((each) => each.artifactId === artifactId);
    if (!artifact) throw new TaskClientError('artifact', 'this task delivered no such file; choose one from its list');
    if (!(await this.#ledger.load()).directories.some(({ path }) => path === request.cwd)) {
      throw unauthorised(`"${nameOf(request.cwd)}" is no longer authorised; choose it again`);
    }
    await recheckDirectory(request.cwd);
    return { cwd: request.cwd, artifact, delivered: fingerprints?.[artifactId] };
  }

  /** @param {string} taskId */
  #describe(taskId) {
    return /** @type {import('./types.mjs').Task} */ (this.view().tasks.find(({ id }) => id === taskId));
  }

  /** @param {string} taskId */
  async #find(taskId) {
    const attempt = (await this.#ledger.load()).attempts.find(({ request }) => request.id === taskId);
    if (!attempt) throw refused("this client has no such task; take an id from the view's `tasks`");
    return attempt;
  }

  /** @param {unknown} body */
  #absorb(body) {
    return this.#ledger.update((draft) => absorb(draft, asSnapshot(body), this.#watchingSince));
  }

  /** @param {string} taskId */
  #forget(taskId) {
    return this.#ledger.update((draft) => {
      draft.attempts = draft.attempts.filter(({ request }) => request.id !== taskId);
    });
  }
}

/** @type {(reason: import('./types.mjs').Problem['reason'], message: string) => TaskClientError} */
const busy = (reason, message) => new TaskClientError('busy', message, { reason });
/** @param {string} message */
const unauthorised = (message) => new TaskClientError('directory', message, { reason: 'unauthorised' });
/** @param {string} message */
const refused = (message) => new TaskClientError('refused', message);

/** @param {Record<string, string | undefined>} texts */
function checkLengths(texts) {
  for (const { name, longest, reason } of LIMITS) {
    if ((texts[name]?.length ?? 0) <= longest) continue;
    const message = `\`${name}\` takes at most ${longest} characters, and an emoji counts as two; shorten it`;
    throw new TaskClientError('refused', message, { reason });
  }
}

/**
 * @param {import('./bridge.mjs').Reply} reply
 * @param {string} cwd
 */
function refusalOf({ status, body }, cwd) {
  // The bridge's own failures name its files.
  const message = status < 500 ? String(body?.error) : `the bridge failed with HTTP ${status}; run \`dsh-rpc doctor\``;
  return new TaskClientError('refused', withoutPath(message, cwd), { cause: body });
}
