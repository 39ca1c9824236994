// A restart costs seconds, so the histories on one host share each kill: it cuts short whatever each is doing.

import { watch } from 'node:fs';

export class Kills {
  count = 0;
  #host;
  #restart;

  constructor(host) {
    this.#host = host;
  }

  /** Runs `action` once the host is up. Gives its `value` or its `error`, and whether a kill fell meanwhile. */
  async attempt(action) {
    await this.untilUp();
    const before = this.count;
    const outcome = await action().then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    return { ...outcome, wasCut: this.count !== before };
  }

  /** For an action that changes nothing. */
  async repeatIfCut(action) {
    for (;;) {
      const { value, error, wasCut } = await this.attempt(action);
      if (wasCut) continue;
      if (error) throw error;
      return value;
    }
  }

  async untilUp() {
    while (this.#restart) await this.#restart;
  }

  /** Kills the host while `action` runs: after `afterMs`, or at its first write into the directory `writingIn`. */
  async during(action, { afterMs, writingIn }) {
    const kill = () => this.#kill();
    const timer = writingIn ? undefined : setTimeout(kill, afterMs);
    const watcher = writingIn ? watch(writingIn, (_, name) => name === '.git' || kill()) : undefined;
    const before = this.count;
    try {
      return await action();
    } finally {
      clearTimeout(timer);
      watcher?.close();
      // The action was over first. The kill then still falls on the other histories.
      if (this.count === before) kill();
    }
  }

  #kill() {
    if (this.#restart) return;
    this.count += 1;
    this.#restart = this.#host.restart('SIGKILL').then(() => {
      this.#restart = undefined;
    });
  }
}
