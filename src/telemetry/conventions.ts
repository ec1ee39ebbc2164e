// OpenTelemetry's names for MCP and generative AI. They are still changing, so they stand only here.
import type { Attributes } from '@opentelemetry/api';
import type { Call, Result } from '../core/call.js';

export const DURATIONS = {
  mcpServer: 'mcp.server.operation.duration',
  mcpClient: 'mcp.client.operation.duration',
  model: 'gen_ai.client.operation.duration',
  hook: 'firebreak.hook.duration',
};

const METHODS: Partial<Record<Call['kind'], string>> = {
  tool: 'tools/call',
  resource: 'resources/read',
  prompt: 'prompts/get',
};

/** What a span and a metric both say about the thing called. */
export function subjectAttributes(kind: Call['kind'], server: string, name: string): Attributes {
  const rpc = { 'rpc.service': server, 'rpc.method': name };
  if (kind === 'model') return { ...rpc, 'gen_ai.provider.name': server, 'gen_ai.request.model': name };
  const mcp = METHODS[kind] && { 'mcp.method.name': METHODS[kind] };
  const tool = (kind === 'tool' || kind === 'hook') && {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
  };
  return { ...rpc, ...mcp, ...tool };
}

/** A model API's lookups, such as its list of models, are no MCP calls. */
export const kindOf = ({ kind, isModel }: Call): Call['kind'] => (isModel ? 'model' : kind);

export function operationOf({ kind, isModel, wire }: Call): string {
  if (kind === 'hook') return 'execute_tool';
  if (kind === 'model') return wire?.method.endsWith('embeddings') ? 'embeddings' : 'chat';
  return isModel ? kind : (wire?.method ?? METHODS[kind] ?? kind);
}

export function requestAttributes(call: Call): Attributes {
  if (call.isModel || call.kind === 'hook') return { 'gen_ai.operation.name': operationOf(call) };
  return {
    'mcp.method.name': operationOf(call),
    // The id is JSON text.
    'jsonrpc.request.id': call.wire?.requestId?.replace(/^"|"$/g, ''),
    'mcp.protocol.version': call.wire?.protocolVersion,
    'gen_ai.prompt.name': /^prompt:(.+)/s.exec(call.name)?.[1],
    'mcp.resource.uri': /^resource:(.+)/s.exec(call.name)?.[1],
  };
}

export const usageAttributes = (usage: Result['usage']): Attributes => ({
  'gen_ai.response.model': usage?.model,
  'gen_ai.usage.input_tokens': usage?.inputTokens,
  'gen_ai.usage.output_tokens': usage?.outputTokens,
  'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
});

/** Backends make metrics of span names, so a name that only an agent vouches for stays out. */
export function spanName(call: Call, isReal: boolean): string {
  return isReal ? `${operationOf(call)} ${call.name}` : operationOf(call);
}
