// OpenAI Responses.
import { canonical, type JsonObject, objectOr, textOr } from '../../core/json.js';
import {
  type Api,
  contentText,
  counterOf,
  type FunctionCall,
  objectsIn,
  positiveIn,
  type Reply,
  usedOf,
  withNoteIn,
} from './api.js';
import { namedFrame, openaiError } from './errors.js';
import { COUNT_PATH } from './openai-count.js';
import { readUsage, reasoningMode } from './openai-usage.js';

const MIN_COMPACTION_CAP = 20_000;
const ENDINGS = new Set(['response.completed', 'response.incomplete', 'response.failed']);
/** A stored prompt can bring hosted tools, and compaction is a further model call. */
const UNBOUNDED = ['background', 'prompt', 'context_management'];

/** The calls that the agent runs: its own functions, and the shell and patch tools that the model knows. */
const OWN_CALL = /^(function|custom_tool|(?:local_)?shell|apply_patch)_call(_output)?$/;

function callsIn({
  type,
  call_id: id,
  name,
  arguments: args,
  input,
  action,
  operation,
}: JsonObject): FunctionCall[] {
  const [, kind, isOutput] = OWN_CALL.exec(textOr(type) ?? '') ?? [];
  if (!kind || isOutput) return [];
  const text = textOr(args ?? input) ?? canonical(action ?? operation ?? {});
  return [{ id: textOr(id) ?? '', name: textOr(name) ?? kind, arguments: text }];
}

function readBody(response: JsonObject, reply: Reply): void {
  reply.id = textOr(response.id);
  reply.hasFailed = response.status === 'failed';
  for (const [index, item] of objectsIn(response.output).entries()) {
    if (typeof item.id === 'string') reply.itemIds.push(item.id);
    if (item.type === 'message') reply.text += contentText(item.content);
    for (const call of callsIn(item)) reply.calls.set(index, call);
  }
  readUsage(response, reply, 'input_tokens', 'output_tokens');
}

export const responses: Api = {
  path: '/responses',
  history: 'input',
  system: 'instructions',
  counter: counterOf(COUNT_PATH, [
    'model',
    'input',
    'instructions',
    'tools',
    'tool_choice',
    'parallel_tool_calls',
    'text',
    'reasoning',
    'truncation',
    'conversation',
    'previous_response_id',
  ]),

  shapeOf: (body) => ({
    cap: positiveIn(body, 'max_output_tokens'),
    minCap: objectsIn(body.input).at(-1)?.type === 'compaction_trigger' ? MIN_COMPACTION_CAP : 16,
    choices: 1,
  }),
  setCap: (members, cap) => void members.set('max_output_tokens', String(cap)),
  featuresOf: (body) => [...usedOf(body, UNBOUNDED), ...reasoningMode(body)],

  isReply: ({ role, type }) =>
    role === 'assistant' ||
    type === 'reasoning' ||
    type === 'item_reference' ||
    (textOr(type) ?? '').endsWith('_call'),
  callsIn,
  resultsIn: ({ type, call_id: callId, id, output }) =>
    OWN_CALL.exec(textOr(type) ?? '')?.[2] ? [{ id: textOr(callId ?? id) ?? '', content: output }] : [],
  // A shell's output is a list of another kind.
  withNote: (text, { type }, note) =>
    type === 'shell_call_output' ? undefined : withNoteIn(text, 'output', 'input_text', note),

  readBody,

  readFrame({ type, response }, reply) {
    if (type === 'response.created') reply.id = textOr(objectOr(response).id);
    if (type === 'error') reply.hasFailed = true;
    else if (ENDINGS.has(type as string)) readBody(objectOr(response), reply);
    else return 'part';
    reply.isComplete = true;
    return 'last';
  },

  // Some clients raise on the first of these, and others only on the second.
  errorFrames(failure, { id }) {
    const { error } = openaiError(failure);
    const { code, message } = error;
    const response = { id, object: 'response', status: 'failed', error: { code, message }, output: [] };
    return (
      namedFrame({ type: 'error', sequence_number: 0, code, message, param: null, error }) +
      namedFrame({ type: 'response.failed', sequence_number: 0, response })
    );
  },
};
