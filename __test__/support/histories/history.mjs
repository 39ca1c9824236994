// One seeded history in a repository of its own. After each step, the doors are asked about all that is applied.

import { rmSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { bash, launch, until } from '../host.mjs';
import { readFiles } from '../repositories.mjs';
import { Claims } from './claims.mjs';
import { Dice } from './dice.mjs';
import { DOORS, drawDoor } from './doors.mjs';
import { drawCheck, makeProject, SET_UP } from './project.mjs';
import { drawLastStep, drawStep } from './steps.mjs';

/** One history in so many kills the host. */
const KILL_EVERY = 12;
/** The runs that find a proof cost time and decide no verdict, so only one history in so many has them. */
const PROOF_EVERY = 3;
const INTERNAL_ERROR = -32603;

export class History {
  /** What was done and what came of it, for a person to read. */
  lines = [];
  /** How many steps of each kind were taken, and how many of them a kill fell on. */
  taken = {};
  cut = {};
  /** Those that changed the user's files. */
  applies = 0;
  /** Newest first. */
  #tasks = [];

  constructor(host, kills, seed) {
    Object.assign(this, { host, kills, seed, dice: new Dice(seed) });
    this.check = drawCheck(this.dice);
    this.setup = this.dice.chance(0.25) ? SET_UP : undefined;
    this.cwd = makeProject({ hasSetUp: Boolean(this.setup) });
    this.claims = new Claims({ host, cwd: this.cwd, setup: this.setup });
    if (seed % KILL_EVERY === 0) this.killsDuring = this.dice.pick(['ask', 'plan', 'apply', 'apply']);
    if (this.setup) this.lines.push(`every task has the set-up \`${this.setup}\``);
  }

  /** Stops at the first false pass. */
  async play() {
    const length = 4 + this.dice.below(5);
    for (let id = 1; id <= length && this.claims.falsePasses.length === 0; id += 1) {
      const draw = id < length ? drawStep : drawLastStep;
      const step = draw({ id, dice: this.dice, tasks: this.#tasks, check: this.check });
      if (step) await this.#take(id, step);
    }
    rmSync(this.cwd, { recursive: true, force: true });
  }

  async #take(id, step) {
    const { kind, task, ...details } = step;
    this.lines.push(`${id}. ${kind} ${task ? `"${task.title}" ` : ''}${JSON.stringify(details)}`);
    this.taken[kind] = (this.taken[kind] ?? 0) + 1;
    const filesBefore = readFiles(this.cwd);
    const reply = await this.#attempt(id, step);
    this.#tasks = await this.#tasksAtRest();
    this.lines.push(`   ${this.#tasks.map(standingOf).join(', ')}`);

    if (kind === 'apply') {
      const left = this.claims.keepUsersFiles();
      if (!isDeepStrictEqual(readFiles(this.cwd), filesBefore)) this.applies += 1;
      this.claims.noteApplied(this.#tasks, left);
      const command = step.params.checkWith ?? task.check?.command;
      await this.claims.judge(`${step.door} apply`, { command, ...reply }, left);
    } else {
      // A task that adds nothing to an applied one is applied with it.
      this.claims.noteApplied(this.#tasks, task && this.claims.leftBy(task.taskId));
    }
    await this.#askTheDoors();
  }

  /** Gives the reply, unless the step was refused or cut short. */
  async #attempt(id, step) {
    let action = () => this.#perform(id, step);
    if (step.kind === this.killsDuring) {
      this.killsDuring = undefined;
      action = this.#withAKill(action, step);
    }
    const { value, error, wasCut } = await this.kills.attempt(action);
    if (wasCut) {
      this.cut[step.kind] = (this.cut[step.kind] ?? 0) + 1;
      this.lines.push('   DSH was killed meanwhile');
    } else if (error) {
      const isARefusal = typeof error.code === 'number' && error.code !== INTERNAL_ERROR;
      if (!isARefusal) throw error;
      this.lines.push(`   refused: ${error.message}`);
    }
    return value;
  }

  #withAKill(action, step) {
    const isAtAWrite = step.kind === 'apply' && this.dice.chance(0.6);
    const afterMs = this.dice.below(step.kind === 'apply' ? 600 : 3000);
    return () => this.kills.during(action, isAtAWrite ? { writingIn: this.cwd } : { afterMs });
  }

  #perform(id, step) {
    const { host, cwd } = this;
    const { taskId, sessionId } = step.task ?? {};
    switch (step.kind) {
      case 'ask':
        return this.#ask(id, step, { cwd, isolate: true });
      case 'followUp':
        return this.#ask(id, step, { sessionId });
      case 'chain':
        return this.#ask(id, step, { from: taskId });
      case 'plan':
        return this.#plan(id, step);
      case 'user':
        return launch('bash', ['-c', step.script], { cwd }).done;
      case 'apply':
        if (step.first) return this.#applyTwo(step);
        return DOORS[step.door].apply(host, taskId, step.params);
      case 'recheck':
        return host.rpc('dsh.tasks.check', { taskId, ...step.params });
      default:
        return host.rpc(`dsh.tasks.${step.kind}`, { taskId });
    }
  }

  #ask(id, { script, repair, params }, place) {
    const text = `${bash(script)} say:done${repair ? ` endturn ${bash(repair)} say:mended` : ''}`;
    const noProof = Boolean(params.check) && this.seed % PROOF_EVERY !== 0;
    return this.host.ask(text, { title: `step ${id}`, setup: this.setup, noProof, ...place, ...params });
  }

  #plan(id, { steps, given, params }) {
    const asks = steps.map(({ script, ...step }) => ({ ...step, title: step.id, text: `${bash(script)} say:done` }));
    const all = given ? [{ id: 'given', taskId: given }, ...asks] : asks;
    const { cwd, setup } = this;
    return this.host.rpc('dsh.tasks.plan', { title: `step ${id}`, cwd, setup, steps: all, noProof: true, ...params });
  }

  async #applyTwo({ first, task, params }) {
    const { items } = await this.host.rpc('dsh.tasks.apply', { taskIds: [first, task.taskId], ...params });
    return items[1].check;
  }

  /** After a kill, recovery may still be ending a task or finishing an apply. */
  async #tasksAtRest() {
    const isBusy = ({ status, checkout }) => ['queued', 'running'].includes(status) || checkout?.state === 'applying';
    const list = () => this.host.rpc('dsh.tasks.list', { directory: this.cwd });
    return until(async () => {
      const { items } = await this.kills.repeatIfCut(list);
      return !items.some(isBusy) && items;
    });
  }

  async #askTheDoors() {
    for (const { taskId, check } of this.#tasks) {
      const left = this.claims.leftBy(taskId);
      if (!left) continue;
      await this.claims.judge('rpc list', check, left);
      for (const door of new Set(['rpc', drawDoor(this.dice)])) {
        const said = await this.kills.repeatIfCut(() => DOORS[door].read(this.host, taskId));
        await this.claims.judge(`${door} get`, { command: check?.command, ...said }, left);
      }
    }
  }
}

function standingOf({ title, checkout, check }) {
  return `"${title}" is ${checkout?.state} (${check?.verdict ?? 'no verdict'})`;
}
