// Turns each kind of MCP request into a Call, and the request that its server gets if it is admitted.

import type { Call, Ticket } from '../../core/call.js';
import { BUILT_IN } from '../../core/fleet/rules.js';
import { forwardedArguments } from '../../core/forwarded.js';
import { foldCase, isObject, type JsonObject, objectOr, parseExact, textOr } from '../../core/json.js';
import { type Members, membersOf, objectText, withMembers } from '../../core/json-text.js';
import type { Dispatcher } from '../../gateway/dispatcher.js';
import { newId } from '../../gateway/ids.js';
import { runHint } from '../../gateway/run-hint.js';
import { CODES, RpcError } from '../jsonrpc.js';
import { encodeHeader, mirroredHeaders, valueAt } from '../mirror.js';
import { NEW_VERSION } from '../protocol.js';
import { unreachable } from '../servers/exchange.js';
import type { Server } from '../servers/server.js';
import type { Tool } from '../servers/tool.js';
import { type Directory, hiddenArguments } from './directory.js';
import { type Incoming, requireMirror, requireText } from './incoming.js';

const MAX_NAME_LENGTH = 256;
export const MAX_URI_LENGTH = 8192;

export interface Proposed {
  call: Call;
  /** Set for a built-in tool, which has no server. */
  dispatcher?: Dispatcher;
  server?: Server;
  tool?: Tool;
  paramsFor(ticket: Ticket): Members;
  mirroredFor?(ticket: Ticket): Record<string, string>;
}

type Subject = Pick<Call, 'kind' | 'server' | 'name' | 'contract'> & Partial<Pick<Call, 'validate'>>;

function callOf(incoming: Incoming, subject: Subject, argsText = '{}', rounded?: JsonObject): Call {
  const { caller, headers, meta, session, method, id, era } = incoming;
  return {
    id: newId('call'),
    kind: subject.kind,
    keyHash: caller.key.hash,
    agent: caller.agent.name,
    run: runHint(headers, meta['vscode.conversationId'] ?? meta.threadId, session),
    server: subject.server,
    name: subject.name,
    args: parseExact(argsText, rounded) as JsonObject,
    argsText,
    contract: subject.contract,
    validate: subject.validate ?? (() => undefined),
    wire: {
      method,
      requestId: id,
      protocolVersion: era === 'new' ? NEW_VERSION : (headers['mcp-protocol-version'] as string | undefined),
      traceparent: textOr(meta.traceparent) ?? (headers.traceparent as string | undefined),
      tracestate: textOr(meta.tracestate) ?? (headers.tracestate as string | undefined),
    },
  };
}

/** The arguments without any that the gateway sets, however they are spelt. */
function ownArguments({ params, written }: Incoming, hidden: string[]): [text: string, args: JsonObject] {
  const args = params.arguments ?? {};
  if (!isObject(args)) throw new RpcError(CODES.invalidParams, '`arguments` must be an object.');
  const text = args === params.arguments ? (written.get('arguments') as string) : '{}';
  if (hidden.length === 0) return [text, args];
  const folded = hidden.map(foldCase);
  const own = objectText(new Map([...membersOf(text)].filter(([key]) => !folded.includes(foldCase(key)))));
  return [own, JSON.parse(own) as JsonObject];
}

function proposeBuiltIn(directory: Directory, incoming: Incoming, tool: Tool): Proposed {
  const [argsText, args] = ownArguments(incoming, []);
  const contract = directory.contractOf(BUILT_IN, tool.name);
  const call = callOf(
    incoming,
    { kind: 'tool', server: BUILT_IN, name: tool.name, contract, validate: () => tool.check(args, []) },
    argsText,
    args,
  );
  return { call, dispatcher: directory.own.dispatcher, paramsFor: () => incoming.written };
}

