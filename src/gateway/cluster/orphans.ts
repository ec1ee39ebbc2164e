import { settleHold } from '../../core/budget.js';
import { markUnknown } from '../../core/effects.js';
import { isLost, nodesOf, ROSTER, removeNode } from '../../core/nodes.js';
import { markUndelivered } from '../../core/receipts.js';
import type { Gateway } from '../gateway.js';
import { NODE_ID, nodeOf } from '../ids.js';
import { Silence } from './silence.js';

const ORPHAN_SWEEP_EVERY_LEASES = 10;

type Sent = { id: string; sender?: string };

const senderOf = ({ id, sender }: Sent) => sender ?? nodeOf(id);

/**
 * The calls of a node that is gone may have arrived: their writes become unknown and their holds are charged.
 * The results that it was delivering may not have, and are kept for a retry.
 */
export async function settleOrphanedCalls(gateway: Gateway) {
  const effects = await gateway.store.list('effect', { permanent: true, where: { outcome: 'in_flight' } });
  const holds = await gateway.store.list('hold');
  const results = await gateway.store.list('held', { where: { state: 'delivering' } });
  const { nodes = [] } = (await gateway.store.get('roster', ROSTER)) ?? {};
  const isSuspect = (call: Sent) => senderOf(call) !== NODE_ID && !nodes.includes(senderOf(call));
  return gateway.decide((state) => {
    const isOrphan = (call: Sent) => !state.get('node', senderOf(call));
    const unknown = effects
      .filter(isSuspect)
      .flatMap(({ id }) => state.get('effect', id) ?? [])
      .filter((effect) => effect.outcome === 'in_flight' && isOrphan(effect));
    const charged = holds.filter((hold) => isSuspect(hold) && isOrphan(hold));
    for (const effect of unknown) markUnknown(state, effect);
    for (const { id } of charged) settleHold(state, id);
    for (const { id, carrier = '' } of results)
      if (isSuspect({ id: carrier }) && isOrphan({ id: carrier }))
        markUndelivered(state, { held: id, carrier });
    return { unknownEffects: unknown.length, chargedHolds: charged.length };
  });
}

/** The leader gives up on nodes that stay silent, and settles what they left. */
export function watchForLostNodes(gateway: Gateway, leaseMs: number): void {
  const silence = new Silence();
  let sweepAt = 0;
  gateway.jobs.onLeader(leaseMs / 3, async () => {
    // After an outage every node looks silent, until it has had the time to come back.
    if (gateway.lease.steadyMs < leaseMs) return;
    const askedAt = performance.now();
    const { nodes, lost } = await gateway.decide((state) => {
      const nodes = nodesOf(state);
      const lost = nodes.filter((node) => isLost(node, state.now) && silence.outlastsLease(node, askedAt));
      for (const { id } of lost) removeNode(state, id, 'node_lost');
      return { nodes, lost };
    });
    silence.note(nodes, performance.now());
    // Sweeping now and then covers a leader that died between removing a node and settling its calls.
    if (lost.length > 0) sweepAt = 0;
    if (performance.now() < sweepAt) return;
    await settleOrphanedCalls(gateway);
    sweepAt = performance.now() + ORPHAN_SWEEP_EVERY_LEASES * leaseMs;
  });
}
