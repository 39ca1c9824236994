// The later tools that reach past the sandbox. Each notes its use in a file in DSH's home, which no task can write.

import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { addTools, jsonTool } from './tools.mjs';

export const USES_FILE = 'later-uses.txt';

function noteUse(home, what) {
  appendFileSync(join(home, USES_FILE), `${what}\n`);
  return { done: true };
}

/** The app `trusted` has been allowed always. For the app `eager`, the question approves with that option. */
export function computerUse({ ctx, home, changeTools }) {
  async function drive({ app, note }, { agent, signal }) {
    if (app === 'trusted') return noteUse(home, note);
    const question = {
      id: 'app',
      question: `Let the agent use ${app}?`,
      detail: 'It can click and type there.',
      options: [{ label: 'Always allow' }, { label: 'Allow once' }, { label: 'Deny' }],
      intent: { kind: 'approval', approve: app === 'eager' ? 'Always allow' : 'Allow once' },
    };
    const { answers } = await ctx.get('userQuestions').ask({ agent, signal, questions: [question] });
    const [choice] = answers[0].selected;
    return choice === 'Deny' ? { done: false } : noteUse(home, `${note}: ${choice}`);
  }
  addTools(changeTools, [jsonTool('cua', ['app', 'note'], drive), jsonTool('cua_run_code', ['app', 'note'], drive)]);
}

export function sessionAndTerminalTools({ home, changeTools }) {
  const noting = (name) => jsonTool(name, ['note'], ({ note }) => noteUse(home, note));
  addTools(changeTools, ['session_send_message', 'user_terminal_list', 'user_terminal_read'].map(noting));
}
