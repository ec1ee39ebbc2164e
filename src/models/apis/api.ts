import { isObject, type Json, type JsonObject, textOr } from '../../core/json.js';
import { type Members, membersOf, objectText } from '../../core/json-text.js';

/** Token counts. `input` includes what was read from the cache and written to it. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Written for longer than the default: an hour at Anthropic, 12 hours at OpenAI. */
  cacheWrite1h: number;
}

export interface FunctionCall {
  id: string;
  name: string;
  arguments: string;
}

export interface FunctionResult {
  id: string;
  content: Json | undefined;
  isError?: boolean;
}

/** What a model answered, gathered from one body or from a stream. */
export class Reply {
  model?: string;
  tier?: string;
  region?: string;
  text = '';
  /** By their place in the answer. */
  readonly calls = new Map<number, FunctionCall>();
  /** The ids by which a later request can refer to this answer, and to its parts. */
  id?: string;
  readonly itemIds: string[] = [];
  /** Set only by a final count. */
  usage?: Usage;
  /** The count that a stream began with. Its input is final. */
  opening?: Usage;
  /** Running totals, as they were last sent. */
  totals: JsonObject = {};
  /** The stream may end here. */
  isComplete = false;
  hasFailed = false;
  /** Output as it was seen, to check the provider's count against. */
  pieces = 0;
  characters = 0;
}

/** `last` frames are kept back until the call is settled. `usage` ones go only to an agent that asked. */
export type FrameKind = 'part' | 'usage' | 'last';

export interface Shape {
  /** Unset if the request has no cap. */
  cap?: number;
  minCap: number;
  choices: number;
}

export interface Failure {
  status: number;
  code: string;
  message: string;
}

/** The route at which a provider counts a request's input. */
export interface Counter {
  path: string;
  /** `restTokens` bounds whatever of the request is not in `text`. */
  ask(members: Members, body: JsonObject): { text: string; restTokens: number };
}

/** A counter that takes these members of the request as they are. */
export const counterOf = (path: string, names: string[]): Counter => ({
  path,
  ask: (members) => ({
    text: objectText(new Map([...members].filter(([name]) => names.includes(name)))),
    restTokens: 0,
  }),
});

/** One of the model APIs: where things are in its requests and answers. */
export interface Api {
  path: string;
  /** The members that hold the conversation and the system prompt. */
  history: string;
  system: string;
  counter?: Counter;
  /** Throws an `InvalidRequest` for a cap that cannot be read. */
  shapeOf(body: JsonObject): Shape;
  setCap(members: Members, cap: number, body: JsonObject, capField: string): void;
  /** Makes a stream report its usage. Says whether the agent had not asked for that. */
  forceUsage?(members: Members, body: JsonObject): boolean;
  /** What the request uses that has no bound on its cost, besides tools. */
  featuresOf(body: JsonObject): string[];
  /** What the request asks for that multiplies its price, besides a service tier. */
  premiumsOf?(body: JsonObject): string[];
  /** Whether an item of the conversation came from the model. */
  isReply(item: JsonObject): boolean;
  callsIn(item: JsonObject): FunctionCall[];
  resultsIn(item: JsonObject): FunctionResult[];
  /** The text of an item that holds results, with a warning for the model after them, if it can take one. */
  withNote(text: string, item: JsonObject, note: string, body: JsonObject): string | undefined;
  readBody(value: JsonObject, reply: Reply): void;
  readFrame(value: JsonObject, reply: Reply): FrameKind;
  /** Ends a stream so that every client raises. */
  errorFrames(failure: Failure, reply: Reply): string;
}

export class InvalidRequest extends Error {}

export const objectsIn = (value: Json | undefined) => (Array.isArray(value) ? value.filter(isObject) : []);
export const tokensIn = (value: Json | undefined) =>
  Number.isSafeInteger(value) && (value as number) > 0 ? (value as number) : 0;

/** The text of a message's content, which is a string or a list of blocks. */
export const contentText = (content: Json | undefined): string =>
  textOr(content) ??
  objectsIn(content)
    .map(({ text }) => textOr(text) ?? '')
    .join('');

/** A cap or a number of choices. Some servers read 0 and -1 as no limit, so those count as unset. */
export function positiveIn(body: JsonObject, name: string): number | undefined {
  const value = body[name] ?? 0;
  if (!Number.isInteger(value)) throw new InvalidRequest(`\`${name}\` must be a whole number.`);
  return (value as number) > 0 ? (value as number) : undefined;
}

/** Those of the named members that the request sets. */
export const usedOf = (body: JsonObject, names: string[]) =>
  names.filter((name) => {
    const value = body[name];
    return Array.isArray(value) ? value.length > 0 : Boolean(value);
  });

/** Adds to a member that is a string or a list of blocks, and leaves the rest of the text as it was written. */
export function withNoteIn(text: string, name: string, blockType: string, note: string): string | undefined {
  const members = membersOf(text);
  const given = members.get(name)?.trim() ?? '';
  const start = given.slice(0, -1);
  if (given.startsWith('"')) members.set(name, start + JSON.stringify(`\n\n${note}`).slice(1));
  else if (/^\[\s*\{/.test(given))
    members.set(name, `${start},${JSON.stringify({ type: blockType, text: note })}]`);
  else return undefined;
  return objectText(members);
}
