// One request to a gateway. `firebreak hook` loads this, so it imports no package.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../gateway/log.js';

interface Listener {
  url: string;
  token?: string;
  /** Its own certificate file, trusted whatever name it has. */
  cert?: string;
  /** How long it may say nothing. */
  silenceMs: number;
}

/** The agents' listener that `FIREBREAK_URL` names. People often give its MCP address. */
export const urlFromEnvironment = () =>
  process.env.FIREBREAK_URL?.trim().replace(/(\/mcp)?\/*$/, '') || undefined;

/** An error that the gateway gave has its `status`. */
export async function exchange(
  { url, token, cert, silenceMs }: Listener,
  { method, path, body }: { method: string; path: string; body?: string },
  signal?: AbortSignal,
): Promise<unknown> {
  const pinned = cert && {
    ca: readFileSync(cert),
    allowPartialTrustChain: true,
    checkServerIdentity: () => undefined,
  };
  const headers = { authorization: `Bearer ${token ?? ''}`, 'content-type': 'application/json' };
  // Importing `node:http` would also load its WebSocket client, which takes longer than all the rest.
  const { request } = url.startsWith('https:')
    ? process.getBuiltinModule('node:https')
    : process.getBuiltinModule('node:http');
  let response: IncomingMessage;
  let answer: { error?: { message: string } };
  try {
    const sent = request(url.replace(/\/+$/, '') + path, {
      method,
      headers,
      timeout: silenceMs,
      signal,
      ...pinned,
    });
    sent.on('timeout', () => sent.destroy(new Error('it does not answer'))).end(body);
    [response] = (await once(sent, 'response')) as [IncomingMessage];
    answer = JSON.parse(await text(response)) as typeof answer;
  } catch (error) {
    throw new Error(`Cannot reach the gateway at ${url}: ${messageOf(error)}`);
  }
  if (response.statusCode === 200) return answer;
  throw Object.assign(
    new Error(answer.error?.message ?? `The gateway answered HTTP ${response.statusCode}.`),
    answer.error,
    { status: response.statusCode },
  );
}
