import type { ServerResponse } from 'node:http';
import { SECOND } from '../../core/units.js';
import { sendJson } from '../../gateway/http.js';
import { oneLine, responsePieces } from '../jsonrpc.js';

const KEEP_ALIVE_MS = 20 * SECOND;
/** A client that has stopped reading must not fill the gateway's memory. */
const MAX_UNREAD_BYTES = 8 * 2 ** 20;

/** The HTTP response to one request: plain JSON, unless something must be sent before the answer. */
export class Outlet {
  /** The request's id as JSON text, once it is known. */
  id?: string;
  #isStream = false;

  constructor(private readonly response: ServerResponse) {}

  get isOpen(): boolean {
    return !this.response.writableEnded && !this.response.destroyed;
  }

  /** Called if the client leaves before the end. */
  onLeave(listener: () => void): void {
    if (!this.isOpen) return listener();
    this.response.on('close', () => this.response.writableEnded || listener());
  }

  stream(): void {
    if (this.#isStream || !this.isOpen) return;
    this.#isStream = true;
    const { response } = this;
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache',
      'x-accel-buffering': 'no',
    });
    response.flushHeaders();
    const keepAlive = setInterval(() => this.isOpen && response.write(':\n\n'), KEEP_ALIVE_MS).unref();
    response.on('close', () => clearInterval(keepAlive));
  }

  send(message: string): void {
    this.stream();
    if (this.response.writableLength > MAX_UNREAD_BYTES) this.response.destroy();
    if (this.isOpen) this.response.write(`event: message\ndata: ${oneLine(message)}\n\n`);
  }

  answer(member: 'result' | 'error', body: string, status = 200, headers?: Record<string, string>): void {
    if (!this.isOpen) return;
    const message = responsePieces(this.id, member, body);
    if (!this.#isStream) return sendJson(this.response, status, message, headers);
    this.send(message.join(''));
    this.end();
  }

  /** Ends without an answer. */
  end(): void {
    this.stream();
    if (this.isOpen) this.response.end();
  }
}
