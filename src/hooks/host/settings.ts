// Edits a host's settings file in place, so that the user's other settings, comments and layout stay.
import { type JSONPath, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import type { HostName } from '../../config/hooks.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { FORMATS } from './formats.js';
import { prepend, remove } from './splice.js';

function read(text: string): JsonObject {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true }) as Json;
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split('\n').length;
    throw new Error(`line ${line} is not valid JSON (${printParseErrorCode(error.error)})`);
  }
  if (!isObject(value) || (value.hooks !== undefined && !isObject(value.hooks)))
    throw new Error('it is not an object with an object under "hooks"');
  return value;
}

const hooksIn = (text: string) => (read(text).hooks ?? {}) as JsonObject;
const listOr = (value: Json | undefined) => (Array.isArray(value) ? value : []);

/** Where the next of Firebreak's entries stands: a whole group, unless the user has added to it. */
function findOwn(text: string, host: HostName): JSONPath | undefined {
  const isOwn = (hook: Json) =>
    isObject(hook) && typeof hook.command === 'string' && hook.command.includes(` hook ${host} --link `);
  for (const event of FORMATS[host].events) {
    for (const [index, entry] of listOr(hooksIn(text)[event]).entries()) {
      const group = listOr(isObject(entry) ? entry.hooks : undefined);
      const inner = group.findIndex(isOwn);
      if (isOwn(entry) || (inner === 0 && group.length === 1)) return ['hooks', event, index];
      if (inner !== -1) return ['hooks', event, index, 'hooks', inner];
    }
  }
  return undefined;
}

export function withoutHook(text: string, host: HostName): string {
  for (let path; (path = findOwn(text, host));) {
    const event = path[1] as string;
    text = remove(text, path);
    if (listOr(hooksIn(text)[event]).length === 0) text = remove(text, ['hooks', event]);
    if (host !== 'cursor' && Object.keys(hooksIn(text)).length === 0) text = remove(text, ['hooks']);
  }
  return text;
}

export function withHook(text: string, host: HostName, command: string): string {
  const { events, entry } = FORMATS[host];
  text = withoutHook(text, host);
  if (read(text).hooks === undefined) text = prepend(text, [], {}, 'hooks');
  if (host === 'cursor' && read(text).version === undefined) text = prepend(text, [], 1, 'version');
  for (const event of events.toReversed()) {
    if (hooksIn(text)[event] === undefined) text = prepend(text, ['hooks'], [], event);
    if (!Array.isArray(hooksIn(text)[event])) throw new Error(`hooks.${event} is not a list`);
    text = prepend(text, ['hooks', event], entry(command, event));
  }
  return text;
}
