import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Refusal } from '../core/refusal.js';
import { SECOND } from '../core/units.js';
import { sendJson, sendText } from '../gateway/http.js';
import type { Failure } from './apis/api.js';
import { anthropicError, openaiError } from './apis/errors.js';

/** Clients decide by these whether to retry. */
const RELAYED =
  /^(content-type|(anthropic|openai|x-ratelimit)-.+|retry-after(-ms)?|x-should-retry|(x-)?request-id)$/;

function relayed(upstream: IncomingHttpHeaders): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  for (const name in upstream) if (RELAYED.test(name)) headers[name] = upstream[name];
  return headers;
}

/** No client retries a 400, while some retry a 402 or 403, and some a 429 whatever its headers say. */
export function failureOf({ code, message, retryable, retryAfterMs }: Refusal): Failure {
  const status = retryAfterMs !== undefined ? 429 : retryable ? 503 : 400;
  return { status, code, message: `Firebreak refused this call (${code}). ${message}` };
}

/** The agent's end of a model call. */
export class Outlet {
  isAnthropic = false;

  constructor(readonly response: ServerResponse) {}

  send(status: number, upstream: IncomingHttpHeaders, body: string): void {
    sendText(this.response, status, relayed(upstream), [body]);
  }

  startStream(upstream: IncomingHttpHeaders): void {
    const { socket } = this.response;
    // The headers leave now, in one packet with any frames that came with them.
    socket?.cork();
    const headers = { ...relayed(upstream), 'cache-control': 'no-cache', 'x-accel-buffering': 'no' };
    this.response.writeHead(200, headers).flushHeaders();
    process.nextTick(() => socket?.uncork());
  }

  fail(failure: Failure, headers?: Record<string, string>): void {
    const body = JSON.stringify((this.isAnthropic ? anthropicError : openaiError)(failure));
    sendJson(this.response, failure.status, body, headers);
  }

  refuse(refusal: Refusal): void {
    const { code, retryable, retryAfterMs } = refusal;
    const headers: Record<string, string> = {
      'firebreak-refusal': code,
      'x-should-retry': String(retryable),
    };
    if (retryAfterMs !== undefined) headers['retry-after'] = String(Math.ceil(retryAfterMs / SECOND));
    this.fail(failureOf(refusal), headers);
  }
}
