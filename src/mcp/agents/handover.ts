// A server's question waits on the node that carries its call. An answer that the load balancer sends
// elsewhere is handed over through the store, so nodes need no route to each other.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentOf, type Key } from '../../core/keys.js';
import { holdsLease } from '../../core/nodes.js';
import { HOUR } from '../../core/units.js';
import { FENCED } from '../../gateway/cluster/fence.js';
import { inTransit } from '../../gateway/cluster/in-transit.js';
import type { Gateway } from '../../gateway/gateway.js';
import { HttpError } from '../../gateway/http.js';
import { NODE_ID, newId } from '../../gateway/ids.js';
import { StoreError } from '../../store/store.js';
import type { Origin } from './incoming.js';
import { Recording, type Reply } from './recording.js';

interface Parcel {
  id: string;
  /** The node that has the agent's connection. */
  from: string;
  origin: Omit<Origin, 'caller'>;
  key: Key;
  tenant?: string;
  text: string;
  isTaken?: true;
  reply?: Reply;
  dueAt: number;
}

declare module '../../core/state.js' {
  interface Records {
    parcel: Parcel;
  }
}
declare module '../../store/store.js' {
  interface Messages {
    parcel: { id: string; to: string };
    parcel_withdrawn: { id: string };
  }
}

const MAX_POLL_MS = 200;
/** For one agent at a time. Parcels share their commits with calls and with the node's lease. */
const MAX_MEGABYTES = 4;

const tooMuch = () =>
  new HttpError(
    413,
    `This answer is for another node, and nodes pass on at most ${MAX_MEGABYTES} MB for an agent at a time. ` +
      'An operator can have the load balancer keep each key on one node.',
  );

export const newQuestionId = () => `${randomUUID()}.${NODE_ID}`;

export class Handover {
  readonly #serving = new Map<string, Recording>();
  readonly #returning = new Set<Promise<unknown>>();
  readonly #bytesByAgent = new Map<string, number>();

  constructor(
    private readonly gateway: Gateway,
    private readonly serve: (origin: Origin, text: string, response: ServerResponse) => Promise<void>,
  ) {
    gateway.store.events.on('message', (message) => {
      if (message.type === 'parcel' && message.to === NODE_ID) void gateway.jobs.run(this.#take(message.id));
      const recording = message.type === 'parcel_withdrawn' && this.#serving.get(message.id);
      if (recording) Object.assign(recording, { destroyed: true }).emit('close');
    });
    inTransit.delivered = async () => {
      // A settlement that is committed may not have been acknowledged yet. This resolves after it.
      if (this.#serving.size > 0) await gateway.decide(() => {});
      return Promise.all(this.#returning);
    };
  }

  /** The other node that asked this question, if one did. */
  askerOf(question: unknown): string | undefined {
    const node = typeof question === 'string' && /\.(node_[\da-f]{8})$/.exec(question)?.[1];
    return node && node !== NODE_ID && this.gateway.store.peers ? node : undefined;
  }

  /** Gives false, having written nothing, if that node is gone. */
  async send(to: string, { caller, ...origin }: Origin, text: string, response: ServerResponse) {
    const { key, tenant } = caller;
    const { authorization: _, 'x-api-key': __, cookie: ___, ...headers } = origin.headers;
    const parcel = { id: newId('parcel'), from: NODE_ID, origin: { ...origin, headers }, key, tenant, text };
    const bytes = Buffer.byteLength(text);
    try {
      if (this.#count(key.holder, bytes) > MAX_MEGABYTES * 2 ** 20) throw tooMuch();
      return (await this.#isLive(to)) && (await this.#exchange(to, parcel, response));
    } finally {
      this.#count(key.holder, -bytes);
    }
  }

  #count(agent: string, bytes: number): number {
    const total = (this.#bytesByAgent.get(agent) ?? 0) + bytes;
    this.#bytesByAgent.set(agent, total);
    return total;
  }

  async #isLive(node: string): Promise<boolean> {
    const { store } = this.gateway;
    return holdsLease(await store.get('node', node), store.now());
  }

  async #exchange(to: string, parcel: Omit<Parcel, 'dueAt'>, response: ServerResponse): Promise<boolean> {
    const { store, jobs, lease } = this.gateway;
    const { id } = parcel;
    const startedAt = performance.now();
    try {
      await store.transact((state) => state.put('parcel', id, { ...parcel, dueAt: state.now + HOUR }));
      for (let pauseMs = 5; !response.destroyed; pauseMs = Math.min(pauseMs * 2, MAX_POLL_MS)) {
        const [latest, isLive] = await Promise.all([store.get('parcel', id), this.#isLive(to)]);
        // A stop does not wait for a node whose lease has ended.
        if (performance.now() - startedAt > lease.steadyMs) throw new StoreError(FENCED);
        if (latest?.reply) {
          response.writeHead(latest.reply.status, latest.reply.headers).end(latest.reply.body);
          return true;
        }
        if (!latest || !isLive) return false;
        if (!latest.isTaken) store.peers?.tell({ type: 'parcel', id, to });
        await sleep(pauseMs);
      }
      return true;
    } finally {
      if (!response.writableEnded) store.peers?.tell({ type: 'parcel_withdrawn', id });
      void jobs.run(store.insist((state) => state.remove('parcel', id)));
    }
  }

  async #take(id: string): Promise<void> {
    const { gateway } = this;
    const taken = await gateway.decide((state, policy) => {
      const parcel = state.get('parcel', id);
      if (!parcel || parcel.isTaken) return undefined;
      const agent = agentOf(policy, parcel.key);
      if (!agent) {
        state.remove('parcel', id);
        return undefined;
      }
      state.put('parcel', id, { ...parcel, text: '', isTaken: true });
      return { ...parcel, agent };
    });
    if (!taken) return;
    const { from, origin, key, agent, tenant, text } = taken;
    const recording = new Recording();
    const closed = new Promise((resolve) => recording.once('close', resolve));
    this.#serving.set(id, recording);
    const served = this.serve(
      { ...origin, caller: { key, agent, tenant } },
      text,
      recording as unknown as ServerResponse,
    );
    // The response ends before `served` does when the server asks another question.
    await gateway.jobs.run(Promise.race([closed, served.then(() => closed)]));
    this.#serving.delete(id);
    const returning = gateway.jobs.run(this.#sendBack(from, id, recording.reply));
    this.#returning.add(returning);
    await returning;
    this.#returning.delete(returning);
  }

  /** Resolves once that node has delivered the reply, or no longer may. */
  async #sendBack(to: string, id: string, reply: Reply): Promise<void> {
    const { store } = this.gateway;
    await store.insist((state) => {
      const waiting = state.get('parcel', id);
      if (waiting) state.put('parcel', id, { ...waiting, reply });
    });
    do await sleep(MAX_POLL_MS);
    while ((await store.get('parcel', id)) && (await this.#isLive(to)));
  }
}
