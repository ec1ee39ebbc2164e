// The functions that an agent offers its model and runs itself.

import type { Result } from '../core/call.js';
import { digest } from '../core/hash.js';
import { canonical, isObject, type JsonObject, objectOr, parseExact, parseOr, textOr } from '../core/json.js';
import type { Turn } from '../core/turns.js';
import { contentText, type FunctionCall, type FunctionResult } from './apis/api.js';
import type { KnownFunctions } from './known-functions.js';
import type { Prompt } from './prompt.js';

const MAX_CALLS = 64;

/** Hooked tools that their host offers its model under another name. */
const OFFERED_AS: Record<string, string[]> = { 'codex.Bash': ['exec_command', 'shell', 'shell_command'] };

/** Codex puts this before a command's output. It differs each time, and would hide a repeat. */
const CODEX_STAMP = /^Chunk ID: \w+\nWall time: [\d.]+ seconds\n/;

const plain = (name: string) => name.replace(/[^A-Za-z0-9]/g, '_');

/** The names that a function may have for a tool: clients put prefixes such as `mcp__firebreak__` before them. */
export function spellingsOf(name: string): string[] {
  const whole = plain(name);
  const bare = whole.split('__').at(-1) as string;
  return [whole, bare, whole.replace(/^mcp_+/, '').replaceAll('__', '_')];
}

/** The names that a tool may have as a function, less any prefix. */
export const functionNamesOf = (server: string, tool: string) => [
  plain(tool),
  plain(`${server}_${tool}`),
  ...(OFFERED_AS[`${server}.${tool}`] ?? []),
];

function resultOf({ content = '', isError }: FunctionResult): Result {
  const blocks = Array.isArray(content) ? content : [content];
  const body = blocks
    .map((block) => textOr(block) ?? textOr(objectOr(block).text) ?? canonical(block))
    .join('\n')
    .replace(CODEX_STAMP, '');
  return { status: isError ? 'error' : 'ok', body, text: () => body, value: () => parseOr(body, body) };
}

/** The calls of the model's last answer. They are read again from the text, where wide integers are whole. */
function lastCalls({ api, items, itemTexts, turnStart }: Prompt): FunctionCall[] {
  const calls: FunctionCall[] = [];
  for (let index = turnStart - 1; index >= 0 && api.isReply(objectOr(items[index])); index--)
    calls.unshift(
      ...api.callsIn(objectOr(parseExact(itemTexts[index] as string, items[index]))).slice(0, MAX_CALLS),
    );
  return calls;
}

/** What the user last asked for: a message that opens the conversation or follows a finished answer. */
function questionIn({ api, items, itemTexts, start }: Prompt): string | undefined {
  const isSaid = (item: JsonObject) => api.callsIn(item).length === 0 && api.resultsIn(item).length === 0;
  const index = items.findLastIndex((item, at) => {
    const [own, before] = [objectOr(item), objectOr(items[at - 1])];
    return own.role === 'user' && isSaid(own) && (at === start || isSaid(before));
  });
  // Its text alone, since a client moves its cache marks from one request to the next.
  return itemTexts[index] && digest(`${index} ${contentText(objectOr(items[index]).content)}`);
}

export const resultsOf = ({ api, items, turnStart }: Prompt) =>
  items
    .slice(turnStart)
    .flatMap((item) => api.resultsIn(objectOr(item)))
    .slice(0, MAX_CALLS);

/** Pairs the results that a request brings with their calls. */
export async function turnOf(
  prompt: Prompt,
  results: FunctionResult[],
  agent: string,
  known: KnownFunctions,
) {
  const { items, turnStart } = prompt;
  const made = new Map(lastCalls(prompt).map((call) => [call.id, call]));
  const calls: Turn['calls'] = [];
  for (const result of results) {
    const call = made.get(result.id) ?? (await known.storedCall(agent, result.id));
    if (!call || (await known.isServed(agent, call.name))) continue;
    const parsed = parseOr(call.arguments, call.arguments);
    const args = isObject(parsed) ? parsed : { input: parsed };
    calls.push({ name: call.name.slice(0, 200), args, argsText: call.arguments, result: resultOf(result) });
  }
  // Some servers give every call the same id, so the place in the conversation is part of the turn's.
  const place = `${items.length} ${textOr(prompt.body.previous_response_id)}`;
  const id = digest(`${place} ${prompt.itemTexts.slice(Math.max(0, turnStart - 1)).join()}`);
  return calls.length > 0 ? { id, calls, asker: questionIn(prompt) } : undefined;
}
