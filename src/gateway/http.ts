// What every route on the call path needs from node:http.
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Settings } from '../config/schema.js';
import type { Json } from '../core/json.js';
import type { Outline } from '../core/json-outline.js';
import { assertUnambiguous } from '../core/json-text.js';
import { messageOf } from './log.js';

export type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void> | void;

/** A request that cannot be served. Each front end words it in its own error shape. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

function readBytes(request: IncomingMessage, maxSize: number): Buffer | Promise<Buffer> {
  const tooLarge = () =>
    new HttpError(413, `The request is larger than ${maxSize} bytes (messages.maxSize).`);
  const { complete, readableLength } = request;
  // As a rule all of it is here already. Without a size, `read` would give only the first piece.
  if (complete && readableLength <= maxSize) return request.read(readableLength) ?? Buffer.alloc(0);
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > maxSize) return reject(tooLarge());
    let chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxSize) return chunks.push(chunk);
      chunks = [];
      reject(tooLarge());
    });
    request.on('end', () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    request.on('error', () => reject(new HttpError(400, 'The request ended early.')));
  });
}

export class MalformedJson extends HttpError {}

/** The body as text and as a value. Only JSON that every parser reads the same way gets through. */
export async function readJson(request: IncomingMessage, limits: Settings['messages'], outline?: Outline) {
  const { 'content-type': type = '', 'content-encoding': encoding = 'identity' } = request.headers;
  if (!/^application\/json\s*(;|$)/i.test(type) || encoding !== 'identity') {
    throw new HttpError(415, 'Send uncompressed JSON, with "Content-Type: application/json".');
  }
  const bytes = await readBytes(request, limits.maxSize);
  try {
    const text = utf8.decode(bytes);
    assertUnambiguous(text, limits.maxDepth, outline);
    return { text, value: JSON.parse(text) as Json };
  } catch (error) {
    throw new MalformedJson(400, `The body is not acceptable JSON: ${messageOf(error)}`);
  }
}

/** V8 maps fresh memory for each copy of a string that is longer than about this. */
export const LONG_TEXT = 128 * 1024;

/** Sends `pieces` end to end, as the whole body. */
export function sendText(
  response: ServerResponse,
  status: number,
  headers: OutgoingHttpHeaders,
  pieces: string[],
) {
  const length = pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
  headers['content-length'] = length;
  response.writeHead(status, headers);
  if (length < LONG_TEXT) return void response.end(pieces.join(''));
  // Node would join the first piece to the headers.
  response.cork();
  response.flushHeaders();
  for (const piece of pieces) response.write(piece);
  response.end();
}

export function sendJson(
  response: ServerResponse,
  status: number,
  text: string | string[],
  headers?: Record<string, string>,
): void {
  sendText(
    response,
    status,
    { 'content-type': 'application/json', ...headers },
    typeof text === 'string' ? [text] : text,
  );
}
