import { EventEmitter } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';

export interface Reply {
  status: number;
  headers?: OutgoingHttpHeaders;
  body: string;
}

/** Takes the place of an HTTP response, and keeps what is written to it. */
export class Recording extends EventEmitter {
  readonly reply: Reply = { status: 500, body: '' };
  writableEnded = false;
  destroyed = false;

  writeHead(status: number, headers?: OutgoingHttpHeaders): this {
    Object.assign(this.reply, { status, headers });
    return this;
  }

  flushHeaders(): void {}

  write(text: string): void {
    this.reply.body += text;
  }

  end(text = ''): void {
    this.write(text);
    this.writableEnded = true;
    this.emit('close');
  }
}
