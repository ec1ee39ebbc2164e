import { LRUCache } from 'lru-cache';
import { digest } from '../core/hash.js';
import { objectOr, textOr } from '../core/json.js';
import { contentText, type Reply } from './apis/api.js';
import { CAPS } from './apis/chat.js';
import { Contents } from './content.js';
import type { Prompt } from './prompt.js';

/** What a provider may put around a request: its chat template, and its instructions for using tools. */
const TEMPLATE_TOKENS = 1000;
/** For one turn: its framing, and a loop warning. */
const TURN_TOKENS = 200;
/** Below this size the plain bound is tight enough, and nothing is hashed. */
const SMALL_BYTES = 2048;
const SMALL_TOKENS = 256;
const NO_INPUT = new Set([
  ...CAPS,
  'max_output_tokens',
  'stream',
  'stream_options',
  'metadata',
  'client_metadata',
  'tools',
]);

interface Conversation {
  hashes: string[];
  inputTokens: number;
  reply: { hash: string; tokens: number };
}

/** A stored response, or one of its items. */
interface Stored {
  tokens: number;
  /** The count holds only for the same reader. */
  reader: string;
}

export interface InputBound {
  /** Infinity if only the provider can tell. */
  tokens: number;
  /** How far above the truth it may be. */
  slack: number;
  features: Set<string>;
  cachesLong: boolean;
  /** Keeps the provider's count, to bound the conversation's next call. */
  remember(reply: Reply): void;
}

/**
 * Bounds a request's input. A token is never shorter than a byte, so its size is a bound, but a loose one.
 * A provider's count of the turn before, plus the bytes that are new, is far tighter.
 * This is only a cache: a node that has not seen a conversation gives the loose bound, or has it counted.
 */
export class Conversations {
  readonly #known = new LRUCache<string, Conversation>({
    maxSize: 200_000,
    sizeCalculation: ({ hashes }) => hashes.length + 10,
  });
  readonly #stored = new LRUCache<string, Stored>({ max: 40_000 });

  bound(owner: string, prompt: Prompt): InputBound {
    const { api, body, model, items } = prompt;
    // Another model counts images anew, and another context can bring back earlier reasoning.
    const reader = `${owner} ${model} ${textOr(objectOr(body.reasoning).context)}`;
    const tokensOf = (id: string) => {
      const stored = this.#stored.get(id);
      return stored?.reader === reader ? stored.tokens : undefined;
    };
    const contents = new Contents(tokensOf);
    contents.addCacheOptions(body.prompt_cache_options);
    contents.addTools(body.tools);
    contents.addBlocks(body[api.system]);
    contents.addBlocks(body[api.history]);

    const previous = textOr(body.previous_response_id);
    const before = body.conversation ? undefined : previous ? tokensOf(previous) : 0;
    let slack = before === undefined ? Infinity : contents.bound(Buffer.byteLength(prompt.text));
    let tokens = slack + (before ?? 0) + TEMPLATE_TOKENS;

    let identity = slack > SMALL_BYTES ? identify(owner, prompt) : undefined;
    const known = identity && this.#known.get(identity.key);
    if (identity && known && known.hashes.length <= items.length) {
      const added = addedTo(known, prompt, identity.hashes, new Contents(tokensOf));
      // The known one may be longer than this: another run's that began alike, or this one before it was trimmed.
      const closer = known.inputTokens + added + TURN_TOKENS;
      const dropsSome = known.hashes.some((hash, index) => hash !== identity?.hashes[index]);
      if (closer < tokens) [tokens, slack] = [closer, dropsSome ? closer : added];
    }

    return {
      tokens,
      slack,
      features: contents.features,
      cachesLong: contents.cachesLong,
      remember: ({ usage, id, itemIds, text }) => {
        if (!usage) return;
        if (id && body.store !== false) {
          this.#stored.set(id, { tokens: usage.input + usage.output, reader });
          for (const item of itemIds) this.#stored.set(item, { tokens: usage.output, reader });
        }
        if (usage.input + usage.output < SMALL_TOKENS || previous || body.conversation) return;
        identity ??= identify(owner, prompt);
        const reply = { hash: digest(text), tokens: usage.output };
        this.#known.set(identity.key, { hashes: identity.hashes, inputTokens: usage.input, reply });
      },
    };
  }
}

/** Bounds the items that a known conversation did not have. The rest of the request is part of its key. */
function addedTo(
  known: Conversation,
  { api, items, itemTexts }: Prompt,
  hashes: string[],
  contents: Contents,
) {
  let bytes = 0;
  let echo: Conversation['reply'] | undefined = known.reply;
  for (const [index, item] of items.entries()) {
    if (known.hashes[index] === hashes[index]) continue;
    contents.addBlocks(item);
    bytes += Buffer.byteLength(itemTexts[index] as string);
    const said = echo && api.isReply(objectOr(item)) && contentText(objectOr(item).content);
    if (!said || digest(said) !== echo?.hash) continue;
    // The model's own words, sent back, take about the tokens that they took to write.
    bytes -= Math.max(0, Buffer.byteLength(said) - Math.ceil(1.02 * echo.tokens));
    echo = undefined;
  }
  return contents.bound(bytes);
}

/** A conversation is known by how it begins, and by every setting that could change its count. */
function identify(owner: string, { api, members, itemTexts, start, systemHash, toolsHash }: Prompt) {
  const hashes = itemTexts.map((text, index) => (index < start ? '' : digest(text)));
  let settings = `${owner}\n${api.path}\n${systemHash}\n${toolsHash}\n${hashes[start]}`;
  for (const [name, value] of members)
    if (name !== api.history && name !== api.system && !NO_INPUT.has(name)) settings += `\n${name}:${value}`;
  return { key: digest(settings), hashes };
}