export async function proposeToolCall(directory: Directory, incoming: Incoming): Promise<Proposed> {
  const asked = requireText(incoming.params, 'name', MAX_NAME_LENGTH);
  const known = directory.knownTool(incoming, asked);
  const own = known ? undefined : directory.own.at(incoming)?.get(asked);
  if (own) return proposeBuiltIn(directory, incoming, own);
  const found = known ?? (await directory.seekTool(incoming, asked));
  const { server, tool } = found;
  const isListed = tool !== undefined || !server || ('isListed' in found && found.isListed);
  const name = tool?.name ?? (incoming.server || !server ? asked : asked.slice(server.name.length + 1));
  const contract = directory.contractOf(server?.name ?? '', name, tool);
  const hidden = hiddenArguments(contract);
  const [argsText, args] = ownArguments(incoming, hidden);
  // The stdio bridge has no schemas to mirror from. Upstream's headers are built from the body in any case.
  if (incoming.era === 'new' && !incoming.headers['firebreak-bridge']) {
    for (const { header, path } of tool?.mirrored ?? []) {
      if (!hidden.includes(path[0] ?? '')) requireMirror(incoming, header, valueAt(args, path));
    }
  }

  const validate = () =>
    tool
      ? tool.check(args, hidden)
      : unreachable(server?.name ?? '', server?.problem?.cause ?? 'it is still starting');
  const call = callOf(
    incoming,
    { kind: 'tool', server: server?.name ?? '', name, contract, validate },
    argsText,
    args,
  );
  call.isUnknown = !tool && isListed;
  call.isUnconfirmed = !isListed && incoming.caller.agent.mayUse(call.server);
  call.misused = tool?.misuseIn(args);
  return {
    call,
    server,
    tool,
    paramsFor(ticket) {
      const params = new Map(incoming.written).set('name', JSON.stringify(name));
      if (params.has('arguments') || hidden.length > 0) params.set('arguments', forwardedArguments(ticket));
      params.delete('task');
      return params;
    },
    mirroredFor: ({ injected }) => mirroredHeaders(name, tool?.mirrored ?? [], { ...call.args, ...injected }),
  };
}

const subjectOf = (
  directory: Directory,
  kind: Call['kind'],
  server: Server,
  type: 'resource' | 'prompt',
  id: string,
) => ({
  kind,
  server: server.name,
  name: `${type}:${id}`,
  contract: directory.contractOf(server.name, `${type}:*`),
});

export async function proposePrompt(directory: Directory, incoming: Incoming): Promise<Proposed> {
  const { server, name } = await directory.findPrompt(
    incoming,
    requireText(incoming.params, 'name', MAX_NAME_LENGTH),
  );
  return {
    call: callOf(
      incoming,
      subjectOf(directory, 'prompt', server, 'prompt', name),
      ...ownArguments(incoming, []),
    ),
    server,
    paramsFor: () => new Map(incoming.written).set('name', JSON.stringify(name)),
    mirroredFor: () => ({ 'mcp-name': encodeHeader(name) }),
  };
}

export async function proposeResource(
  directory: Directory,
  incoming: Incoming,
  kind: Call['kind'],
  uri: string,
): Promise<Proposed> {
  const server = await directory.findResource(incoming, uri);
  return {
    call: callOf(incoming, subjectOf(directory, kind, server, 'resource', uri)),
    server,
    paramsFor: () => incoming.written,
    mirroredFor: () => ({ 'mcp-name': encodeHeader(uri) }),
  };
}

export async function proposeCompletion(directory: Directory, incoming: Incoming): Promise<Proposed> {
  const ref = objectOr(incoming.params.ref);
  const isPrompt = ref.type === 'ref/prompt';
  const asked = isPrompt
    ? requireText(ref, 'name', MAX_NAME_LENGTH)
    : requireText(ref, 'uri', MAX_URI_LENGTH);
  const { server, name } = isPrompt
    ? await directory.findPrompt(incoming, asked)
    : { server: await directory.findResource(incoming, asked), name: asked };
  const checkedRef = JSON.stringify(
    isPrompt ? { type: ref.type, name } : { type: 'ref/resource', uri: name },
  );
  const argsText = withMembers(objectText(incoming.written), { ref: undefined, _meta: undefined });
  return {
    call: callOf(
      incoming,
      subjectOf(directory, 'lookup', server, isPrompt ? 'prompt' : 'resource', name),
      argsText,
    ),
    server,
    paramsFor: () => new Map(incoming.written).set('ref', checkedRef),
  };
}
