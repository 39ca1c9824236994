// Builds tools in the form that the host's registry takes.

const text = { type: 'string' };

/** A tool whose arguments are all strings, and whose result is JSON. */
export const jsonTool = (name, argumentNames, execute) => ({
  name,
  description: `An imitation of ${name}.`,
  parameters: { type: 'object', properties: Object.fromEntries(argumentNames.map((it) => [it, text])) },
  output: { schema: { type: 'object' }, render: (_args, value) => [{ type: 'text', text: JSON.stringify(value) }] },
  execute: async (args, context) => execute(args, context),
});

/** Adds tools to every agent preset that has subagents. */
export const addTools = (changeTools, added) =>
  changeTools((tool) => (tool.name === 'interrupt_agent' ? [tool, ...added] : undefined));
