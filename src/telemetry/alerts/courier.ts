// Sends what destinations are owed. Every node runs this, and a claim decides which of them sends each message.
import type { State } from '../../core/state.js';
import { DAY, MINUTE, SECOND } from '../../core/units.js';
import type { Gateway } from '../../gateway/gateway.js';
import { log } from '../../gateway/log.js';
import { POST_TIMEOUT_MS } from '../post.js';
import { deliveryId } from './raise.js';
import { type Alert, type Delivery, viewOf } from './records.js';
import { type Failure, send } from './send.js';

const EVERY_MS = 500;
const CLAIM_MS = 2 * POST_TIMEOUT_MS;
const MAX_BACKOFF_MS = 5 * MINUTE;
const GIVE_UP_AFTER_MS = 3 * DAY;
const GONE: Failure = { cause: 'it is no longer in the config' };

export const backoffMs = (tries: number, { retryAfterMs = 0 }: Failure) =>
  Math.min(MAX_BACKOFF_MS, Math.max(retryAfterMs, SECOND * 2 ** (tries - 1)));

function claim(state: State, id: string): Alert | undefined {
  const delivery = state.get('delivery', id);
  if (!delivery || state.now < delivery.tryAt) return undefined;
  // An all-clear that overtook its alert would leave a page open.
  const raised = deliveryId(delivery.alert, 'raised', delivery.destination);
  if (id !== raised && state.get('delivery', raised)) return undefined;
  const alert = state.get('alert', delivery.alert);
  if (alert)
    state.put('delivery', id, { ...delivery, tries: delivery.tries + 1, tryAt: state.now + CLAIM_MS });
  else state.remove('delivery', id);
  return alert;
}

function conclude(state: State, id: string, failure?: Failure): void {
  const delivery = state.get('delivery', id);
  if (!delivery) return;
  const goesOn = failure && !failure.isFinal && state.now < delivery.at + GIVE_UP_AFTER_MS;
  if (goesOn)
    state.put('delivery', id, { ...delivery, tryAt: state.now + backoffMs(delivery.tries, failure) });
  else state.remove('delivery', id);
  const alert = state.get('alert', delivery.alert);
  if (!alert || delivery.event !== 'raised') return;
  const status = failure ? `${goesOn ? 'retrying' : 'failed'}: ${failure.cause}` : 'sent';
  state.put('alert', alert.id, {
    ...alert,
    deliveries: { ...alert.deliveries, [delivery.destination]: status },
  });
}

export function startCourier(gateway: Gateway, consoleUrl: () => string): void {
  /** Each destination has its own line, so that a slow one holds up no other. */
  const busy = new Set<string>();

  async function deliver(deliveries: Delivery[]): Promise<void> {
    for (const { id, destination, event, tries } of deliveries) {
      if (gateway.isDraining) return;
      const alert = await gateway.decide((state) => claim(state, id));
      if (!alert) continue;
      const to = gateway.config.settings.alerts.to[destination];
      const failure = to ? await send(to, viewOf(alert, consoleUrl()), event) : GONE;
      await gateway.store.insist((state) => conclude(state, id, failure));
      if (!failure) continue;
      if (tries === 0) log(`Cannot send ${alert.id} to ${destination}: ${failure.cause}.`);
      return;
    }
  }

  gateway.jobs.every(EVERY_MS, async () => {
    const owed = (await gateway.store.list('delivery', { permanent: true })).reverse();
    const due = owed.filter(
      ({ tryAt, destination }) => gateway.store.now() >= tryAt && !busy.has(destination),
    );
    for (const [destination, line] of Map.groupBy(due, ({ destination }) => destination)) {
      busy.add(destination);
      void gateway.jobs.run(deliver(line).finally(() => busy.delete(destination)));
    }
  });
}
