/** A JSON value in which an integer too wide for a double is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const NONE: JsonObject = Object.freeze({});

export const objectOr = (value: Json | undefined): JsonObject => (isObject(value) ? value : NONE);
export const textOr = (value: Json | undefined) => (typeof value === 'string' ? value : undefined);

/** Gives nothing for text that is not a JSON object. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Some servers, Go's among them, match keys whatever their case. */
export const foldCase = (key: string) => key.toUpperCase().toLowerCase();

const WIDE_INTEGER = /(?:^|[:,[])\s*-?\d{16}/;

const isWide = (value: number, literal: string) => !Number.isSafeInteger(value) && /^-?\d+$/.test(literal);

/** Parses as `parseExact` does, but for the numbers that `replace` gives a value for. */
export const parseWith = (text: string, replace?: (literal: string) => Json | undefined) =>
  JSON.parse(text, (_, value: unknown, { source = '' }: { source?: string } = {}) =>
    typeof value === 'number'
      ? (replace?.(source) ?? (isWide(value, source) ? BigInt(source) : value))
      : value,
  ) as Json;

/** Parses without rounding integers. `rounded` is the same text as `JSON.parse` gave it, if at hand. */
export function parseExact(text: string, rounded?: Json): Json {
  if (WIDE_INTEGER.test(text)) return parseWith(text);
  return rounded ?? (JSON.parse(text) as Json);
}

/** As `parseExact`, with a fallback for text that is not JSON. */
export function parseOr<T>(text: string, fallback: T): Json | T {
  try {
    return parseExact(text);
  } catch {
    return fallback;
  }
}

/** JSON text with sorted keys, so that equal values give equal text. */
export function canonical(value: Json): string {
  if (typeof value === 'bigint') return value.toString();
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  let text = '';
  for (const key of Object.keys(value).sort()) {
    text += `${text && ','}${JSON.stringify(key)}:${canonical(value[key] as Json)}`;
  }
  return `{${text}}`;
}

/** `JSON.stringify` that also writes the wide integers which `parseExact` gives. */
export function stringifyExact(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_, each: unknown) =>
      typeof each === 'bigint' ? JSON.rawJSON(String(each)) : each,
    );
  }
}
