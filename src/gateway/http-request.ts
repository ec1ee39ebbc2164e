import type { IncomingHttpHeaders } from 'node:http';
import { Agent, type Dispatcher } from 'undici';
import { SECOND } from '../core/units.js';
import { socketsRead } from '../store/tick.js';
import { FENCED, fence } from './cluster/fence.js';
import { logBug } from './log.js';

// Calls have their own timeouts, and streams are meant to stay open.
const pool = new Agent({ headersTimeout: 0, bodyTimeout: 0, connect: { timeout: 10 * SECOND } });

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Empty for an event stream. */
  body: string;
}

/** Takes the next piece of an event stream, and says whether that completed an event. */
export type StreamReader = (text: string) => boolean;

export const tooLarge = (maxSize: number) =>
  `it sent a message larger than ${maxSize} bytes (messages.maxSize)`;

export interface HttpListener {
  onHeaders?(headers: IncomingHttpHeaders): void;
  onStream(headers: IncomingHttpHeaders): StreamReader | undefined;
  /** Exactly one of these two ends a request that is not aborted. */
  onResponse(response: HttpResponse): void;
  onFailure(failure: { cause: string; sent: boolean }): void;
}

export interface HttpTarget {
  origin: string;
  path: string;
  method: 'GET' | 'POST' | 'DELETE';
  headers: Record<string, string>;
  body?: string;
  /** An agent's call, which leaves only under the node's lease. A cancel or a handshake needs none. */
  isCall?: boolean;
}

/** One HTTP request whose answer is a body or an event stream, of bounded size either way. */
export class HttpRequest implements Dispatcher.DispatchHandler {
  hasLeft = false;
  #over = false;
  #isCall = false;
  #controller?: Dispatcher.DispatchController;
  #response: HttpResponse = { status: 0, headers: {}, body: '' };
  #chunks: Buffer[] = [];
  #size = 0;
  #stream?: { read: StreamReader; decoder: TextDecoder };

  constructor(
    private readonly maxSize: number,
    private readonly listener: HttpListener,
  ) {}

  start(target: HttpTarget): this {
    this.#isCall = target.isCall ?? false;
    if (!this.#over) pool.dispatch(target, this);
    return this;
  }

  abort(): void {
    this.#over = true;
    this.#controller?.abort(new Error('aborted'));
  }

  /** Stops reading, so that a slow reader does not make the stream pile up here. */
  pause(): void {
    this.#controller?.pause();
  }

  resume(): void {
    this.#controller?.resume();
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#over) this.abort();
    else if (this.#isCall && !fence.check()) this.fail(FENCED);
    else this.hasLeft = true;
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    this.#response = { status, headers, body: '' };
    if (status !== 200) return;
    this.listener.onHeaders?.(headers);
    if (!/^text\/event-stream/i.test(String(headers['content-type']))) return;
    const read = this.listener.onStream(headers);
    this.#stream = read && { read, decoder: new TextDecoder() };
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    fence.check();
    this.#size += chunk.length;
    if (this.#size > this.maxSize) this.fail(tooLarge(this.maxSize));
    else if (!this.#stream) this.#chunks.push(chunk);
    else if (this.#stream.read(this.#stream.decoder.decode(chunk, { stream: true }))) this.#size = 0;
  }

  onResponseEnd(): void {
    this.#controller = undefined;
    void socketsRead().then(() => this.#end());
  }

  #end(): void {
    if (this.#over) return;
    this.#over = true;
    try {
      this.#response.body = (
        this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks)
      ).toString();
      this.listener.onResponse(this.#response);
    } catch (error) {
      // Nothing above this would catch it, and the call would be left waiting.
      logBug(error);
      this.listener.onFailure({ cause: 'its response could not be read', sent: true });
    }
  }

  // The code alone, because the message names addresses that agents need not know.
  onResponseError(_: Dispatcher.DispatchController, error: NodeJS.ErrnoException): void {
    this.fail(`the connection failed (${error.code ?? error.name})`);
  }

  fail(cause: string): void {
    if (this.#over) return;
    this.abort();
    queueMicrotask(() => this.listener.onFailure({ cause, sent: this.hasLeft }));
  }
}
