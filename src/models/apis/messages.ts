// Anthropic Messages.
import { canonical, type Json, type JsonObject, objectOr, textOr } from '../../core/json.js';
import { withMembers } from '../../core/json-text.js';
import {
  type Api,
  contentText,
  counterOf,
  type FunctionCall,
  objectsIn,
  positiveIn,
  type Reply,
  tokensIn,
  type Usage,
  usedOf,
  withNoteIn,
} from './api.js';
import { anthropicError, namedFrame } from './errors.js';

const MIN_THINKING = 1024;
/** What a lowered cap keeps for the answer, after the thinking. */
const ANSWER_TOKENS = 256;
const UNBOUNDED = ['mcp_servers', 'container', 'fallbacks', 'compaction', 'thread'];
const SIGNS_HISTORY = /claude-[a-z]+-(?!4\b)/;
const PLAIN = new Set(['standard', 'global']);

const thinkingBudget = (body: JsonObject) => tokensIn(objectOr(body.thinking).budget_tokens);

const blocksOf = (content: Json | undefined, type: string) =>
  objectsIn(content).filter((block) => block.type === type);

const callOf = ({ id, name, input = {} }: JsonObject): FunctionCall => ({
  id: textOr(id) ?? '',
  name: textOr(name) ?? '',
  arguments: canonical(input),
});

/** Where there are `iterations`, the totals beside them leave some out. */
function usageOf(totals: JsonObject): Usage | undefined {
  const iterations = objectsIn(totals.iterations);
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0 };
  for (const part of iterations.length > 0 ? iterations : [totals]) {
    const written = tokensIn(part.cache_creation_input_tokens);
    const forAnHour = Math.min(written, tokensIn(objectOr(part.cache_creation).ephemeral_1h_input_tokens));
    const read = tokensIn(part.cache_read_input_tokens);
    usage.input += tokensIn(part.input_tokens) + written + read;
    usage.output += tokensIn(part.output_tokens);
    usage.cacheRead += read;
    usage.cacheWrite += written - forAnHour;
    usage.cacheWrite1h += forAnHour;
  }
  return usage.input > 0 ? usage : undefined;
}

function readDelta({ text, partial_json: json }: JsonObject, call: FunctionCall | undefined, reply: Reply) {
  reply.text += textOr(text) ?? '';
  if (call) call.arguments += textOr(json) ?? '';
}

export const messages: Api = {
  path: '/messages',
  history: 'messages',
  system: 'system',
  counter: counterOf('/messages/count_tokens', [
    'model',
    'messages',
    'system',
    'tools',
    'tool_choice',
    'thinking',
    'output_config',
    'output_format',
    'context_management',
    'resumption',
  ]),

  shapeOf: (body) => ({
    // Zero is a real cap here: it fills the cache and generates nothing.
    cap: body.max_tokens === 0 ? 0 : positiveIn(body, 'max_tokens'),
    minCap: thinkingBudget(body) > 0 ? MIN_THINKING + ANSWER_TOKENS : 0,
    choices: 1,
  }),

  setCap(members, cap, body) {
    if (cap === body.max_tokens) return;
    members.set('max_tokens', String(cap));
    if (thinkingBudget(body) <= Math.max(MIN_THINKING, cap - ANSWER_TOKENS)) return;
    const budget = String(Math.max(MIN_THINKING, Math.floor(0.8 * cap)));
    members.set('thinking', withMembers(members.get('thinking') as string, { budget_tokens: budget }));
  },

  featuresOf(body) {
    const features = usedOf(body, UNBOUNDED);
    const edits = objectsIn(objectOr(body.context_management).edits);
    if (edits.some(({ type }) => textOr(type)?.startsWith('compact'))) features.push('compaction');
    return features;
  },

  premiumsOf: ({ speed, inference_geo: region }) =>
    [textOr(speed) ?? 'standard', textOr(region) ?? 'global'].filter((each) => !PLAIN.has(each)),

  isReply: ({ role }) => role === 'assistant',
  callsIn: ({ content }) => blocksOf(content, 'tool_use').map(callOf),
  resultsIn: ({ content }) =>
    blocksOf(content, 'tool_result').map((block) => ({
      id: textOr(block.tool_use_id) ?? '',
      content: block.content,
      isError: block.is_error === true,
    })),
  // Later models sign their thinking to the messages before it, and reject a request that lacks the note.
  withNote: (text, _, note, { model, thinking }) =>
    objectOr(thinking).type === 'disabled' || !SIGNS_HISTORY.test(model as string)
      ? withNoteIn(text, 'content', 'text', note)
      : undefined,

  readBody({ model, content, usage }, reply) {
    reply.model = textOr(model);
    reply.text = contentText(content);
    for (const [index, block] of blocksOf(content, 'tool_use').entries())
      reply.calls.set(index, callOf(block));
    reply.usage = usageOf(objectOr(usage));
    reply.region = textOr(objectOr(usage).inference_geo);
  },

  readFrame(frame, reply) {
    const index = tokensIn(frame.index);
    if (frame.type === 'content_block_delta') readDelta(objectOr(frame.delta), reply.calls.get(index), reply);
    else if (frame.type === 'content_block_start') {
      const block = objectOr(frame.content_block);
      if (block.type === 'tool_use') reply.calls.set(index, { ...callOf(block), arguments: '' });
    } else if (frame.type === 'message_start') {
      const { model, usage } = objectOr(frame.message);
      reply.model = textOr(model);
      reply.totals = { ...objectOr(usage) };
      reply.region = textOr(reply.totals.inference_geo);
      reply.opening = usageOf(reply.totals);
    } else if (frame.type === 'message_delta' && frame.usage) {
      for (const [name, total] of Object.entries(objectOr(frame.usage)))
        if (total) reply.totals[name] = total;
      reply.usage = usageOf(reply.totals);
    } else if (frame.type === 'message_stop' || frame.type === 'error') {
      reply.hasFailed = frame.type === 'error';
      reply.isComplete = true;
      return 'last';
    }
    return 'part';
  },

  errorFrames: (failure) => namedFrame(anthropicError(failure)),
};
