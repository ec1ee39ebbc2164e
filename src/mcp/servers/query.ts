// Requests that the gateway makes for itself.
import { type JsonObject, objectOr, textOr } from '../../core/json.js';
import { itemsOf, membersOf } from '../../core/json-text.js';
import { MINUTE } from '../../core/units.js';
import { type Message, memberText, RpcError } from '../jsonrpc.js';
import { LISTS, type ListName } from '../protocol.js';
import type { Connection } from './connection.js';
import type { Failure } from './transport.js';

/** Long enough for `npx` to fetch a server on its first start. */
const TIMEOUT_MS = 2 * MINUTE;
const MAX_PAGES = 1000;
const MAX_ITEMS = 100_000;

export class ServerFailure extends Error {
  constructor(readonly failure: Failure) {
    super(failure.cause);
  }
}

/** Gives the result. Rejects with the server's RpcError, or a ServerFailure. */
export function query(connection: Connection, method: string, params: JsonObject = {}): Promise<Message> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new ServerFailure({ cause: `it did not answer ${method}`, sent: true }));
      pending.cancel(false);
    }, TIMEOUT_MS).unref();
    const pending = connection.request({ method, params: membersOf(JSON.stringify(params)) }, (reply) => {
      clearTimeout(timer);
      if ('cause' in reply) reject(new ServerFailure(reply));
      else if (reply.value.error) reject(RpcError.from(reply.value.error));
      else resolve({ value: objectOr(reply.value.result), text: memberText(reply.text, 'result') });
    });
  });
}

/** A tool, prompt, resource or template. `id` is its name or URI. */
export interface Listed extends Message {
  id: string;
}

/** Every page of a list. */
export async function queryList(connection: Connection, list: ListName): Promise<Listed[]> {
  const { method, capability, id: idKey } = LISTS[list];
  if (!connection.capabilities[capability]) return [];
  const items = new Map<string, Listed>();
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES && items.size <= MAX_ITEMS; page++) {
    const answer = await query(connection, method, cursor === undefined ? {} : { cursor }).catch(
      (error: unknown) => (cursor === '' && error instanceof RpcError ? undefined : Promise.reject(error)),
    );
    if (!answer) return [...items.values()];
    const { value, text } = answer;
    const known = items.size;
    const values = value[list];
    if (!Array.isArray(values)) throw new Error(`its answer to ${method} has no \`${list}\``);
    itemsOf(memberText(text, list)).forEach((text, index) => {
      const value = objectOr(values[index]);
      const id = textOr(value[idKey]);
      if (id && !items.has(id)) items.set(id, { id, value, text });
    });
    // An empty cursor is a cursor, but many servers mean the end by it: they refuse it, or start again.
    const hasStartedAgain = cursor === '' && items.size === known;
    cursor = textOr(value.nextCursor);
    if (cursor === undefined || hasStartedAgain) return [...items.values()];
  }
  throw new Error(`its ${method} goes on past ${MAX_PAGES} pages or ${MAX_ITEMS} items`);
}
