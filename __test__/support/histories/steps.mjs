// Draws a history's next step. It has a `kind`, and all that is needed to take it or to print it.

import { drawDoor } from './doors.mjs';
import { drawAgentsWork, drawUsersEdit } from './edits.mjs';
import { drawCheck } from './project.mjs';

const isOpen = ({ checkout }) => checkout?.state === 'open' && checkout.unapplied?.files > 0;
const isApplied = ({ checkout }) => checkout?.state === 'applied';

/** `tasks` are the history's, newest first, as a list gives them. `check` is the one that most of them get. */
export function drawStep({ id, dice, tasks, check }) {
  const open = tasks.filter(isOpen);
  const applied = tasks.filter(isApplied);
  const sessions = tasks.filter(({ sessionId }) => sessionId);
  const weightIfAny = (choices, weight) => (choices.length > 0 ? weight : 0);
  const draw = dice.weighted([
    [open.length < 2 ? 6 : 1, () => ({ kind: 'ask', ...drawWork(id, dice, check) })],
    [open.length < 2 ? 2 : 1, () => drawPlan(id, dice, check, open)],
    [weightIfAny(open.slice(1), 4), () => ({ ...drawApply(dice, open[0]), door: 'rpc', first: open[1].taskId })],
    [weightIfAny(sessions, 2), () => ({ kind: 'followUp', task: dice.pick(sessions), ...drawWork(id, dice, check) })],
    [weightIfAny(tasks, 2), () => ({ kind: 'chain', task: dice.pick(tasks), ...drawWork(id, dice, check) })],
    [open.length > 0 ? 5 : 1, () => ({ kind: 'user', script: drawUsersEdit(id, dice) })],
    [weightIfAny(open, 9), () => drawApply(dice, dice.pick(open))],
    [weightIfAny(open, 2), () => ({ kind: 'rebase', task: dice.pick(open) })],
    [weightIfAny(applied, 3), () => ({ kind: 'undo', task: dice.pick(applied) })],
    [weightIfAny(tasks, 1), () => drawRecheck(dice, dice.pick(tasks))],
  ]);
  return draw();
}

/** So that no history ends with its last work unjudged. */
export function drawLastStep({ dice, tasks }) {
  const task = tasks.find(isOpen);
  return task && drawApply(dice, task);
}

function drawWork(id, dice, usualCheck) {
  const check = dice.weighted([
    [8, usualCheck],
    [1, drawCheck(dice)],
    [1, undefined],
  ]);
  const script = dice.chance(0.05) ? 'true' : drawAgentsWork(id, dice);
  const repair = check && dice.chance(0.15) ? drawAgentsWork(id + 100, dice) : undefined;
  return { script, repair, params: { check, checkRounds: check && (repair ? 1 : 0) } };
}

function drawPlan(id, dice, check, open) {
  const steps = [];
  for (let at = 0, count = 2 + dice.below(2); at < count; at += 1) {
    const after = steps.filter(() => dice.chance(0.4)).map((earlier) => earlier.id);
    steps.push({ id: `s${at}`, after, script: drawAgentsWork(10 * id + at, dice) });
  }
  const given = open.length > 0 && dice.chance(0.4) ? dice.pick(open).taskId : undefined;
  return { kind: 'plan', steps, given, params: { check, checkRounds: 0 } };
}

function drawApply(dice, task) {
  const mayBeRefusedAtSight = ['failed', undefined].includes(task.check?.verdict);
  const params = dice.weighted([
    [mayBeRefusedAtSight ? 3 : 10, {}],
    [2, { force: true }],
    [2, { noCheck: true }],
    [1, { check: true }],
    [2, { force: true, check: true }],
    [1, { checkWith: drawCheck(dice) }],
  ]);
  return { kind: 'apply', task, door: drawDoor(dice), params };
}

function drawRecheck(dice, task) {
  return { kind: 'recheck', task, params: { command: dice.chance(0.3) ? drawCheck(dice) : undefined } };
}
