// Chat Completions has no count, but OpenAI counts the same content for the same model on its Responses route.
import { type Json, type JsonObject, objectOr, textOr } from '../../core/json.js';
import { type Counter, objectsIn } from './api.js';

export const COUNT_PATH = '/responses/input_tokens';

/** Above what the two routes' templates differ by, for a request and for each message. */
const TEMPLATE_TOKENS = 500;
const MESSAGE_TOKENS = 8;

const asText = (value: Json): JsonObject => ({
  type: 'input_text',
  text: textOr(value) ?? JSON.stringify(value),
});

function partOf(part: JsonObject): JsonObject {
  if (part.type === 'text') return asText(part.text ?? '');
  if (part.type === 'file') return { ...objectOr(part.file), type: 'input_file' };
  const { url = null, detail = 'auto' } = objectOr(part.image_url);
  // Any other part goes as it is, so the count fails and the loose bound stands.
  return part.type === 'image_url' ? { type: 'input_image', image_url: url, detail } : part;
}

/** The role changes no count. A message's other members, such as its function calls, are counted as JSON. */
function messageOf({ role: _, content, ...rest }: JsonObject): JsonObject {
  const parts = typeof content === 'string' ? [asText(content)] : objectsIn(content).map(partOf);
  if (Object.keys(rest).length > 0) parts.push(asText(rest));
  return { role: 'user', content: parts };
}

export const chatCounter: Counter = {
  path: COUNT_PATH,
  ask(_, { model, messages, tools, ...rest }) {
    const input = objectsIn(messages).map(messageOf);
    const flat = objectsIn(tools).map((tool) =>
      tool.type === 'function' ? { strict: false, ...objectOr(tool.function), type: 'function' } : tool,
    );
    return {
      text: JSON.stringify({ model, input, tools: flat.length > 0 ? flat : undefined }),
      restTokens: TEMPLATE_TOKENS + MESSAGE_TOKENS * input.length + Buffer.byteLength(JSON.stringify(rest)),
    };
  },
};
