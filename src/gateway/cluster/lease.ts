import { refusal } from '../../core/refusal.js';
import { SECOND } from '../../core/units.js';

export const CUT_OFF = refusal(
  'unavailable',
  'This gateway node has lost touch with its store, so it sends and finishes no calls. Try again shortly.',
  { rule: 'store', retryAfterMs: SECOND },
);

/** A node's right to dispatch, timed on its monotonic clock. A gateway with a store of its own always has it. */
export class NodeLease {
  #until = Infinity;
  #since = -Infinity;
  #leads = true;

  get isHeld(): boolean {
    return performance.now() < this.#until;
  }

  /** Whether this node runs the jobs that must run once across the cluster. */
  get leads(): boolean {
    return this.#leads && this.isHeld;
  }

  /** How long it has been held without a break. */
  get steadyMs(): number {
    return this.isHeld ? performance.now() - this.#since : 0;
  }

  /** `until` counts from the moment at which the renewal was decided, so the lease ends here no later than in the store. */
  renew(until: number, leads: boolean): void {
    if (!this.isHeld || this.#until === Infinity) this.#since = performance.now();
    this.#until = until;
    this.#leads = leads;
  }
}
