import { version } from '../gateway/version.js';

/** `old` opens with `initialize`; `new` carries its version and capabilities in every request. */
export type Era = 'old' | 'new';

export const NEW_VERSION = '2026-07-28';
export const OLD_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const;

export const IMPLEMENTATION = { name: 'firebreak', version };

export const META = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
  refusal: 'dev.firebreak/refusal',
  age: 'dev.firebreak/ageMs',
  notes: 'dev.firebreak/notes',
} as const;

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

/** What a server may ask of a client, and the capability that the client must have declared. */
export const CAPABILITY_TO_ANSWER = new Map([
  ['elicitation/create', 'elicitation'],
  ['sampling/createMessage', 'sampling'],
  ['roots/list', 'roots'],
]);

/** The lists that a server keeps, by the key that holds their items. */
export const LISTS = {
  tools: { method: 'tools/list', capability: 'tools', id: 'name' },
  prompts: { method: 'prompts/list', capability: 'prompts', id: 'name' },
  resources: { method: 'resources/list', capability: 'resources', id: 'uri' },
  resourceTemplates: { method: 'resources/templates/list', capability: 'resources', id: 'uriTemplate' },
} as const;
export type ListName = keyof typeof LISTS;

export const TOOLS_CHANGED = 'notifications/tools/list_changed';
export const PROMPTS_CHANGED = 'notifications/prompts/list_changed';
export const RESOURCES_CHANGED = 'notifications/resources/list_changed';

/** The flag in a `subscriptions/listen` filter that asks for each notification. */
export const LIST_CHANGES = new Map([
  [TOOLS_CHANGED, 'toolsListChanged'],
  [PROMPTS_CHANGED, 'promptsListChanged'],
  [RESOURCES_CHANGED, 'resourcesListChanged'],
]);
