// How alerts and the journal's batches leave the gateway.
import { request } from 'undici';
import { SECOND } from '../core/units.js';

export const POST_TIMEOUT_MS = 5 * SECOND;
const MAX_ANSWER = 64 * 1024;

/** The headers that Standard Webhooks lays down. */
export async function signature(secret: string, id: string, body: string): Promise<Record<string, string>> {
  const { Webhook } = await import('standardwebhooks');
  const signer = secret.startsWith('whsec_')
    ? new Webhook(secret)
    : new Webhook(Buffer.from(secret), { format: 'raw' });
  const now = new Date();
  return {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / SECOND)),
    'webhook-signature': signer.sign(id, now, body),
  };
}

/** Gives the start of the answer. An error never holds the URL, which is often the credential. */
export async function post(url: string, headers: Record<string, string>, body: string) {
  try {
    const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
    const response = await request(url, { method: 'POST', headers, body, signal });
    const retryAfterMs = Number(response.headers['retry-after']) * SECOND || undefined;
    return { status: response.statusCode, retryAfterMs, answer: await startOf(response.body) };
  } catch (error) {
    const { name, code } = error as NodeJS.ErrnoException;
    throw new Error(name === 'TimeoutError' ? 'no answer in time' : (code ?? name));
  }
}

async function startOf(body: AsyncIterable<unknown>): Promise<string> {
  let text = '';
  try {
    for await (const chunk of body) if ((text += String(chunk)).length > MAX_ANSWER) break;
  } catch {
    // The status has said whether it arrived, and sending it again would repeat it.
  }
  return text;
}
