// OpenAI Chat Completions, and the servers that imitate it.
import { isObject, type JsonObject, objectOr, textOr } from '../../core/json.js';
import { withMembers } from '../../core/json-text.js';
import {
  type Api,
  contentText,
  type FunctionCall,
  objectsIn,
  positiveIn,
  type Reply,
  tokensIn,
  usedOf,
  withNoteIn,
} from './api.js';
import { openaiError } from './errors.js';
import { chatCounter } from './openai-count.js';
import { readUsage, reasoningMode } from './openai-usage.js';

/** `n_predict` and `n_cmpl` are llama.cpp's, and `best_of` is vLLM's. */
export const CAPS = ['max_tokens', 'max_completion_tokens', 'n_predict'];
export const CHOICES = ['n', 'n_cmpl', 'best_of'];
/** `models` and `plugins` are OpenRouter's fallbacks and hosted tools; the last two are xAI's and Qwen's searches. */
const UNBOUNDED = [
  'web_search_options',
  'prediction',
  'audio',
  'models',
  'plugins',
  'search_parameters',
  'enable_search',
];

const largest = (body: JsonObject, names: string[]) =>
  Math.max(...names.map((name) => positiveIn(body, name) ?? 0));

function callOf(call: JsonObject): FunctionCall {
  const { name, arguments: args, input } = objectOr(call.function ?? call.custom);
  return { id: textOr(call.id) ?? '', name: textOr(name) ?? '', arguments: textOr(args ?? input) ?? '' };
}

/** A whole message reads like a stream's only delta. */
function readMessage(message: JsonObject, reply: Reply): void {
  const text = contentText(message.content);
  reply.text += text;
  reply.pieces++;
  reply.characters += text.length + (textOr(message.reasoning_content)?.length ?? 0);
  for (const [place, part] of objectsIn(message.tool_calls).entries()) {
    const index = tokensIn(part.index ?? place);
    const call = callOf(part);
    const begun = reply.calls.get(index);
    if (begun) begun.arguments += call.arguments;
    else reply.calls.set(index, call);
    reply.characters += call.arguments.length;
  }
}

function read(value: JsonObject, reply: Reply): void {
  for (const choice of objectsIn(value.choices)) {
    readMessage(objectOr(choice.delta ?? choice.message), reply);
    if (choice.finish_reason) reply.isComplete = true;
  }
  if (value.usage) readUsage(value, reply, 'prompt_tokens', 'completion_tokens');
}

export const chat: Api = {
  path: '/chat/completions',
  history: 'messages',
  system: 'instructions',
  counter: chatCounter,

  shapeOf: (body) => ({
    cap: largest(body, CAPS) || undefined,
    minCap: 0,
    choices: largest(body, CHOICES) || 1,
  }),

  setCap(members, cap, body, capField) {
    const given = CAPS.filter((name) => (body[name] ?? null) !== null);
    // OpenAI obeys either of its two fields, and rejects a request that has both.
    const isObeyed = capField === 'max_completion_tokens' && given.includes('max_tokens');
    for (const name of isObeyed ? given : [...given, capField])
      members.set(name, String(Math.min(cap, positiveIn(body, name) ?? cap)));
  },

  forceUsage(members, { stream, stream_options: options }) {
    if (!stream || objectOr(options).include_usage === true) return false;
    const given = isObject(options) ? (members.get('stream_options') as string) : '{}';
    members.set('stream_options', withMembers(given, { include_usage: 'true' }));
    return true;
  },

  featuresOf(body) {
    const features = [...usedOf(body, UNBOUNDED), ...reasoningMode(body)];
    // Images and sound are billed at rates of their own.
    if (!body.audio && [body.modalities ?? []].flat().some((each) => each !== 'text'))
      features.push('modalities');
    const searches = /-search-|:online$/.test(body.model as string) && !body.web_search_options;
    return searches ? [...features, 'web_search_options'] : features;
  },

  isReply: ({ role }) => role === 'assistant',
  // The older form has one call to a message, with no id.
  callsIn: ({ tool_calls: calls, function_call: single }) =>
    (single ? [{ function: single }] : objectsIn(calls)).map(callOf),
  resultsIn: ({ role, tool_call_id: id, content }) =>
    role === 'tool' || role === 'function' ? [{ id: textOr(id) ?? '', content }] : [],
  withNote: (text, _, note) => withNoteIn(text, 'content', 'text', note),

  readBody: read,

  readFrame(value, reply) {
    if (value.error) {
      Object.assign(reply, { hasFailed: true, isComplete: true, usage: undefined });
      return 'last';
    }
    read(value, reply);
    return value.usage && objectsIn(value.choices).length === 0 ? 'usage' : 'part';
  },

  errorFrames: (failure) => `data: ${JSON.stringify(openaiError(failure))}\n\n`,
};

export const embeddings: Api = {
  ...chat,
  path: '/embeddings',
  history: 'input',
  shapeOf: () => ({ cap: 0, minCap: 0, choices: 1 }),
  setCap() {},
  forceUsage: undefined,
  counter: undefined,
};
