import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../../core/units.js';
import { messageOf } from '../../gateway/log.js';
import type { Message } from '../jsonrpc.js';
import { type ListName, TOOLS_CHANGED } from '../protocol.js';
import type { Catalogue } from './catalogue.js';
import type { Connection, ConnectionListener } from './connection.js';
import { type Listed, queryList, ServerFailure } from './query.js';
import { Watches } from './watches.js';

/** What a link needs from its server. */
export interface LinkHost {
  readonly isProcess: boolean;
  dial(listener: Pick<ConnectionListener, 'onNotification' | 'onClose'>): Promise<Connection>;
  /** `isPristine`: no agent has used the connection yet. */
  catalogue(link: Link, listed: Listed[], isPristine: boolean): Promise<Catalogue>;
  onNotification(link: Link, method: string, message?: Message): void;
  onStatus(problem?: string, detail?: string): void;
}

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 30 * SECOND;
/** A call waits out a backoff up to this long, and is refused at once otherwise. */
const PATIENCE_MS = SECOND;
const CATALOGUE_AGE_MS = MINUTE;
/** Other lists are fetched on demand, but no more often than this. */
const LIST_AGE_MS = SECOND;

/** The lasting tie between a server and those who share one of its processes or sessions. It reconnects. */
export class Link {
  /** The agent and tenant that it serves alone. Unset if it is spare or shared. */
  owner?: string;
  catalogue?: Catalogue;
  connection?: Connection;
  usedAt = performance.now();
  readonly watches = new Watches();
  readonly #lists = new Map<ListName, { at: number; items: Promise<Listed[]> }>();
  #connecting?: Promise<Connection>;
  #refreshing?: Promise<void>;
  #refreshAgain = false;
  #wasAnnounced = false;
  #failures = 0;
  #retry?: { at: number; cause: string; timer: NodeJS.Timeout };
  #closed = false;

  constructor(private readonly host: LinkHost) {}

  /** Rejects with why the server cannot be reached. */
  async connect(): Promise<Connection> {
    if (this.connection) return this.connection;
    // Trying a URL costs nothing. Starting a program that keeps crashing does.
    const waitMs =
      this.host.isProcess && !this.#connecting && this.#retry ? this.#retry.at - performance.now() : 0;
    if (waitMs > PATIENCE_MS) throw new Error(this.#retry?.cause);
    if (waitMs > 0) await sleep(waitMs);
    return this.connection ?? this.#open();
  }

  /** The connection has served a call, so its next failure starts the backoff afresh. */
  markHealthy(): void {
    this.#failures = 0;
  }

  #open(): Promise<Connection> {
    return (this.#connecting ??= this.#dial().finally(() => (this.#connecting = undefined)));
  }

  async #dial(): Promise<Connection> {
    clearTimeout(this.#retry?.timer);
    let connection: Connection | undefined;
    try {
      connection = await this.host.dial({
        onNotification: (method, message) => this.#onNotification(method, message),
        onClose: (cause, detail) => connection === this.connection && this.#backOff(cause, detail),
      });
      this.#refreshAgain = false;
      await this.#fetchTools(connection, true);
      if (this.#closed || !connection.isOpen) throw new Error('it closed the connection');
    } catch (error) {
      void connection?.close(messageOf(error));
      this.#backOff(messageOf(error), (error as { detail?: string }).detail);
      throw error;
    }
    this.#retry = undefined;
    this.#lists.clear();
    this.connection = connection;
    this.watches.attach(connection);
    this.host.onStatus();
    if (this.#refreshAgain) void this.refresh(0);
    return connection;
  }

  #backOff(cause: string, detail?: string): void {
    this.connection = undefined;
    this.#lists.clear();
    clearTimeout(this.#retry?.timer);
    if (this.#closed) return;
    const delayMs = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** this.#failures++);
    const timer = setTimeout(() => void this.#open().catch(() => {}), delayMs).unref();
    this.#retry = { at: performance.now() + delayMs, cause, timer };
    this.host.onStatus(cause, detail);
  }

  async #fetchTools(connection: Connection, isPristine: boolean): Promise<void> {
    const previous = this.catalogue;
    this.catalogue = await this.host.catalogue(this, await queryList(connection, 'tools'), isPristine);
    // Agents are told only once the new list is here, or they would fetch the old one.
    const isNews = this.#wasAnnounced || (previous ? !this.catalogue.equals(previous) : !this.owner);
    this.#wasAnnounced = false;
    if (isNews) this.host.onNotification(this, TOOLS_CHANGED);
  }

  /** Lists the tools again if the list is older than this. On failure the last list stays. */
  async refresh(maxAgeMs = CATALOGUE_AGE_MS): Promise<void> {
    const { connection, catalogue } = this;
    if (maxAgeMs === 0) this.#refreshAgain = true;
    if (!connection || (maxAgeMs > 0 && performance.now() - (catalogue?.fetchedAt ?? 0) < maxAgeMs))
      return this.#refreshing;
    return (this.#refreshing ??= this.#refreshUntilQuiet(connection));
  }

  async #refreshUntilQuiet(connection: Connection): Promise<void> {
    for (;;) {
      this.#refreshAgain = false;
      await this.#fetchTools(connection, !this.owner).catch(() => {});
      if (!this.#refreshAgain || !connection.isOpen) break;
      // A server that announces changes without end must not keep the gateway busy.
      await sleep(FIRST_BACKOFF_MS);
    }
    this.#refreshing = undefined;
  }

  list(name: ListName): Promise<Listed[]> {
    const known = this.#lists.get(name);
    if (known && performance.now() - known.at < LIST_AGE_MS) return known.items;
    const fetch = async () => queryList(await this.connect(), name);
    const entry = {
      at: Infinity,
      items: fetch()
        .catch((error: unknown) =>
          error instanceof ServerFailure && error.failure.expired ? fetch() : Promise.reject(error),
        )
        .finally(() => (entry.at = performance.now())),
    };
    this.#lists.set(name, entry);
    return entry.items;
  }

  #onNotification(method: string, message: Message): void {
    if (method === 'notifications/subscriptions/acknowledged') return this.watches.onAcknowledged();
    if (method.endsWith('/list_changed')) this.#lists.clear();
    if (method !== TOOLS_CHANGED) return this.host.onNotification(this, method, message);
    this.#wasAnnounced = true;
    void this.refresh(0);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry?.timer);
    await this.connection?.close('the gateway closed the connection');
  }
}
