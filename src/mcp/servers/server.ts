import { setTimeout as sleep } from 'node:timers/promises';
import { REDACTED } from '../../config/secrets.js';
import type { ServerSettings } from '../../config/servers.js';
import type { JsonObject } from '../../core/json.js';
import { MINUTE, SECOND } from '../../core/units.js';
import type { Gateway } from '../../gateway/gateway.js';
import { log } from '../../gateway/log.js';
import { within } from '../../gateway/within.js';
import type { Message } from '../jsonrpc.js';
import { LISTS, type ListName, PROMPTS_CHANGED, RESOURCES_CHANGED } from '../protocol.js';
import { Catalogue } from './catalogue.js';
import type { Connection, ConnectionListener } from './connection.js';
import { Dialer } from './dialer.js';
import { pinCatalogue } from './drift.js';
import type { Tokens } from './endpoint.js';
import { Link, type LinkHost } from './link.js';
import type { Listed } from './query.js';

/** Processes or sessions for one server. Past this, the one unused for longest makes way. */
const MAX_LINKS = { process: 128, session: 4096 };
const NOISE_LOG_EVERY_MS = MINUTE;

/** Who is calling, as far as isolation cares. */
export const ownerOf = (agent: string, tenant = '') => `${agent}:${tenant}`;

export interface Announcement {
  server: string;
  /** Set if only this agent and tenant may hear it. */
  owner?: string;
  method: string;
  message?: Message;
}

/** One configured MCP server, and the links to it that its `isolation` calls for. */
export class Server implements LinkHost {
  readonly isProcess: boolean;
  /** Its tools as listed on a connection that no agent had used. */
  baseline?: Catalogue;
  instructions?: string;
  #capabilities?: JsonObject;
  /** Why it is down, for agents, and what else it said, for operators. */
  problem?: { cause: string; detail?: string };
  readonly #dialer: Dialer;
  /** Connected ahead of need. The first caller takes it over, unless all callers share it. */
  #spare?: Link;
  readonly #links = new Map<string, Link>();
  /** The link that each owner used last. */
  readonly #latest = new Map<string, Link>();
  readonly #releasing = new Set<Link>();
  #noiseAt = -Infinity;
  #isUp = false;

  constructor(
    readonly name: string,
    /** As they were when it was made. A reload that changes no connection setting keeps the server. */
    readonly settings: ServerSettings,
    private readonly gateway: Gateway,
    private readonly announce: (announcement: Announcement) => void,
    private readonly tokens?: Tokens,
  ) {
    this.isProcess = !settings.url;
    this.#dialer = new Dialer(settings, gateway.config, tokens);
    this.#connectSpare().catch(() => {});
  }

