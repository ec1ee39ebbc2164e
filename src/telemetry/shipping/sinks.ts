import { resolveFrom } from '../../config/locate.js';
import type { ShippingSettings } from '../../config/shipping.js';
import { digest } from '../../core/hash.js';
import { post, signature } from '../post.js';
import { jsonLines, type Line } from './batches.js';
import { appendTo } from './file.js';
import { logsRequest, logsUrl, rejectedIn } from './otlp.js';

async function deliver(...message: Parameters<typeof post>): Promise<string> {
  const { status, answer } = await post(...message);
  if (status >= 300) throw new Error(`HTTP ${status}`);
  return answer;
}

/** Resolves once the destination has the lines, with the number of them that it has refused for good. */
export async function send(to: ShippingSettings, configPath: string, lines: Line[]): Promise<number> {
  const { file, webhook = '', otlp, secret, headers } = to;
  if (otlp)
    return rejectedIn(
      await deliver(logsUrl(otlp), { ...headers, 'content-type': 'application/json' }, logsRequest(lines)),
    );
  const body = jsonLines(lines);
  if (file) await appendTo(resolveFrom(configPath, file), body);
  else {
    const signed = secret ? await signature(secret, `batch_${digest(body)}`, body) : {};
    await deliver(webhook, { ...headers, ...signed, 'content-type': 'application/x-ndjson' }, body);
  }
  return 0;
}
