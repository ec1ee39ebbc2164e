// The one place where the gateway's answers become MCP responses.
import type { Answer } from '../../core/call.js';
import { itemsOf, type Members, membersOf, objectText, withMembers } from '../../core/json-text.js';
import type { Refusal } from '../../core/refusal.js';
import { CODES, RETIRED_CODES, RpcError } from '../jsonrpc.js';
import { META } from '../protocol.js';
import type { Incoming } from './incoming.js';
import type { Outlet } from './outlet.js';

const CACHEABLE = /^(server\/discover|resources\/read|.*\/list)$/;
const textBlock = (text: string) => JSON.stringify({ type: 'text', text });

/** Sends a result, with what the agent's era requires or cannot take. */
export function sendResult(
  { era, method }: Incoming,
  outlet: Outlet,
  body: string,
  headers?: Record<string, string>,
): void {
  const isFromNewEra = () => body.includes('"resultType"');
  if (era === 'old' && !isFromNewEra()) return outlet.answer('result', body, 200, headers);
  const members = membersOf(body);
  if (era === 'old') {
    for (const key of ['resultType', 'ttlMs', 'cacheScope']) members.delete(key);
    const structured = members.get('structuredContent');
    if (structured && !structured.startsWith('{')) {
      // The old era takes only an object here. Where the value was all that the tool said, it goes as text.
      members.delete('structuredContent');
      if (itemsOf(members.get('content') ?? '[]').length === 0)
        members.set('content', `[${textBlock(structured)}]`);
    }
  } else {
    members.set('resultType', '"complete"');
    // Whatever the server says, a shared cache would hand this to agents with other manifests.
    if (CACHEABLE.test(method)) {
      if (!(Number(members.get('ttlMs')) >= 0)) members.set('ttlMs', '0');
      members.set('cacheScope', '"private"');
    }
  }
  outlet.answer('result', objectText(members), 200, headers);
}

function sendError({ era }: Pick<Incoming, 'era'>, outlet: Outlet, body: string): void {
  const code = Number(membersOf(body).get('code'));
  const isBadRequest = code === CODES.missingCapability || code === CODES.headerMismatch;
  if (era === 'old') return outlet.answer('error', body);
  const successor = RETIRED_CODES.get(code);
  outlet.answer(
    'error',
    successor ? withMembers(body, { code: String(successor) }) : body,
    isBadRequest ? 400 : 200,
  );
}

/** A refused tool call is a normal result, because that is what clients show to the model. */
function sendRefusal(incoming: Incoming, outlet: Outlet, { message, ...details }: Refusal): void {
  const meta = { [META.refusal]: details };
  const isUnknownTool = details.rule === 'unknown_tool';
  if (incoming.method === 'tools/call' && !isUnknownTool) {
    const text = `[Firebreak: ${details.code}] ${message}`;
    return sendResult(
      incoming,
      outlet,
      `{"content":[${textBlock(text)}],"isError":true,"_meta":${JSON.stringify(meta)}}`,
    );
  }
  sendError(
    incoming,
    outlet,
    new RpcError(isUnknownTool ? CODES.invalidParams : CODES.refused, message, meta).text,
  );
}

function annotate(members: Members, { notes, ageMs }: { notes: string[]; ageMs?: number }): string {
  const content = members.get('content');
  const added = notes.map((note) => textBlock(`[Firebreak] ${note}`));
  if (content?.startsWith('[')) members.set('content', `[${[...itemsOf(content), ...added].join(',')}]`);
  const meta = { [META.age]: ageMs?.toString(), [META.notes]: JSON.stringify(notes) };
  return objectText(members.set('_meta', withMembers(members.get('_meta') ?? '{}', meta)));
}

export function sendAnswer(incoming: Incoming, outlet: Outlet, answer: Answer): void {
  if (answer.type === 'refusal') return sendRefusal(incoming, outlet, answer.refusal);
  const { status, body } = answer.result;
  if (status === 'rejected' || status === 'server_error') return sendError(incoming, outlet, body);
  sendResult(incoming, outlet, answer.notes.length > 0 ? annotate(membersOf(body), answer) : body);
}
