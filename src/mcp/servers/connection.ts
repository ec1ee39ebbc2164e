import { isObject, type Json, type JsonObject, objectOr, parseObject } from '../../core/json.js';
import { membersOf } from '../../core/json-text.js';
import { SECOND } from '../../core/units.js';
import { UnderWay } from '../../gateway/under-way.js';
import {
  CODES,
  type Message,
  memberText,
  notificationText,
  RpcError,
  requestText,
  responseText,
} from '../jsonrpc.js';
import { CAPABILITY_TO_ANSWER, type Era } from '../protocol.js';
import { envelop } from './envelope.js';
import type { Request } from './requester.js';
import type { Failure, Sending, Transport, TransportListener } from './transport.js';

export type Reply = Message | Failure;

export interface Pending {
  hasLeft(): boolean;
  cancel(keepListening: boolean): void;
}

export interface ConnectionListener {
  /** Keeps the gateway's credentials out of whatever the server says. */
  scrub(text: string): string;
  /** A notification that belongs to no request. */
  onNotification(method: string, message: Message): void;
  onNoise(text: string): void;
  /** It takes no more requests. */
  onClose(cause: string, detail?: string): void;
}

interface Waiting {
  id: number;
  request: Request;
  sending?: Sending;
  cancelled: boolean;
  done(reply: Reply): void;
}

/** A stateless server cannot match a cancel to its request: only closing the stream ends the work. */
const STATELESS_GRACE_MS = 2 * SECOND;

/** JSON-RPC with one server process or session. Ids are our own, so that agents can share it. */
export class Connection implements TransportListener {
  readonly transport: Transport;
  era: Era = 'old';
  /** Sent with every HTTP request once the version is agreed. */
  headers: Record<string, string> = {};
  capabilities: JsonObject = {};
  instructions?: string;
  #isOpen = true;
  #closing?: Promise<void>;
  #lastId = 0;
  readonly #waiting = new UnderWay<Waiting>();

  constructor(
    open: (listener: TransportListener) => Transport,
    private readonly listener: ConnectionListener,
  ) {
    this.transport = open(this);
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  get isBusy(): boolean {
    return this.#waiting.all.some(({ request }) => request.run);
  }

  request(request: Request, done: (reply: Reply) => void): Pending {
    const id = ++this.#lastId;
    const params = envelop(request, id, this.era);
    const waiting: Waiting = { id, request, cancelled: false, done };
    this.#waiting.add(id, waiting);
    const sending = (waiting.sending = this.transport.send({
      text: requestText(id, request.method, params),
      headers:
        this.era === 'new'
          ? Object.assign({ 'mcp-method': request.method }, this.headers, request.mirrored?.())
          : this.headers,
      isCall: request.run !== undefined,
      onMessage: (text) => this.onMessage(text, id),
      isAwaited: () => this.#waiting.get(id) !== undefined,
      onEnd: (failure) => {
        if (failure.expired) this.onExpired();
        this.#finish(id, failure);
      },
    }));
    return {
      hasLeft: () => sending.hasLeft(),
      cancel: (keepListening) => this.#cancel(id, sending, keepListening),
    };
  }

  /** Resolves once the server has taken the message, or failed to. */
  send(text: string): Promise<void> {
    return new Promise((resolve) => {
      this.transport.send({ text, headers: this.headers, onEnd: () => resolve() });
      if (this.transport.kind !== 'http') resolve();
    });
  }

  #cancel(id: number, sending: Sending, keepListening: boolean): void {
    const waiting = this.#waiting.get(id);
    if (!waiting) return;
    const closingCancels = this.era === 'new' && this.transport.kind === 'http';
    const mayCancel = !waiting.cancelled && waiting.request.method !== 'initialize';
    if (sending.hasLeft() && !closingCancels && mayCancel) {
      void this.send(notificationText('notifications/cancelled', `{"requestId":${id}}`));
    }
    waiting.cancelled = true;
    if (keepListening && !closingCancels) {
      if (this.transport.isStateless)
        setTimeout(() => this.#cancel(id, sending, false), STATELESS_GRACE_MS).unref();
      return;
    }
    sending.abort();
    this.#finish(id, { cause: 'it was cancelled', sent: sending.hasLeft() });
  }

  #finish(id: Json | undefined, reply: Reply): void {
    this.#waiting.delete(id)?.done(reply);
  }