  get links(): Link[] {
    return [...(this.#spare ? [this.#spare] : []), ...this.#links.values()];
  }

  get catalogues(): Catalogue[] {
    return [...new Set([this.baseline, ...this.links.map(({ catalogue }) => catalogue)])].flatMap(
      (each) => each ?? [],
    );
  }

  /** Unknown until it has been reached. */
  offers(list: ListName): boolean | undefined {
    return this.#capabilities && LISTS[list].capability in this.#capabilities;
  }

  /** The link for this caller. Without a run, under `isolation: run`, it is the one that the owner used last. */
  linkFor(owner: string, run?: string): Link {
    const perRun = this.settings.isolation === 'run';
    const key = (perRun && run) || owner;
    let link = perRun && !run ? this.#latest.get(owner) : this.#links.get(key);
    // Where a server keeps nothing between requests, there is nothing to keep apart.
    if (!link && (this.settings.isolation === 'none' || this.#spare?.connection?.transport.isStateless))
      return (this.#spare ??= new Link(this));
    if (!link) {
      this.#makeRoom();
      link = this.#spare ?? new Link(this);
      this.#spare = undefined;
      link.owner = owner;
      this.#links.set(key, link);
    }
    link.usedAt = performance.now();
    this.#latest.set(owner, link);
    return link;
  }

  /** The tools as this owner would find them, if they are known. Listing starts no process for it. */
  catalogueFor(owner: string): Catalogue | undefined {
    return this.#latest.get(owner)?.catalogue ?? this.baseline;
  }

  /** Waits up to `waitMs` for a list that is at most `maxAgeMs` old, and then makes do with what there is. */
  async freshCatalogueFor(owner: string, waitMs: number, maxAgeMs = MINUTE): Promise<Catalogue | undefined> {
    const own = this.#latest.get(owner);
    const isFresh = performance.now() - (this.catalogueFor(owner)?.fetchedAt ?? -Infinity) < maxAgeMs;
    const update = async () => {
      if (!own && !isFresh) await this.#connectSpare();
      await (own ?? this.#spare)?.refresh(maxAgeMs);
    };
    await within(waitMs, update());
    return this.catalogueFor(owner);
  }

  #connectSpare(): Promise<Connection> {
    return (this.#spare ??= new Link(this)).connect();
  }

  #makeRoom(): void {
    if (this.#links.size < MAX_LINKS[this.isProcess ? 'process' : 'session']) return;
    const idle = [...this.#links].filter(
      ([, link]) => !link.connection?.isBusy && performance.now() - link.usedAt > SECOND,
    );
    const [oldest] = idle.sort(([, a], [, b]) => a.usedAt - b.usedAt);
    if (!oldest) throw new Error('all the processes or sessions that the gateway keeps for it are busy');
    this.release(oldest[0]);
  }

  /** Ends the process or session of a run or an owner, once its calls have finished. */
  release(key: string): void {
    const link = this.#links.get(key);
    if (!link) return;
    this.#links.delete(key);
    if (link.owner && this.#latest.get(link.owner) === link) this.#latest.delete(link.owner);
    this.#releasing.add(link);
    void closeWhenIdle(link).then(() => this.#releasing.delete(link));
  }

  async dial(listener: Pick<ConnectionListener, 'onNotification' | 'onClose'>): Promise<Connection> {
    const connection = await this.#dialer.dial({
      ...listener,
      scrub: (text) => {
        const token = this.tokens?.latest();
        return this.gateway.config.scrub(token ? text.replaceAll(token, REDACTED) : text);
      },
      onNoise: (text) => {
        if (performance.now() - this.#noiseAt < NOISE_LOG_EVERY_MS) return;
        this.#noiseAt = performance.now();
        log(
          `Server ${this.name} sent something that is not JSON-RPC, which was ignored: ${text.slice(0, 200)}`,
        );
      },
    });
    this.instructions = connection.instructions;
    this.#capabilities = connection.capabilities;
    return connection;
  }

  async catalogue(link: Link, listed: Listed[], isPristine: boolean): Promise<Catalogue> {
    const previous = link.catalogue ?? this.baseline;
    const catalogue = new Catalogue(this.name, listed, previous);
    await pinCatalogue(this.gateway, catalogue, previous, isPristine);
    if (isPristine) this.baseline = catalogue;
    // The change may be this session's alone, so the next agent to list asks the server again.
    else if (this.baseline && !catalogue.equals(previous)) this.baseline.fetchedAt = -Infinity;
    return catalogue;
  }

  onNotification({ owner }: Link, method: string, message?: Message): void {
    // A log line from a shared process could be about anyone's call.
    if (owner || method !== 'notifications/message')
      this.announce({ server: this.name, owner, method, message });
  }

  onStatus(cause?: string, detail?: string): void {
    if (cause !== this.problem?.cause) {
      log(
        cause
          ? `Server ${this.name} is down: ${cause}. ${detail ?? ''}`.trim()
          : `Server ${this.name} is back.`,
      );
    }
    this.problem = cause === undefined ? undefined : { cause, detail };
    // An agent that listed while it was starting or down got none of them.
    if (cause === undefined && !this.#isUp) this.announcePromptsAndResources();
    this.#isUp = cause === undefined;
  }

  announcePromptsAndResources(): void {
    if (this.offers('prompts')) this.announce({ server: this.name, method: PROMPTS_CHANGED });
    if (this.offers('resources')) this.announce({ server: this.name, method: RESOURCES_CHANGED });
  }

  /** `gently` lets the calls in flight finish first. */
  async close(gently: boolean): Promise<void> {
    const links = [...this.links, ...this.#releasing];
    await Promise.all([
      ...links.map((link) => (gently ? closeWhenIdle(link) : link.close())),
      gently || this.#dialer.close(),
    ]);
    await this.#dialer.close();
  }
}

async function closeWhenIdle(link: Link): Promise<void> {
  do await sleep(SECOND / 4, undefined, { ref: false });
  while (link.connection?.isBusy);
  await link.close();
}
