import { createHmac } from 'node:crypto';
import { hostname } from 'node:os';
import { ConfigError } from '../../config/file.js';
import type { Entry } from '../../core/entry.js';
import { holdsLease, type NodeRecord, nodesOf, ROSTER, removeNode, renewNode } from '../../core/nodes.js';
import { urgent } from '../../store/batcher.js';
import type { Peers } from '../../store/store.js';
import type { Gateway } from '../gateway.js';
import { secretFromEnvironment } from '../home.js';
import { NODE_ID } from '../ids.js';
import { log } from '../log.js';
import { version } from '../version.js';
import { fence } from './fence.js';
import { inTransit } from './in-transit.js';
import { CUT_OFF } from './lease.js';
import { nameOf } from './nodes.js';
import { watchForLostNodes } from './orphans.js';
import { noteThisNode, removeDeadPredecessor } from './predecessor.js';

const RENEWALS_PER_LEASE = 6;

/** This node's part in a cluster: it keeps its lease, and confirms what the others end. */
export class Member {
  #adminUrl: string | undefined;
  readonly #leaseMs: number;
  readonly #secretMark: string;
  readonly #startedAt: number;
  #answered = 0;
  #lastCut: NodeRecord['lastCut'];
  #lapse: NodeJS.Timeout | undefined;
  #hasLeft = false;
  #isCutOff = false;

  constructor(
    private readonly gateway: Gateway,
    private readonly peers: Peers,
    secret: string,
  ) {
    this.#leaseMs = gateway.config.settings.cluster.lease;
    this.#secretMark = createHmac('sha256', secret).update('node').digest('hex').slice(0, 6);
    this.#startedAt = gateway.store.now();
  }

  async join(): Promise<void> {
    const { gateway } = this;
    const { jobs, store } = gateway;
    await removeDeadPredecessor(gateway);
    noteThisNode(gateway);
    await this.#renew(true);
    fence.check = () => this.#checkLease();
    const hear = ({ type }: Entry) => {
      if (type === 'stop' || type === 'key_revoked') void jobs.run(this.#answerRollCall());
    };
    gateway.events.on('news', hear);
    store.events.on('message', (message) => {
      if (message.type !== 'stopping') return;
      this.#lastCut = { scope: message.scope, count: gateway.beginStop(message.scope) };
    });
    jobs.every(this.#leaseMs / RENEWALS_PER_LEASE, () => this.#renew());
    // A notification can be lost with its connection.
    jobs.every(this.#leaseMs / RENEWALS_PER_LEASE, () => this.#answerRollCall());
    watchForLostNodes(gateway, this.#leaseMs);
  }

  /** Call before taking calls, so that operators can find a node that hangs on its first. */
  advertise(adminUrl: string): Promise<void> {
    this.#adminUrl = adminUrl;
    return this.gateway.jobs.run(this.#renew());
  }

  /** Call once no call is in flight. If the store is failing, the others find this node lost instead. */
  async leave(): Promise<void> {
    await this.gateway.jobs.run(inTransit.delivered());
    this.#hasLeft = true;
    clearTimeout(this.#lapse);
    await this.gateway.jobs.run(this.gateway.decide((state) => removeNode(state, NODE_ID, 'node_left')));
    this.gateway.lease.renew(0, false);
    fence.check = () => true;
  }

  async #answerRollCall(): Promise<void> {
    // Read first: whatever called this roll is then among the entries that catching up acts on.
    const { rollCall = 0 } = (await this.gateway.store.get('roster', ROSTER)) ?? {};
    await this.peers.catchUp();
    if (rollCall <= this.#answered) return;
    await inTransit.delivered();
    this.#answered = Math.max(this.#answered, rollCall);
    await this.#renew();
  }

  async #renew(isJoining = false): Promise<void> {
    const { gateway } = this;
    if (this.#hasLeft) return;
    let until = 0;
    const node = this.#describe();
    const { leader, rollCall } = await gateway.store.transact(
      urgent((state) => {
        // From `state.now`, as in the store, so that the wait for this commit does not use up the lease.
        until = performance.now() - (gateway.store.now() - state.now) + this.#leaseMs;
        if (!isJoining) return renewNode(state, node);
        requireSameSecrets(
          node,
          nodesOf(state).filter((other) => holdsLease(other, state.now)),
        );
        // It has no calls yet, so there is nothing for it to confirm.
        return renewNode(state, { ...node, answered: state.get('roster', ROSTER)?.rollCall ?? 0 });
      }),
    );
    if (isJoining) this.#answered = rollCall;
    // After a freeze this can run before the timer does.
    this.#checkLease();
    this.#isCutOff = false;
    gateway.lease.renew(until, leader === NODE_ID);
    clearTimeout(this.#lapse);
    this.#lapse = setTimeout(() => this.#cutOff(), Math.max(0, until - performance.now())).unref();
  }

  #checkLease(): boolean {
    if (this.gateway.lease.isHeld) return true;
    if (!this.#isCutOff) this.#cutOff();
    return false;
  }

  #cutOff(): void {
    if (!this.#isCutOff)
      log('This node could not renew its lease. It has cut its calls, and takes none until it can.');
    this.#isCutOff = true;
    this.gateway.cut('global', CUT_OFF);
  }

  #describe(): Omit<NodeRecord, 'seenAt'> {
    const { config, isDraining, flights } = this.gateway;
    return {
      id: NODE_ID,
      host: hostname(),
      adminUrl: this.#adminUrl,
      version,
      config: config.version,
      secretMark: this.#secretMark,
      startedAt: this.#startedAt,
      leaseMs: this.#leaseMs,
      isDraining,
      callsInFlight: flights.size,
      answered: this.#answered,
      lastCut: this.#lastCut,
    };
  }
}

/** A node with a secret of its own would sign what no other can verify, and its first token would replace theirs. */
function requireSameSecrets({ secretMark }: Pick<NodeRecord, 'secretMark'>, others: NodeRecord[]): void {
  const other = others.find(
    (node) => node.secretMark !== secretMark || !secretFromEnvironment('FIREBREAK_ADMIN_TOKEN'),
  );
  if (!other) return;
  throw new ConfigError(
    `Node ${nameOf(other)} is using this store. To run beside it, set FIREBREAK_SECRET and FIREBREAK_ADMIN_TOKEN to the values that it has.`,
  );
}
