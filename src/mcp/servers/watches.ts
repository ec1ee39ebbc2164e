import { objectOr } from '../../core/json.js';
import { membersOf } from '../../core/json-text.js';
import { SECOND } from '../../core/units.js';
import { CODES, RpcError } from '../jsonrpc.js';
import { LIST_CHANGES, LOG_LEVELS } from '../protocol.js';
import type { Connection, Pending } from './connection.js';
import { query } from './query.js';

const ignore = () => {};

/** What agents have asked to hear about through one link. It is asked for again on each new connection. */
export class Watches {
  readonly #counts = new Map<string, number>();
  #logLevel?: string;
  #connection?: Connection;
  #listening?: Pending;
  #acknowledged: (() => void)[] = [];

  get isEmpty(): boolean {
    return this.#counts.size === 0;
  }

  attach(connection: Connection): void {
    this.#connection = connection;
    this.#listening = undefined;
    if (connection.era === 'new') return this.#listen(connection);
    for (const uri of this.#counts.keys()) query(connection, 'resources/subscribe', { uri }).catch(ignore);
    void this.#sendLogLevel();
  }

  /** Resolves, once the server knows, with the function that ends the watch. */
  async add(connection: Connection, uri: string): Promise<() => void> {
    if (connection.era === 'old') await query(connection, 'resources/subscribe', { uri });
    // A new-era server would not refuse. It would only stay silent.
    else if (!objectOr(connection.capabilities.resources).subscribe)
      throw new RpcError(CODES.methodNotFound, 'This server sends no updates of its resources.');
    const count = this.#counts.get(uri) ?? 0;
    this.#counts.set(uri, count + 1);
    if (connection.era === 'new' && count === 0) {
      await new Promise<void>((resolve) => {
        this.#acknowledged.push(resolve);
        setTimeout(resolve, SECOND).unref();
        this.#listen(connection);
      });
    }
    return () => this.#remove(uri);
  }

  onAcknowledged(): void {
    for (const resolve of this.#acknowledged.splice(0)) resolve();
  }

  /** An old server has one level for the whole session, so it gets the lowest that any agent asks for. */
  async lowerLogLevel(level: string): Promise<void> {
    if (this.#logLevel && LOG_LEVELS.indexOf(this.#logLevel) <= LOG_LEVELS.indexOf(level)) return;
    this.#logLevel = level;
    await this.#sendLogLevel();
  }

  async #sendLogLevel(): Promise<void> {
    const [connection, level] = [this.#connection, this.#logLevel];
    if (!level || connection?.era !== 'old' || !connection.isOpen || !connection.capabilities.logging) return;
    await query(connection, 'logging/setLevel', { level }).catch(ignore);
  }

  #remove(uri: string): void {
    const count = (this.#counts.get(uri) ?? 1) - 1;
    if (count > 0) return void this.#counts.set(uri, count);
    this.#counts.delete(uri);
    const connection = this.#connection;
    if (!connection?.isOpen) return;
    if (connection.era === 'new') this.#listen(connection);
    else query(connection, 'resources/unsubscribe', { uri }).catch(ignore);
  }

  #listen(connection: Connection): void {
    const sendsChanges = Object.values(connection.capabilities).some(
      (capability) => objectOr(capability).listChanged,
    );
    const previous = this.#listening;
    this.#listening = undefined;
    previous?.cancel(false);
    if (!connection.isOpen || (!sendsChanges && this.isEmpty)) return;
    const notifications = {
      ...Object.fromEntries([...LIST_CHANGES.values()].map((flag) => [flag, true])),
      resourceSubscriptions: [...this.#counts.keys()],
    };
    const params = membersOf(JSON.stringify({ notifications }));
    const listening = (this.#listening = connection.request(
      { method: 'subscriptions/listen', params },
      (reply) => {
        if (!('cause' in reply) && reply.value.error) return;
        setTimeout(() => this.#listening === listening && this.#listen(connection), SECOND).unref();
      },
    ));
  }
}
