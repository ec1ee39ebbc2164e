import { digest } from '../core/hash.js';
import { foldCase, isObject, type Json, type JsonObject, objectOr } from '../core/json.js';
import { Outline } from '../core/json-outline.js';
import { assertUnambiguous, type Members } from '../core/json-text.js';
import { type Api, InvalidRequest } from './apis/api.js';
import { CAPS, CHOICES } from './apis/chat.js';

/** A `*` would match as a glob, and the name goes into scopes and messages. */
const MODEL_NAME = /^[\w.:@/+=-]{1,200}$/;
const CONTROLLED = new Set([
  ...CAPS,
  ...CHOICES,
  'max_output_tokens',
  'model',
  'stream',
  'stream_options',
  'tools',
]);

const isSystem = (item: Json | undefined) =>
  isObject(item) && (item.role === 'system' || item.role === 'developer');

/** A request to a model: parsed once, and split into pieces of text that are sent on as they came. */
export class Prompt {
  readonly model: string;
  readonly members: Members;
  /** The conversation, as values and as text. */
  readonly items: Json[];
  readonly itemTexts: string[];
  /** Where the system messages end, and where the items that follow the model's last answer begin. */
  readonly start: number;
  readonly turnStart: number;
  readonly systemHash?: string;
  readonly toolsHash?: string;

  constructor(
    readonly api: Api,
    readonly text: string,
    readonly body: JsonObject,
    outline: Outline,
  ) {
    if (typeof body.model !== 'string' || !MODEL_NAME.test(body.model))
      throw new InvalidRequest("`model` must be a model's name.");
    this.model = body.model;
    this.members = outline.members;
    for (const name of this.members.keys()) requireExactCase(name);

    const history = body[api.history] ?? [];
    const written = this.members.get(api.history) ?? '[]';
    // An embedding's input can be a list of many thousand numbers, which are no conversation.
    const isList = Array.isArray(history) && (history.length === 0 || isObject(history[0]));
    this.items = isList ? history : [history];
    this.itemTexts = !isList ? [written] : history.length > 0 ? outline.items(text) : [];
    this.start = Math.max(
      0,
      this.items.findIndex((item) => !isSystem(item)),
    );
    this.turnStart = Math.max(
      this.start,
      this.items.findLastIndex((item) => api.isReply(objectOr(item))) + 1,
    );

    const system = this.members.get(api.system) ?? '';
    const tools = this.members.get('tools');
    if (system || this.start > 0)
      this.systemHash = digest(system + this.itemTexts.slice(0, this.start).join());
    if (tools) this.toolsHash = digest(tools);
  }

  /** From text that is known to be sound. */
  static from(api: Api, text: string): Prompt {
    const outline = new Outline(api.history);
    assertUnambiguous(text, Infinity, outline);
    return new Prompt(api, text, JSON.parse(text) as JsonObject, outline);
  }

  /** The conversation's text with a warning after its last function result, if that can take one. */
  historyWith(note: string): string | undefined {
    const { api, body, items, itemTexts } = this;
    const index = items.findLastIndex((item) => api.resultsIn(objectOr(item)).length > 0);
    const noted = api.withNote(itemTexts[index] as string, objectOr(items[index]), note, body);
    return noted && `[${itemTexts.with(index, noted).join()}]`;
  }

  /** What the journal keeps. Earlier turns are there already, with the calls that brought them. */
  record(): { args: JsonObject; argsText: string } {
    const { model, systemHash = null, toolsHash = null, turnStart } = this;
    const turn = this.itemTexts.slice(turnStart).join();
    // The turn's hash gives calls with different turns different fingerprints.
    const args = {
      model,
      system: systemHash,
      tools: toolsHash,
      earlier: turnStart - this.start,
      hash: digest(turn),
    };
    return { args, argsText: `${JSON.stringify(args).slice(0, -1)},"turn":[${turn}]}` };
  }
}

/** Go servers, such as Ollama, match names in any case: they would obey a `Model` that was never checked. */
function requireExactCase(name: string): void {
  const folded = foldCase(name);
  if (folded !== name && CONTROLLED.has(folded))
    throw new InvalidRequest(`Write \`${folded}\` in lower case.`);
}
