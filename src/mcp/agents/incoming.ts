import type { IncomingHttpHeaders } from 'node:http';
import { foldCase, isObject, type Json, type JsonObject, objectOr, textOr } from '../../core/json.js';
import { type Members, membersOf } from '../../core/json-text.js';
import type { Caller } from '../../gateway/identity.js';
import { CODES, type Message, RpcError } from '../jsonrpc.js';
import { mirroredName, mirrors } from '../mirror.js';
import { type Era, LOG_LEVELS, META, NEW_VERSION, OLD_VERSIONS } from '../protocol.js';

/** Where a message came from. */
export interface Origin {
  caller: Caller;
  headers: IncomingHttpHeaders;
  /** Set under `/mcp/SERVER`. */
  server?: string;
  /** Set for an old-era client that has one. */
  session?: string;
}

/** An agent's request or notification, checked. */
export interface Incoming extends Origin {
  era: Era;
  /** As JSON text, so that a 64-bit id comes back whole. */
  id: string;
  method: string;
  params: JsonObject;
  /** `params` as they were written. */
  written: Members;
  meta: JsonObject;
}

const READ_PARAMS = new Set([
  'name',
  'arguments',
  'uri',
  'ref',
  '_meta',
  'task',
  'requestState',
  'inputResponses',
]);
const FOLDED_PARAMS = new Set([...READ_PARAMS].map(foldCase));

export const isId = (id: Json | undefined) => typeof id === 'string' || typeof id === 'number';

/** An error that is also HTTP 400. */
export class BadRequest extends RpcError {}

export function readIncoming(origin: Origin, { value }: Message, members: Members): Incoming {
  const { method, params = {}, id } = value;
  if (typeof method !== 'string' || (id !== undefined && !isId(id)) || !isObject(params)) {
    throw new BadRequest(
      CODES.invalidRequest,
      'A request needs a text `method`, a text or number `id`, and an object as `params`.',
    );
  }
  const written = membersOf(members.get('params') ?? '{}');
  for (const key of written.keys()) {
    // A server that ignores case would read a value that was never checked.
    if (!READ_PARAMS.has(key) && FOLDED_PARAMS.has(foldCase(key))) {
      throw new BadRequest(CODES.invalidParams, `The parameter ${JSON.stringify(key)} has the wrong case.`);
    }
  }
  if (params._meta !== undefined && !isObject(params._meta))
    throw new BadRequest(CODES.invalidParams, '`_meta` must be an object.');
  const meta = objectOr(params._meta);
  const header = origin.headers['mcp-protocol-version'];
  const isNew = meta[META.protocolVersion] !== undefined || header === NEW_VERSION;
  const incoming: Incoming = {
    era: isNew ? 'new' : 'old',
    id: members.get('id') ?? 'null',
    method,
    params,
    written,
    meta,
    ...origin,
  };
  if (isNew && id !== undefined) checkNewEra(incoming);
  else if (!isNew && method !== 'initialize') requireOldVersion(origin);
  return incoming;
}

export function requireOldVersion({ headers: { 'mcp-protocol-version': version } }: Origin): void {
  if (version !== undefined && !OLD_VERSIONS.some((known) => known === version)) throw unsupported(version);
}

const unsupported = (requested: unknown) =>
  new BadRequest(CODES.unsupportedVersion, 'Unsupported protocol version', {
    supported: [NEW_VERSION, ...OLD_VERSIONS],
    requested,
  });

export function requireMirror({ headers }: Incoming, header: string, value: Json | undefined): void {
  if (!mirrors(headers[header], value))
    throw new BadRequest(CODES.headerMismatch, `The ${header} header must match the body.`);
}

function checkNewEra(incoming: Incoming): void {
  const { meta, method, params } = incoming;
  const version = textOr(meta[META.protocolVersion]);
  if (!version || !isObject(meta[META.clientCapabilities])) {
    throw new BadRequest(
      CODES.invalidParams,
      `\`_meta\` needs ${META.protocolVersion} and ${META.clientCapabilities}.`,
    );
  }
  requireMirror(incoming, 'mcp-protocol-version', version);
  if (version !== NEW_VERSION) throw unsupported(version);
  requireMirror(incoming, 'mcp-method', method);
  const name = mirroredName(method, params);
  if (name !== undefined) requireMirror(incoming, 'mcp-name', name);
  if (meta[META.logLevel] !== undefined) requireLogLevel(meta[META.logLevel]);
}

export function requireLogLevel(level: Json | undefined): string {
  if (typeof level === 'string' && LOG_LEVELS.includes(level)) return level;
  throw new RpcError(CODES.invalidParams, `A log level is one of ${LOG_LEVELS.join(', ')}.`);
}

export function requireText(params: JsonObject, key: string, maxLength: number): string {
  const value = params[key];
  if (typeof value === 'string' && value && value.length <= maxLength) return value;
  throw new RpcError(CODES.invalidParams, `\`${key}\` must be text of 1 to ${maxLength} characters.`);
}
