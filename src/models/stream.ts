import type { ServerResponse } from 'node:http';
import { parseObject } from '../core/json.js';
import type { HttpRequest } from '../gateway/http-request.js';
import type { Api, FrameKind, Reply } from './apis/api.js';
import { dataOf, FrameSplitter } from './frames.js';

export interface StreamSettings {
  api: Api;
  reply: Reply;
  /** The gateway asked for usage, and the agent did not. */
  hidesUsage: boolean;
  /** The most output that was reserved. */
  maxTokens: number;
  /** Gives true once the call has been cut. */
  isOver: () => boolean;
  scrub: (text: string) => string;
}

/** Relays a stream frame by frame, and reads it on the way. */
export class StreamRelay {
  /** The frames that end the stream. They go out once the call is settled, unless an error takes their place. */
  ending = '';
  readonly #splitter = new FrameSplitter();

  constructor(
    private readonly settings: StreamSettings,
    private readonly upstream: HttpRequest,
    private readonly response: ServerResponse,
  ) {
    response.on('drain', () => upstream.resume());
  }

  /** Says whether the chunk completed a frame. */
  readonly feed = (chunk: string): boolean => {
    const frames = this.#splitter.split(chunk);
    const isEnding = this.ending !== '';
    this.#relay(frames);
    if (this.#isOverCap) this.upstream.fail('it wrote past the output cap');
    return frames.length > 0 && !isEnding;
  };

  /** Some servers leave out the blank line after their last frame. */
  finish(): void {
    const { rest } = this.#splitter;
    const data = dataOf(rest);
    if (data === '[DONE]' || parseObject(data)) this.#relay([`${rest}\n\n`]);
  }

  #relay(frames: string[]): void {
    const { hidesUsage, isOver, scrub } = this.settings;
    let text = '';
    for (const frame of frames) {
      const kind = this.#read(dataOf(frame));
      if (kind === 'usage' && hidesUsage) continue;
      if (kind === 'last' || this.ending) this.ending += scrub(frame);
      else text += frame;
    }
    if (text && !isOver() && !this.response.write(scrub(text))) this.upstream.pause();
  }

  #read(data: string): FrameKind {
    const { api, reply } = this.settings;
    if (data === '[DONE]') {
      reply.isComplete = true;
      return 'last';
    }
    const value = data && parseObject(data);
    return value ? api.readFrame(value, reply) : 'part';
  }

  /** A piece is a token or more, unless the server sends single letters. Both counts must be over. */
  get #isOverCap(): boolean {
    const { reply, maxTokens } = this.settings;
    return Math.min(reply.pieces, reply.characters / 6) > maxTokens + 64;
  }
}
