import { EventEmitter } from 'node:events';
import type { Config } from '../config/load.js';
import { type Admission, admit, type Wait } from '../core/admit.js';
import type { Answer, Call, Outcome, Ticket } from '../core/call.js';
import { isRerouted } from '../core/ceiling.js';
import type { Policy } from '../core/policy.js';
import { carry } from '../core/receipts.js';
import { type Refusal, refusal } from '../core/refusal.js';
import { letsWritesFinish } from '../core/runs.js';
import { admitRetry, settleLate } from '../core/settle.js';
import type { State } from '../core/state.js';
import { stoppedRefusal } from '../core/stops.js';
import { SECOND } from '../core/units.js';
import type { Journaled } from '../store/journal-row.js';
import { CALL_TYPES, type Store, StoreError } from '../store/store.js';
import { CUT_OFF, NodeLease } from './cluster/lease.js';
import { type DeliveryHooks, deliver } from './delivery.js';
import type { Dispatcher } from './dispatcher.js';
import { endingOf } from './endings.js';
import { Flight } from './flight.js';
import { HealthWindows } from './health.js';
import { Jobs } from './jobs.js';
import { LastGoodResults } from './last-good.js';
import { log, logBug } from './log.js';
import { PendingStops } from './pending-stops.js';
import { Receipts } from './receipts.js';
import { RetryBudget } from './retries.js';
import { commitSettlement, settleAsUnsent } from './settlement.js';
import { UnderWay } from './under-way.js';
import { within } from './within.js';
import { WrapUps } from './wrap-ups.js';

export interface GatewayEvents {
  /** Admitted, and about to be sent. */
  dispatching: [flight: Flight];
  answered: [flight: Flight, answer: Answer];
  /** The work in this scope has been ended. Front ends close its open streams. */
  cut: [scope: string];
  /** An entry that any node has committed, unless it is one of those made by every call. */
  news: [entry: Journaled];
  /** `config` has been replaced. */
  reloaded: [];
}

/** Does what a waiting call waits for. The call is admitted again when this resolves. */
export type Waiter = (flight: Flight, wait: Wait) => Promise<void>;

const MAX_FLIGHTS = 20_000;
const POLL_MS = 50;
const DRAIN_MS = 10 * SECOND;

const soon = { retryAfterMs: SECOND };
const OVERLOADED = refusal(
  'overloaded',
  `The gateway already has ${MAX_FLIGHTS} calls in flight. Try again shortly.`,
  soon,
);
const SHUTTING_DOWN = refusal('unavailable', 'The gateway is shutting down. Try again shortly.', soon);

