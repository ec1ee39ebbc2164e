// `firebreak connect`: a client's stdio on one side, the gateway's HTTP on the other. It decides nothing.

import { randomUUID } from 'node:crypto';
import { isObject, type Json, type JsonObject, objectOr, textOr } from '../core/json.js';
import { membersOf } from '../core/json-text.js';
import { messageOf } from '../gateway/log.js';
import { CODES, oneLine, RpcError, responseText } from './jsonrpc.js';
import { envelopeHeaders } from './mirror.js';
import { META } from './protocol.js';
import { Endpoint } from './servers/endpoint.js';
import { StreamableHttp } from './servers/streamable-http.js';
import type { Failure, Sending } from './servers/transport.js';

export interface BridgeSettings {
  /** Gives the gateway's MCP URL, or throws with what to do about it. */
  locate(): string;
  key: string;
  run?: string;
  write(line: string): void;
}

export class Bridge {
  #transport?: StreamableHttp;
  /** The version that `initialize` settled on, for an old-era client. */
  #oldEra?: Record<string, string>;
  /** Requests that await an answer, by their id as JSON text. */
  readonly #pending = new Map<string, { sending: Sending; isLasting: boolean }>();
  #onIdle?: () => void;

  constructor(private readonly settings: BridgeSettings) {}

  /** Takes one line from the client. */
  send(text: string): void {
    if (!text.trim()) return;
    let message: Json;
    try {
      message = JSON.parse(text) as Json;
    } catch (error) {
      return this.#reject(undefined, CODES.parse, `That line is not JSON: ${messageOf(error)}`);
    }
    if (!isObject(message))
      return this.#reject(undefined, CODES.invalidRequest, 'Send one JSON-RPC message on each line.');
    const members = membersOf(text);
    const id = message.method === undefined ? undefined : members.get('id');
    if (message.method === 'notifications/cancelled') {
      const cancelled = membersOf(members.get('params') ?? '{}').get('requestId') ?? '';
      // In the new era, closing a request's stream is what cancels it.
      if (!this.#oldEra) return this.#forget(cancelled)?.abort();
      this.#forget(cancelled);
    }
    try {
      this.#post(text, message, id);
    } catch (error) {
      if (id) this.#reject(id, CODES.internal, messageOf(error));
    }
  }

  /** Lets the calls under way finish, and ends the session. */
  async close(): Promise<void> {
    for (const [id, { isLasting }] of this.#pending) if (isLasting) this.#forget(id)?.abort();
    if (this.#pending.size > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    await this.#transport?.close();
  }

  #post(text: string, { method, params }: JsonObject, id?: string): void {
    const isNewEra = objectOr(objectOr(params)._meta)[META.protocolVersion] !== undefined;
    const transport = (this.#transport ??= this.#open());
    const sending = transport.send({
      text,
      headers: isNewEra ? envelopeHeaders(String(textOr(method)), objectOr(params)) : this.#oldEra,
      isAwaited: () => id !== undefined && this.#pending.has(id),
      onMessage: (answer) => {
        if (id === undefined) return;
        const members = membersOf(answer);
        if (members.has('method')) return this.#write(answer);
        if (!this.#forget(id)) return;
        // The gateway turns a bad key away before it has read the request's id.
        const member = members.has('result') ? 'result' : 'error';
        const body = members.get(member) ?? '{}';
        if (method === 'initialize' && member === 'result') this.#onInitialized(transport, body);
        this.#write(responseText(id, member, body));
      },
      onEnd: (failure) => id && this.#forget(id) && this.#reject(id, CODES.internal, unreachable(failure)),
    });
    if (id) this.#pending.set(id, { sending, isLasting: method === 'subscriptions/listen' });
  }

  #open(): StreamableHttp {
    const { key, run } = this.settings;
    // One process is one conversation, also in the era that has no sessions.
    const headers = {
      authorization: `Bearer ${key}`,
      'firebreak-bridge': 'stdio',
      'firebreak-conversation': randomUUID(),
      ...(run && { 'firebreak-run': run }),
    };
    const endpoint = new Endpoint({ url: this.settings.locate(), headers }, Infinity);
    return new StreamableHttp(endpoint, {
      onMessage: (text) => this.#write(text),
      onExpired() {},
      onClose() {},
    });
  }

  #onInitialized(transport: StreamableHttp, result: string): void {
    const { protocolVersion } = JSON.parse(result) as { protocolVersion: string };
    this.#oldEra = { 'mcp-protocol-version': protocolVersion };
    transport.listen(this.#oldEra);
  }

  #forget(id: string): Sending | undefined {
    const { sending } = this.#pending.get(id) ?? {};
    this.#pending.delete(id);
    if (this.#pending.size === 0) this.#onIdle?.();
    return sending;
  }

  #reject(id: string | undefined, code: number, message: string): void {
    this.#write(responseText(id, 'error', new RpcError(code, message).text));
  }

  #write(text: string): void {
    this.settings.write(`${oneLine(text)}\n`);
  }
}

const unreachable = ({ cause, sent }: Failure) =>
  sent
    ? `Firebreak gave no answer: ${cause}. The call may have taken effect; the identical call is safe to make.`
    : `Cannot reach Firebreak: ${cause}. The call was not sent. Start the gateway with \`firebreak serve\`.`;
