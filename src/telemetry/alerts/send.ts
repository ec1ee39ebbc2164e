import type { Destination } from '../../config/alerts.js';
import { messageOf } from '../../gateway/log.js';
import { post, signature } from '../post.js';
import { messageFor } from './messages.js';
import type { AlertEvent, AlertView } from './records.js';

/** The message itself is at fault. Any other status may pass, or be mended in the config. */
const HOPELESS = new Set([400, 413, 422]);

export interface Failure {
  /** Never holds the URL, which is often the credential. */
  cause: string;
  isFinal?: boolean;
  retryAfterMs?: number;
}

/** One try. It gives nothing if the destination took the message. */
export async function send(
  to: Destination,
  alert: AlertView,
  event: AlertEvent,
): Promise<Failure | undefined> {
  const [url, message] = messageFor(to, alert, event);
  const body = JSON.stringify(message);
  const signed = to.secret ? await signature(to.secret, `${alert.id}_${event}`, body) : {};
  try {
    const { status, retryAfterMs } = await post(url, { 'content-type': 'application/json', ...signed }, body);
    return status < 300
      ? undefined
      : { cause: `HTTP ${status}`, isFinal: HOPELESS.has(status), retryAfterMs };
  } catch (error) {
    return { cause: messageOf(error) };
  }
}
