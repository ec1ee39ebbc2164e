// What a request holds that its size in bytes does not bound.
import { isObject, type Json, type JsonObject, objectOr, textOr } from '../core/json.js';
import { objectsIn } from './apis/api.js';

/** Above the costliest image at any vendor: gpt-4o-mini counts up to 48,169 tokens for one. */
const IMAGE_TOKENS = 50_000;

const IMAGES = new Set(['image', 'image_url', 'input_image', 'computer_screenshot']);
const TEXT =
  /^(message|(input_|output_|summary_|reasoning_)?text|refusal|(redacted_)?thinking|tool_(use|result)|search_result|(function|custom_tool|(local_)?shell|apply_patch|computer)_call(_output)?)$/;
/** Tools that the agent runs itself. The provider runs any other, and bills what it reads. */
const OWN_TOOLS = /^(local_shell|apply_patch|computer|bash_|text_editor_|memory_|browser_|wait_)/;
const FUNCTIONS = new Set(['function', 'custom']);

/** What a walk through a request found. */
export class Contents {
  /** Tokens to add to the size in bytes. Negative where an image's data outweighs the image. */
  extraTokens = 0;
  /** Something in it stands for tokens that only the provider can count. */
  isOpaque = false;
  /** It asks OpenAI to keep a part in the cache for longer, at a higher rate. */
  cachesLong = false;
  readonly features = new Set<string>();

  constructor(private readonly tokensOfItem: (id: string) => number | undefined) {}

  /** The most tokens that what was walked can hold, given its size. */
  bound(bytes: number): number {
    return this.isOpaque ? Infinity : bytes + this.extraTokens;
  }

  addTools(tools: Json | undefined): void {
    for (const tool of objectsIn(tools)) {
      const type = textOr(tool.type) ?? 'custom';
      if (FUNCTIONS.has(type)) continue;
      if (type === 'namespace') this.addTools(tool.tools);
      // The provider expands these into a prompt of its own.
      else if (isRunByAgent(type, tool)) this.isOpaque = true;
      else this.features.add(type.replace(/_(preview.*|\d{4}.*)$/, ''));
    }
  }

  addCacheOptions(options: Json | undefined): void {
    if (isObject(options) && (options.ttl ?? '30m') !== '30m') this.cachesLong = true;
  }

  addBlocks(blocks: Json | undefined): void {
    if (isObject(blocks)) this.#addBlock(blocks);
    else for (const block of objectsIn(blocks)) this.#addBlock(block);
  }

  #addBlock(block: JsonObject): void {
    const type = textOr(block.type) ?? (block.role || !block.id ? 'message' : 'item_reference');
    if (IMAGES.has(type)) {
      this.extraTokens += IMAGE_TOKENS - imageData(block).length;
    } else if (type === 'item_reference' || (type === 'reasoning' && !block.encrypted_content)) {
      const tokens = this.tokensOfItem(textOr(block.id) ?? '');
      this.extraTokens += tokens ?? 0;
      this.isOpaque ||= tokens === undefined;
    } else if (type === 'input_audio' || block.audio) this.features.add('audio');
    else if (type !== 'reasoning' && !TEXT.test(type)) {
      this.isOpaque = true;
      this.addTools(toolsAddedBy(block));
    }
    this.addCacheOptions(block.prompt_cache_breakpoint);
    // Whatever it calls itself: a provider ignores the members that it does not expect.
    this.addBlocks(block.content);
    this.addBlocks(block.output);
  }
}

/** Tools can also be added in the middle of a conversation: as a list, as one entry, or by an update's entries. */
function toolsAddedBy({ tool, tools }: JsonObject): Json[] {
  if (Array.isArray(tools)) return tools;
  const { add, replace } = objectOr(tools);
  return [objectOr(tool), ...objectsIn(add), ...objectsIn(replace)].flatMap(
    ({ definition }) => definition ?? [],
  );
}

function isRunByAgent(type: string, { environment, execution }: JsonObject): boolean {
  if (type === 'shell') return (objectOr(environment).type ?? 'local') === 'local';
  return type === 'tool_search' || type === 'video_read' ? execution === 'client' : OWN_TOOLS.test(type);
}

const imageData = ({ image_url: url, source }: JsonObject) =>
  textOr(url) ?? textOr(objectOr(url).url) ?? textOr(objectOr(source).data) ?? '';
