import { createElement } from 'react';

/** @import { MarkdownNode } from '../shared/types.mjs' */

/**
 * The children are spread as arguments, since they have no keys.
 * @param {MarkdownNode} node
 * @returns {import('react').ReactNode}
 */
const draw = (node) =>
  typeof node === 'string' ? node : createElement(node.tag, { start: node.start }, ...node.children.map(draw));

/** @param {{ nodes: MarkdownNode[] }} props */
export const Markdown = ({ nodes }) => createElement('div', { className: 'answer' }, ...nodes.map(draw));
