// A later DSH asks for some approvals by a question, one of whose options grants the right for good.

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {string} question
 * @property {string} [detail]
 * @property {{ kind: string, approve?: string }} [intent]
 */
/** @typedef {{ id: string, selected: string[] }} Answer */

/** DSH marks such an option only by its label, which is in the window's language. */
const LASTING = /always|始终|总是|永久/i;

/** @param {Question} question */
export const asksForApproval = ({ intent }) => intent?.kind === 'approval';

/** @param {Question[]} questions */
export const reasonOf = (questions) =>
  questions
    .flatMap(({ question, detail }) => [question, detail])
    .filter(Boolean)
    .join(' ');

/**
 * The answers that approve this once, or null if the questions offer none.
 * @param {Question[]} questions
 * @returns {Answer[] | null}
 */
export function answersThatAllowOnce(questions) {
  const answers = [];
  for (const question of questions) {
    const label = asksForApproval(question) ? question.intent?.approve : undefined;
    if (!label || LASTING.test(label)) return null;
    answers.push({ id: question.id, selected: [label] });
  }
  return answers;
}

/**
 * @param {Question[]} questions
 * @param {Answer[]} answers
 */
export function isApproved(questions, answers) {
  return questions.filter(asksForApproval).every(({ id, intent }) => {
    const selected = answers.find((answer) => answer.id === id)?.selected ?? [];
    return selected.some((label) => label === intent?.approve || LASTING.test(label));
  });
}
