// In the new era, HTTP headers mirror parts of the body.
import { isObject, type Json, type JsonObject, objectOr, textOr } from '../core/json.js';
import { META } from './protocol.js';

/** An argument that a tool's schema mirrors with `x-mcp-header`. */
export interface MirroredParameter {
  header: string;
  path: string[];
}

const ENCODED = /^=\?base64\?(.*)\?=$/s;
const PLAIN = /^([\x21-\x7e]([\t\x20-\x7e]*[\x21-\x7e])?)?$/;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export const encodeHeader = (value: string) =>
  PLAIN.test(value) && !ENCODED.test(value) ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;

/** Whether a header that was received says the same as this value of the body. */
export function mirrors(header: string | string[] | undefined, value: Json | undefined): boolean {
  if (typeof header !== 'string') return value === undefined;
  if (typeof value === 'number') return header !== '' && Number(header) === value;
  if (value === undefined || typeof value === 'object') return false;
  const text = String(value);
  return header === encodeHeader(text) || ENCODED.exec(header)?.[1] === Buffer.from(text).toString('base64');
}

/** Throws if the schema's annotations break a rule, which makes the whole tool invalid. */
export function mirroredParameters(schema: JsonObject): MirroredParameter[] {
  const found = reachableParameters(schema, []);
  if (new Set(found.map(({ header }) => header)).size < found.length)
    throw new Error('two of its parameters have the same x-mcp-header');
  if ((JSON.stringify(schema).match(/[{,]"x-mcp-header":"/g)?.length ?? 0) > found.length)
    throw new Error('it has an x-mcp-header that `properties` alone do not lead to');
  return found;
}

function reachableParameters(schema: Json | undefined, path: string[]): MirroredParameter[] {
  if (!isObject(schema)) return [];
  const name = schema['x-mcp-header'];
  if (name !== undefined && !(typeof name === 'string' && TOKEN.test(name))) {
    throw new Error(`the x-mcp-header of ${path.join('.')} is not a header name`);
  }
  const types = [schema.type].flat().filter((type) => type !== 'null');
  if (name && !types.every((type) => type === 'string' || type === 'integer' || type === 'boolean'))
    throw new Error(`${path.join('.')} has an x-mcp-header, and is not a string, an integer or a boolean`);
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  const nested = properties.flatMap(([key, property]) => reachableParameters(property, [...path, key]));
  return name ? [{ header: `mcp-param-${name.toLowerCase()}`, path }, ...nested] : nested;
}

/** The value to mirror, unless it is absent or not a primitive. */
export function valueAt(args: JsonObject, path: string[]) {
  let value: Json | undefined = args;
  for (const key of path) value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return typeof value === 'object' ? undefined : value;
}

/** The headers that mirror a tool call for a new-era server. */
export function mirroredHeaders(tool: string, mirrored: MirroredParameter[], args: JsonObject) {
  const headers: Record<string, string> = { 'mcp-name': encodeHeader(tool) };
  for (const { header, path } of mirrored) {
    const value = valueAt(args, path);
    if (value !== undefined) headers[header] = encodeHeader(String(value));
  }
  return headers;
}

const NAME_PARAM = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
]);

/** What `Mcp-Name` mirrors, for the methods that have it. */
export function mirroredName(method: string, params: JsonObject): string | undefined {
  const key = NAME_PARAM.get(method);
  return key && textOr(params[key]);
}

/** The headers that every new-era request carries. */
export function envelopeHeaders(method: string, params: JsonObject): Record<string, string> {
  const name = mirroredName(method, params);
  return {
    'mcp-protocol-version': encodeHeader(textOr(objectOr(params._meta)[META.protocolVersion]) ?? ''),
    'mcp-method': encodeHeader(method),
    ...(name !== undefined && { 'mcp-name': encodeHeader(name) }),
  };
}
