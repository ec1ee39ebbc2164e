import { type JsonObject, objectOr, textOr } from '../../core/json.js';
import { withMembers } from '../../core/json-text.js';
import { agentOf, keyProblem } from '../../core/keys.js';
import { MINUTE, SECOND } from '../../core/units.js';
import type { Gateway } from '../../gateway/gateway.js';
import { HttpError } from '../../gateway/http.js';
import { isStopped } from '../../gateway/kill-switch.js';
import { memberText, notificationText } from '../jsonrpc.js';
import { LIST_CHANGES, LOG_LEVELS, META } from '../protocol.js';
import { type Announcement, ownerOf } from '../servers/server.js';
import type { Servers } from '../servers/servers.js';
import type { Origin } from './incoming.js';
import type { Outlet } from './outlet.js';

const IDLE_MS = 30 * MINUTE;
const MAX_PER_AGENT = 10_000;

/** An old-era session that has asked to hear something, or a new-era `subscriptions/listen`. */
export interface Hearer {
  origin: Origin;
  outlet?: Outlet;
  /** Set in the new era: the request's id as JSON text, and its filter. */
  subscription?: { id: string; filter: JsonObject };
  logLevel?: string;
  /** By URI: the server that has it, and how to end the watch. */
  watches: Map<string, { server: string; end(): void }>;
  activeAt: number;
}

export const wantsLog = (threshold: string | undefined, params: JsonObject) =>
  threshold !== undefined &&
  LOG_LEVELS.indexOf(textOr(params.level) ?? 'emergency') >= LOG_LEVELS.indexOf(threshold);

export const sessionKey = ({ caller: { key }, session, server }: Origin) =>
  `${key.holder}:${session ?? key.id}:${server}`;

/** Those who listen for what servers say outside any call. */
export class Audience {
  readonly #hearers = new Map<string, Hearer>();
  readonly #counts = new Map<string, number>();

  constructor(
    private readonly gateway: Gateway,
    servers: Servers,
  ) {
    servers.events.on('announcement', (announcement) => {
      for (const hearer of this.#hearers.values()) {
        if (hearer.outlet?.isOpen) void gateway.jobs.run(this.#tell(hearer, announcement));
      }
    });
    gateway.events.on('cut', (scope) => {
      for (const [id, { origin }] of this.#hearers) {
        if (scope === `key:${origin.caller.key.id}` || scope === `run:${origin.caller.key.run}`)
          this.forget(id);
      }
    });
    gateway.jobs.every(5 * SECOND, async () => this.#sweep());
  }

  find(id: string): Hearer | undefined {
    return this.#hearers.get(id);
  }

  /** When an agent has too many, its oldest that has no stream makes way. */
  join(id: string, origin: Origin): Hearer {
    const { holder } = origin.caller.key;
    let hearer = this.#hearers.get(id);
    if (!hearer) {
      if ((this.#counts.get(holder) ?? 0) >= MAX_PER_AGENT) this.#makeRoom(holder);
      this.#counts.set(holder, (this.#counts.get(holder) ?? 0) + 1);
      this.#hearers.set(id, (hearer = { origin, watches: new Map(), activeAt: 0 }));
    }
    return Object.assign(hearer, { origin, activeAt: performance.now() });
  }

  forget(id: string): void {
    const hearer = this.#hearers.get(id);
    if (!hearer) return;
    const { holder } = hearer.origin.caller.key;
    this.#hearers.delete(id);
    this.#counts.set(holder, (this.#counts.get(holder) ?? 1) - 1);
    hearer.outlet?.end();
    for (const watch of hearer.watches.values()) watch.end();
  }

  close(): void {
    for (const [id, { outlet, subscription }] of this.#hearers) {
      // This tells a new-era client that its stream did not break.
      if (subscription)
        outlet?.answer(
          'result',
          `{"resultType":"complete","_meta":{"${META.subscriptionId}":${subscription.id}}}`,
        );
      this.forget(id);
    }
  }

  #makeRoom(holder: string): void {
    for (const [id, { origin, outlet }] of this.#hearers) {
      if (origin.caller.key.holder === holder && !outlet?.isOpen) return this.forget(id);
    }
    throw new HttpError(429, `This agent already has ${MAX_PER_AGENT} streams open. Close some.`);
  }

  #sweep(): void {
    for (const [id, hearer] of this.#hearers) {
      if (hearer.outlet?.isOpen) hearer.activeAt = performance.now();
      const isIdle = performance.now() - hearer.activeAt > IDLE_MS;
      if (isIdle || keyProblem(hearer.origin.caller.key, this.gateway.store.now())) this.forget(id);
    }
  }

  async #tell(hearer: Hearer, { server, owner, method, message }: Announcement): Promise<void> {
    const { caller, server: only = server } = hearer.origin;
    const { agent, tenant, key } = caller;
    const params = objectOr(message?.value.params);
    // A stream outlives reloads. It is told that a server's lists have changed when it has lost that server too.
    const mayUse =
      agentOf(this.gateway.policy, key)?.mayUse(server) || (LIST_CHANGES.has(method) && agent.mayUse(server));
    const isFor = only === server && mayUse && (!owner || owner === ownerOf(agent.name, tenant));
    if (!isFor || !wants(hearer, server, method, params) || keyProblem(key, this.gateway.store.now())) return;
    if (await isStopped(this.gateway, { agent: agent.name, tenant, server, run: key.run })) return;

    const text = message ? memberText(message.text, 'params') : '{}';
    const meta = withMembers(memberText(text, '_meta'), { [META.subscriptionId]: hearer.subscription?.id });
    hearer.outlet?.send(
      notificationText(method, withMembers(text, { _meta: meta === '{}' ? undefined : meta })),
    );
  }
}

function wants(
  { subscription, logLevel = 'debug', watches }: Hearer,
  server: string,
  method: string,
  params: JsonObject,
) {
  const flag = LIST_CHANGES.get(method);
  if (flag) return !subscription || subscription.filter[flag] === true;
  if (method === 'notifications/resources/updated') {
    // An update may name a part of the resource that is watched.
    const uri = textOr(params.uri) ?? '';
    const covers = (watched: string) => uri === watched || uri.startsWith(`${watched.replace(/\/$/, '')}/`);
    return [...watches].some(([watched, watch]) => watch.server === server && covers(watched));
  }
  return !subscription && method === 'notifications/message' && wantsLog(logLevel, params);
}
