import type { Result, ResultStatus } from '../core/call.js';
import { isObject, type Json, type JsonObject, objectOr, parseOr } from '../core/json.js';
import { LONG_TEXT } from '../gateway/http.js';
import { CODES, type Message, memberText, RETIRED_CODES } from './jsonrpc.js';

/** Errors that the request caused. */
const REJECTIONS = new Set<number>(
  [...Object.values(CODES), ...RETIRED_CODES.keys()].filter((code) => code !== CODES.internal),
);

function errorStatus({ code }: JsonObject): ResultStatus {
  const isReserved = typeof code !== 'number' || (code >= -32768 && code <= -32000);
  return isReserved && !REJECTIONS.has(code as number) ? 'server_error' : 'rejected';
}

const textsOf = ({ content }: JsonObject) =>
  (Array.isArray(content) ? content : []).map((block) => objectOr(block).text);

/** A server's response as the core sees it. What expressions and loop rules need is worked out on demand. */
export class McpResult implements Result {
  readonly status: ResultStatus;
  readonly body: string;
  #kept?: JsonObject;

  constructor({ value, text }: Message, fitsSchema?: (result: JsonObject) => boolean) {
    const member = isObject(value.result) ? 'result' : 'error';
    const parsed = objectOr(value[member]);
    this.body = memberText(text, member);
    // A long result is seldom read again, and would be held twice until it is delivered.
    if (text.length < LONG_TEXT) this.#kept = parsed;
    if (member === 'error') this.status = errorStatus(parsed);
    else if (parsed.isError === true) this.status = 'error';
    else this.status = fitsSchema?.(parsed) === false ? 'invalid' : 'ok';
  }

  get #parsed(): JsonObject {
    return (this.#kept ??= JSON.parse(this.body) as JsonObject);
  }

  text(): string {
    const texts = textsOf(this.#parsed);
    const isAllText = texts.every((text) => typeof text === 'string');
    if (!isAllText || !Array.isArray(this.#parsed.content)) return this.body;
    if (texts.length > 0 || this.#parsed.structuredContent === undefined) return texts.join('\n');
    return memberText(this.body, 'structuredContent');
  }

  source(): string | undefined {
    if (this.#parsed.structuredContent !== undefined) return memberText(this.body, 'structuredContent');
    return textsOf(this.#parsed).find((each) => typeof each === 'string');
  }

  value(): Json {
    const text = this.source();
    return text === undefined ? this.#parsed : parseOr(text, this.#parsed.structuredContent ?? text);
  }
}
