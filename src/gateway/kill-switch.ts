import { resume, type Stop, type Subject, scopesOf, setStop } from '../core/stops.js';
import { urgent } from '../store/batcher.js';
import { StoreError } from '../store/store.js';
import { awaitNodes } from './cluster/nodes.js';
import type { Gateway } from './gateway.js';
import { NODE_ID } from './ids.js';

export interface StopReport {
  stop: Stop;
  /** Calls in flight that it ended. */
  cut: number;
  /** Why it is not on disk yet. It holds all the same: no call commits until it has. */
  unsaved?: string;
  /** The nodes that have not confirmed it. Until there are none, it is only requested. */
  unconfirmed: string[];
}

/** For what reaches an agent outside any call, and so meets no admission: lists and notifications. */
export async function isStopped({ store }: Gateway, subject: Subject): Promise<boolean> {
  const ancestors = subject.run ? (await store.get('run', subject.run))?.ancestors : undefined;
  const stops = await Promise.all(
    scopesOf({ ...subject, ancestors }).map((scope) => store.get('stop', scope)),
  );
  return stops.some(Boolean);
}

/** When this resolves with every node confirming, no call in the scope is dispatched and no result in it reaches an agent. */
export async function stopScope(
  gateway: Gateway,
  scope: string,
  by: string,
  reason: string,
): Promise<StopReport> {
  const saving = gateway.store.insist(urgent((state) => setStop(state, scope, by, reason)));
  // This goes by a connection that takes no lock, so no node waits for the commit to act on it.
  gateway.store.peers?.tell({ type: 'stopping', scope });
  const cut = gateway.beginStop(scope);
  try {
    const stop = await saving;
    const { nodes, unconfirmed } = await awaitNodes(gateway);
    const cuts = nodes.map(({ id, lastCut }) =>
      id !== NODE_ID && lastCut?.scope === scope ? lastCut.count : 0,
    );
    return { stop, cut: cuts.reduce((sum, count) => sum + count, cut), unconfirmed };
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    const stop = { id: scope, by, reason, at: gateway.store.now(), refused: [] };
    return {
      stop,
      cut,
      unsaved: error.message,
      unconfirmed: gateway.store.peers ? ['every other node'] : [],
    };
  }
}

/** As urgent as a stop, so that it cannot lift one that was asked for after it. */
export const resumeScope = (gateway: Gateway, scope: string, by: string, reason: string) =>
  gateway.store.transact(urgent((state) => resume(state, gateway.policy, scope, by, reason)));
