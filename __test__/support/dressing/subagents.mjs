// Subagents that are addressed by name. Here a subagent's name is its description.

export function namedSubagents({ ctx, view, changeTools }) {
  function resolveName(sender, path) {
    if (path === 'lead') return sender.session.header.parentSession;
    return path.split('/').reduce((parentId, name) => {
      const events = ctx.get('agents').get(parentId)?.session.snapshotEvents() ?? [];
      const entry = events.findLast(({ type, data }) => type === 'subagent/catalog' && data.label === name);
      return entry?.data.childId ?? name;
    }, sender.id);
  }

  view.change('subagents.resolveName', () => resolveName);
  view.changeEvents((event) => {
    if (event.type !== 'subagent/catalog') return undefined;
    return { ...event, data: { ...event.data, version: 3, name: event.data.label } };
  });
  changeTools((tool) => {
    if (tool.name !== 'send_message' && tool.name !== 'interrupt_agent') return undefined;
    const { agent_id: agent, ...others } = tool.parameters.properties;
    const properties = { agent, ...others };
    // The host marks this tool with a property that a spread would not copy.
    return Object.defineProperties(
      {},
      {
        ...Object.getOwnPropertyDescriptors(tool),
        ...Object.getOwnPropertyDescriptors({
          parameters: { ...tool.parameters, properties, required: Object.keys(properties) },
          execute: ({ agent: name, ...args }, context) =>
            tool.execute({ ...args, agent_id: resolveName(context.agent, name) }, context),
        }),
      },
    );
  });
}