  /** `streamOf` is the request on whose own stream it came. */
  onMessage(received: string, streamOf?: number): void {
    const text = this.listener.scrub(received).trim();
    const value = parseObject(text);
    if (!value) return text ? this.listener.onNoise(text) : undefined;
    const { id, method } = value;
    if (typeof method === 'string') {
      if (id === undefined) this.#onNotification(method, { value, text }, streamOf);
      else void this.#onRequest(method, text, streamOf);
    } else if (isObject(value.result) || isObject(value.error)) {
      // A stream may answer only its own request, or one agent could be given another's result.
      if (streamOf === undefined || id === streamOf) this.#finish(id, { value, text });
    } else if (this.#waiting.get(id)) this.#finish(id, { cause: 'its answer held no result', sent: true });
    else this.listener.onNoise(text);
  }

  /** With no stream to tell by, a message can only be placed if one run has all the calls in flight. */
  #originOf(streamOf?: number): Waiting | undefined {
    const candidates = streamOf === undefined ? this.#waiting.all : [this.#waiting.get(streamOf)];
    const calls = candidates.filter((waiting) => waiting?.request.requester && !waiting.cancelled);
    return calls.every((waiting) => waiting?.request.run === calls[0]?.request.run)
      ? calls.at(-1)
      : undefined;
  }

  #onNotification(method: string, message: Message, streamOf?: number): void {
    const params = memberText(message.text, 'params');
    if (method === 'notifications/progress') {
      const { request, cancelled } = this.#waiting.get(objectOr(message.value.params).progressToken) ?? {};
      if (!cancelled) request?.requester?.progress(params);
      return;
    }
    if (method === 'notifications/cancelled') {
      // This is how a new-era server ends a subscription. In the old era the id is of a request of its own.
      const { requestId } = objectOr(message.value.params);
      if (this.#waiting.get(requestId)?.request.method === 'subscriptions/listen')
        this.#finish(requestId, { cause: 'it ended the subscription', sent: true });
      return;
    }
    const belongsToCall =
      method === 'notifications/message' || method === 'notifications/elicitation/complete';
    const requester = belongsToCall ? this.#originOf(streamOf)?.request.requester : undefined;
    if (requester) requester.notify(method, params);
    else if (!belongsToCall || streamOf === undefined) this.listener.onNotification(method, message);
  }

  async #onRequest(method: string, text: string, streamOf?: number): Promise<void> {
    const members = membersOf(text);
    const id = members.get('id') as string;
    try {
      if (method === 'ping') return await this.send(responseText(id, 'result', '{}'));
      // Roots are not offered: a server such as the filesystem one would let the agent choose what it may reach.
      if (!CAPABILITY_TO_ANSWER.has(method) || method === 'roots/list')
        throw new RpcError(CODES.methodNotFound, 'Method not found');
      const requester = this.#originOf(streamOf)?.request.requester;
      if (!requester)
        throw new RpcError(CODES.internal, 'The gateway cannot tell which run to ask. Set `isolation: run`.');
      const question = `{"method":"${method}","params":${members.get('params') ?? '{}'}}`;
      const answer = (await requester.ask(new Map([['input', question]]))).get('input');
      if (!answer) throw new RpcError(CODES.invalidParams, 'The client gave no answer.');
      await this.send(responseText(id, 'result', answer));
    } catch (error) {
      if (this.#isOpen) await this.send(responseText(id, 'error', (error as RpcError).text));
    }
  }

  onExpired(): void {
    this.#retire('its session has ended');
  }

  onClose(cause: string, detail?: string): void {
    this.#retire(cause, detail);
    for (const { id, sending } of this.#waiting.all) {
      sending?.abort();
      this.#finish(id, { cause, sent: sending?.hasLeft() ?? true });
    }
  }

  #retire(cause: string, detail?: string): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#closing = this.transport.close();
    this.listener.onClose(cause, detail && this.listener.scrub(detail));
  }

  async close(cause: string): Promise<void> {
    this.onClose(cause);
    await this.#closing;
  }
}
