import type { IncomingMessage, ServerResponse } from 'node:http';
import { BUILT_IN } from '../../core/fleet/rules.js';
import { isObject, type Json, objectOr, parseExact } from '../../core/json.js';
import { membersOf } from '../../core/json-text.js';
import type { OwnTools } from '../../gateway/dispatcher.js';
import type { Gateway } from '../../gateway/gateway.js';
import { HttpError, MalformedJson, readJson } from '../../gateway/http.js';
import { identifyAgent, secretIn } from '../../gateway/identity.js';
import { StoreError } from '../../store/store.js';
import { CODES, RpcError } from '../jsonrpc.js';
import { NEW_VERSION } from '../protocol.js';
import type { Servers } from '../servers/servers.js';
import { Audience, sessionKey } from './audience.js';
import { Calls } from './calls.js';
import { Handover } from './handover.js';
import { BadRequest, isId, type Origin, readIncoming, requireOldVersion } from './incoming.js';
import { methodsOf } from './methods.js';
import { Outlet } from './outlet.js';
import { isSessionOf } from './sessions.js';

const PATH = /^\/mcp(?:\/([\w-]+))?\/?(?:\?|$)/;
const MAX_ENDED_SESSIONS = 10_000;

/** MCP towards agents, over Streamable HTTP. */
export class McpFront {
  readonly #audience: Audience;
  readonly #calls: Calls;
  readonly #handover: Handover;
  readonly #methods: ReturnType<typeof methodsOf>;
  readonly #endedSessions = new Set<string>();

  constructor(
    private readonly gateway: Gateway,
    private readonly servers: Servers,
    own: OwnTools,
  ) {
    this.#audience = new Audience(gateway, servers);
    this.#calls = new Calls(gateway, this.#audience);
    this.#methods = methodsOf(gateway, servers, this.#audience, this.#calls, own);
    this.#handover = new Handover(gateway, async (origin, text, response) => {
      const outlet = new Outlet(response);
      await this.#post(origin, { text, value: parseExact(text) }, response, outlet).catch((error) =>
        fail(outlet, error),
      );
    });
  }

  readonly handle = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const outlet = new Outlet(response);
    try {
      const secret = secretIn(request.headers);
      const origin = this.#originOf(request, await identifyAgent(this.gateway, secret));
      if (request.method === 'POST') {
        const message = await readJson(request, this.gateway.config.settings.messages);
        // The key may have died while the body was on its way. For a tool call, admission sees to that.
        if (objectOr(message.value).method !== 'tools/call')
          origin.caller = await identifyAgent(this.gateway, secret);
        return await this.#post(origin, message, response, outlet);
      }
      if (origin.session) requireOldVersion(origin);
      if (origin.session && request.method === 'GET') return this.#openStream(origin, outlet);
      if (origin.session && request.method === 'DELETE') return this.#endSession(origin, response);
      throw new HttpError(405, 'Send MCP messages with POST.', { allow: 'POST' });
    } catch (error) {
      fail(outlet, error);
    }
  };

  close(): void {
    this.#audience.close();
  }

  #originOf({ url = '', headers }: IncomingMessage, caller: Origin['caller']): Origin {
    const [matched, server] = PATH.exec(url) ?? [];
    if (!matched || (server && server !== BUILT_IN && !this.servers.get(server)))
      throw new HttpError(404, 'MCP is at /mcp, or /mcp/SERVER for a configured server.');
    const session =
      headers['mcp-protocol-version'] === NEW_VERSION
        ? undefined
        : (headers['mcp-session-id'] as string | undefined);
    if (session && (!isSessionOf(caller, session) || this.#endedSessions.has(session))) {
      throw new HttpError(404, 'This session has ended. Start again with `initialize`.');
    }
    return { caller, headers, server, session };
  }

  async #post(
    origin: Origin,
    { text, value }: { text: string; value: Json },
    response: ServerResponse,
    outlet: Outlet,
  ): Promise<void> {
    if (!isObject(value))
      throw new BadRequest(CODES.invalidRequest, 'Send one JSON-RPC message in each request, not a batch.');
    const members = membersOf(text);
    if (isId(value.id)) outlet.id = members.get('id') as string;
    if (value.jsonrpc !== '2.0') throw new BadRequest(CODES.invalidRequest, '`jsonrpc` must be "2.0".');
    const asker = this.#handover.askerOf(
      value.method === undefined ? value.id : objectOr(value.params).requestState,
    );
    if (asker && (await this.#handover.send(asker, origin, text, response))) return;

    if (value.method === undefined && (value.result !== undefined || value.error !== undefined)) {
      this.#calls.questions.onResponse(origin, { value, text });
      return void response.writeHead(202).end();
    }
    const incoming = readIncoming(origin, { value, text }, members);
    if (value.id === undefined) {
      if (incoming.method === 'notifications/cancelled') this.#calls.cancel(incoming);
      return void response.writeHead(202).end();
    }
    const method = this.#methods[incoming.era].get(incoming.method);
    if (method) return method(incoming, outlet);
    outlet.answer(
      'error',
      new RpcError(CODES.methodNotFound, 'Method not found').text,
      incoming.era === 'new' ? 404 : 200,
    );
  }

  #openStream(origin: Origin, outlet: Outlet): void {
    const id = sessionKey(origin);
    const hearer = this.#audience.join(id, origin);
    hearer.outlet?.end();
    hearer.outlet = outlet;
    outlet.stream();
    outlet.onLeave(() => {
      if (hearer.outlet === outlet && hearer.watches.size === 0 && !hearer.logLevel)
        this.#audience.forget(id);
    });
  }

  #endSession(origin: Origin, response: ServerResponse): void {
    if (this.#endedSessions.size >= MAX_ENDED_SESSIONS) this.#endedSessions.clear();
    this.#endedSessions.add(origin.session as string);
    this.#audience.forget(sessionKey(origin));
    response.writeHead(200).end();
  }
}

function fail(outlet: Outlet, error: unknown): void {
  if (error instanceof RpcError)
    return outlet.answer('error', error.text, error instanceof BadRequest ? 400 : 200);
  if (error instanceof StoreError) {
    return outlet.answer(
      'error',
      new RpcError(CODES.internal, `The gateway cannot read its store: ${error.message}`).text,
      503,
    );
  }
  if (!(error instanceof HttpError)) throw error;
  const code = error instanceof MalformedJson ? CODES.parse : CODES.invalidRequest;
  outlet.answer('error', new RpcError(code, error.message).text, error.status, error.headers);
}
