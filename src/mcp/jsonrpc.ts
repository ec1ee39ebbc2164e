// Messages are built from JSON text, so that what passes through is never parsed and written again.
import { type Json, type JsonObject, objectOr, textOr } from '../core/json.js';
import { membersOf } from '../core/json-text.js';

export const CODES = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  /** In the old era only. */
  resourceNotFound: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
  /** Ours, outside the range that JSON-RPC and MCP reserve. */
  refused: -31000,
} as const;

/** Old-era codes that the new era forbids, and what stands for each: a missing resource, and a sign-in to do. */
export const RETIRED_CODES = new Map<number, number>([
  [CODES.resourceNotFound, CODES.invalidParams],
  [-32042, CODES.internal],
]);

export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }

  static from(error: Json | undefined): RpcError {
    const { code, message, data } = objectOr(error);
    return new RpcError(
      Number.isInteger(code) ? Number(code) : CODES.internal,
      textOr(message) ?? 'error',
      data,
    );
  }

  get text(): string {
    return JSON.stringify({ code: this.code, message: this.message, data: this.data });
  }
}

/** A message, parsed and as it was written. */
export interface Message {
  value: JsonObject;
  text: string;
}

export const memberText = (text: string, key: string) => membersOf(text).get(key) ?? '{}';

export const requestText = (id: string | number, method: string, params: string) =>
  `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${params}}`;

export const notificationText = (method: string, params = '{}') =>
  `{"jsonrpc":"2.0","method":${JSON.stringify(method)},"params":${params}}`;

/** Where a request's id could not be read, MCP leaves it out and JSON-RPC's `null` is not allowed. */
export const responsePieces = (id: string | undefined, member: 'result' | 'error', body: string) => [
  id ? `{"jsonrpc":"2.0","id":${id},"${member}":` : `{"jsonrpc":"2.0","${member}":`,
  body,
  '}',
];

export const responseText = (...parts: Parameters<typeof responsePieces>) =>
  responsePieces(...parts).join('');

/** In valid JSON a line break is only ever spacing, but stdio and SSE end a message at one. */
export const oneLine = (text: string) =>
  text.includes('\n') || text.includes('\r') ? text.replace(/[\r\n]/g, ' ') : text;