/** The life of a call: admit, commit, dispatch, settle. */
export class Gateway {
  readonly events = new EventEmitter<GatewayEvents>().setMaxListeners(0);
  readonly flights = new UnderWay<Flight>();
  readonly lease = new NodeLease();
  readonly jobs = new Jobs(() => this.lease.leads);
  /** By `Wait.on`. A wait with no waiter polls. */
  readonly waiters = new Map<string, Waiter>();
  isDraining = false;
  readonly #wrapUps: WrapUps;
  readonly #pendingStops = new PendingStops();
  readonly #health = new HealthWindows();
  readonly #lastGood = new LastGoodResults();
  readonly #receipts = new Receipts(this);
  readonly #onLateAdmission = (admission: Admission) => settleAsUnsent(this, admission);
  readonly #delivery: DeliveryHooks = {
    retries: new RetryBudget(),
    admitRetry: (ticket, failure) =>
      this.decide((state) => admitRetry(state, ticket, failure)).catch(() => false),
    onLateResult: (ticket, result) =>
      void this.jobs.run(this.store.insist((state) => settleLate(state, this.policy, ticket, result))),
  };

  constructor(
    public config: Config,
    readonly store: Store,
  ) {
    this.#wrapUps = new WrapUps(store);
    store.events.on('entry', (entry) => this.#react(entry));
    store.events.on('relayed', (entry) => this.#react(entry));
    store.events.on('health', (problem) =>
      log(
        problem
          ? `The store is failing, so every call is refused: ${problem.message}`
          : 'The store works again.',
      ),
    );
  }

  get policy(): Policy {
    return this.config.policy;
  }

  /** Commits one of the core's decisions, under the policy in force when it runs. */
  decide<T>(decision: (state: State, policy: Policy) => T, onLateCommit?: (value: T) => void): Promise<T> {
    return this.store.transact((state) => decision(state, this.policy), onLateCommit);
  }

  /** `policy` is for a drill, whose agents are in no config. */
  propose(call: Call, dispatcher: Dispatcher, policy?: Policy): Flight {
    return new Flight(call, dispatcher, (flight) => this.#fly(flight, policy));
  }

  /** Ends this node's work in a scope, and says how many calls that was. */
  cut(scope: string, refusal: Refusal): number {
    const isSpared = ({ call }: Flight) => letsWritesFinish(refusal) && call.contract.effect !== 'read';
    const inScope = this.flights.all.filter(
      (flight) => flight.ticket && !flight.outcome && flight.isIn(scope) && !isSpared(flight),
    );
    for (const flight of inScope) flight.cut(refusal);
    // A call that is still waiting for admission looks again, and meets the refusal there.
    for (const flight of this.flights.all) flight.wake();
    if (refusal.code !== 'paused') this.events.emit('cut', scope);
    return inScope.length;
  }

  /** Makes a stop hold on this node while it is still being committed, and says how many calls it cut. */
  beginStop(scope: string): number {
    this.#pendingStops.add(scope, this.config.settings.cluster.lease);
    return this.cut(scope, stoppedRefusal(scope));
  }

  /** Keeps an admitted call from leaving, for the causes that its admission could not see. */
  cutIfBarred(flight: Flight): void {
    const stopping = this.#pendingStops.covering(flight);
    if (stopping) flight.cut(stoppedRefusal(stopping));
    if (!this.lease.isHeld) flight.cut(CUT_OFF);
  }

  /** Takes no more calls, gives those in flight a while to finish, and cuts the rest. */
  async drain(): Promise<void> {
    this.isDraining = true;
    const answers = () => this.flights.all.map((flight) => flight.answer);
    await within(DRAIN_MS, Promise.all(answers()));
    for (const flight of this.flights.all) flight.cut(SHUTTING_DOWN);
    await Promise.all(answers());
    this.#receipts.flush();
  }

  async #fly(flight: Flight, policy?: Policy): Promise<Answer> {
    let answer: Answer;
    try {
      const admission = await this.#admit(flight, policy);
      if (admission.type === 'dispatch') {
        const { ticket } = admission;
        this.cutIfBarred(flight);
        flight.dispatchedAt = performance.now();
        this.events.emit('dispatching', flight);
        answer = await this.#settle(flight, ticket, await deliver(flight, ticket, this.#delivery));
      } else answer = admission;
    } catch (error) {
      flight.abandoned = true;
      answer = { type: 'refusal', refusal: failure(flight, error) };
    }
    if (
      answer.type === 'refusal' &&
      answer.refusal.run &&
      !isRerouted(this.policy, flight.call, answer.refusal)
    )
      answer = {
        ...answer,
        refusal: await this.#wrapUps.append(this.policy, answer.refusal, answer.refusal.run),
      };
    if (flight.receipt) this.#receipts.file(flight, flight.receipt, answer);
    this.flights.delete(flight.serial);
    this.events.emit('answered', flight, answer);
    return answer;
  }

  async #admit(flight: Flight, policy?: Policy): Promise<Exclude<Admission, Wait>> {
    if (this.isDraining) return { type: 'refusal', refusal: SHUTTING_DOWN };
    if (!this.lease.isHeld) return { type: 'refusal', refusal: CUT_OFF };
    if (this.flights.size >= MAX_FLIGHTS) return { type: 'refusal', refusal: OVERLOADED };
    this.flights.add(flight.serial, flight);
    // They share this commit, and come first, in case this call repeats a write on purpose.
    this.#receipts.flush();
    for (let waitedMs: number | undefined; ; waitedMs = performance.now() - flight.startedAt) {
      const admission = await this.store.transact((state) => {
        const decided = admit(state, policy ?? this.policy, flight.call, {
          lastGood: this.#lastGood.find,
          waitedMs,
        });
        // Known from here on, so that a stop in the same commit cuts the call before it leaves.
        flight.ticket = decided.type === 'dispatch' ? decided.ticket : undefined;
        flight.receipt =
          'held' in decided && decided.held ? carry(state, decided.held, flight.call.id) : undefined;
        return decided;
      }, this.#onLateAdmission);
      // An answer from a record is a result too, and a stop may have succeeded without this node.
      if (admission.type === 'result' && !this.lease.isHeld) return { type: 'refusal', refusal: CUT_OFF };
      if (admission.type !== 'wait') return admission;
      await (this.waiters.get(admission.on)?.(flight, admission) ?? flight.pause(POLL_MS));
      if (flight.interruption?.type === 'cut')
        return { type: 'refusal', refusal: flight.interruption.refusal };
      if (flight.abandoned) return { type: 'refusal', refusal: admission.refusal };
    }
  }

  async #settle(flight: Flight, ticket: Ticket, outcome: Outcome): Promise<Answer> {
    flight.outcome = outcome;
    flight.endedAt = performance.now();
    const sample = this.#health.sample(ticket, outcome, flight.endedAt - (flight.dispatchedAt as number));
    const answer = await commitSettlement(this, flight, ticket, outcome, sample);
    // Only now is it known that no stop keeps this result from its agent.
    const isGood = answer.type === 'result' && answer.result.status === 'ok' && sample.health === 'ok';
    if (isGood && ticket.call.contract.effect === 'read' && !ticket.call.isModel)
      this.#lastGood.keep(ticket, answer.result);
    return answer;
  }

  #react(entry: Journaled): void {
    if (CALL_TYPES.includes(entry.type)) return;
    if (entry.type === 'breaker_opened' || entry.type === 'breaker_closed')
      this.#health.reset(entry.target ?? '');
    this.#pendingStops.hear(entry);
    if (entry.type === 'erasure_started') this.#lastGood.clear();
    const ending = entry.scope && endingOf(entry, entry.scope);
    if (entry.scope && ending) this.cut(entry.scope, ending);
    this.events.emit('news', entry);
  }
}

/** Doubt refuses. */
function failure({ outcome }: Flight, error: unknown): Refusal {
  if (!(error instanceof StoreError)) logBug(error);
  const cause =
    error instanceof StoreError ? `cannot record calls (${error.message})` : 'hit an internal error';
  const fate = outcome
    ? 'This call was sent, but its result cannot be given yet. Do not repeat it another way.'
    : 'This call was not sent.';
  return refusal('unavailable', `The gateway ${cause}. ${fate} Try again later, or tell an operator.`, {
    rule: 'store',
    retryable: true,
  });
}
