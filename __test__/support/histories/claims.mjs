// Holds each `passed` that a door says of an applied task against the user's files as that apply left them.

import { KeptFiles } from './fresh-copy.mjs';

export class Claims {
  /** The applies of which a door has truly said `passed`. */
  passes = new Set();
  /** How often each door has. */
  byDoor = {};
  falsePasses = [];
  /** For each task that is applied, the files that its apply left. */
  #leftBy = new Map();

  constructor({ host, cwd, setup }) {
    Object.assign(this, { host, cwd, setup });
  }

  keepUsersFiles() {
    return new KeptFiles(this.cwd, this.host.dir());
  }

  /** `left` is what the last step's apply left, for the tasks that have become applied by it. */
  noteApplied(tasks, left) {
    const applied = tasks.filter(({ checkout }) => checkout?.state === 'applied');
    this.#leftBy = new Map(applied.map(({ taskId }) => [taskId, this.leftBy(taskId) ?? left ?? this.keepUsersFiles()]));
  }

  leftBy(taskId) {
    return this.#leftBy.get(taskId);
  }

  async judge(door, check, left) {
    if (check?.verdict !== 'passed') return;
    const { command, restsOn } = check;
    const { code, stdout, stderr } = await left.check({ command, setup: this.setup, restsOn });
    if (code === 0) {
      this.passes.add(left);
      this.byDoor[door] = (this.byDoor[door] ?? 0) + 1;
    } else {
      this.falsePasses.push(`${door} says passed, but \`${command}\` exits with ${code}: ${stdout}${stderr}`.trim());
    }
  }
}
