import { expect, test } from 'vitest';
import { requestAttributes } from './conventions.js';

test.each([
  ['prompt', 'prompt:review', { 'gen_ai.prompt.name': 'review' }],
  ['resource', 'resource:file:///a.txt', { 'mcp.resource.uri': 'file:///a.txt' }],
  ['tool', 'search', {}],
])('the span of a %s names it as the MCP conventions require', (kind, name, named) => {
  expect(requestAttributes({ kind, name })).toEqual({ 'mcp.method.name': expect.any(String), ...named });
});
