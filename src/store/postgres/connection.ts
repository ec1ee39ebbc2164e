import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { StoreError } from '../store.js';

/** Where the database is, and how long a node may go without it. Every other time limit follows from that. */
export interface Target {
  url: string;
  leaseMs: number;
}

const REDIAL_PAUSE_MS = 100;

/** How long a lock is waited for, and how long a silent node may keep one. */
const lockMs = ({ leaseMs }: Target) => Math.ceil(leaseMs / 4);
export const answerMs = ({ leaseMs }: Target) => Math.ceil(leaseMs / 3);

export const clientConfig = (target: Target): pg.ClientConfig => ({
  connectionString: target.url,
  application_name: 'firebreak',
  connectionTimeoutMillis: answerMs(target),
  keepAlive: true,
});

/** A stronger setting than `on` is kept. */
export const COMMIT_SYNCHRONOUSLY = `SELECT set_config('synchronous_commit', 'on', false)
  WHERE current_setting('synchronous_commit') = 'off'`;

/** Whatever the server's defaults or the URL say. Nodes know each other's sessions by the name. */
export const sessionSettings = (target: Target) => `
  SET application_name = firebreak;
  SET search_path = firebreak;
  SET default_transaction_isolation = 'read committed';
  SET lock_timeout = ${lockMs(target)};
  SET idle_in_transaction_session_timeout = ${lockMs(target)};
  SET idle_session_timeout = ${target.leaseMs * 20};
  ${COMMIT_SYNCHRONOUSLY}`;

export function storeError(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const { message, code } = error as NodeJS.ErrnoException;
  if (code === 'ERR_INVALID_URL')
    return new StoreError('its URL is not valid. If the password has / ? or #, percent-encode them');
  return new StoreError(message || code, { cause: error });
}

/** One pipelined connection, on which a question that gets no prompt answer ends the connection. */
export class Connection {
  readonly client: pg.Client;
  /** Why it is no longer usable. */
  failure: Error | undefined;

  constructor(private readonly target: Target) {
    this.client = new pg.Client({ ...clientConfig(target), pipeline: true } as pg.ClientConfig);
    this.client.on('error', (error) => this.drop(error));
  }

  async ask<Row>(query: string | pg.QueryConfig, extraMs = 0): Promise<Row[]> {
    const limitMs = answerMs(this.target) + extraMs;
    let verdict: NodeJS.Immediate | undefined;
    // If it was this process that stalled, the answer is waiting, and is read before the verdict.
    const timer = setTimeout(() => {
      verdict = setImmediate(() => this.drop(new StoreError(`the database did not answer in ${limitMs} ms`)));
    }, limitMs);
    try {
      return (await this.client.query(query)).rows as Row[];
    } catch (error) {
      throw error instanceof pg.DatabaseError ? error : (this.failure ?? error);
    } finally {
      clearTimeout(timer);
      clearImmediate(verdict);
    }
  }

  drop(cause: Error): void {
    this.failure ??= cause;
    this.client.connection.stream.destroy();
  }
}

/** A connection that is made again when it is next needed. */
export class Line {
  #connection: Connection | undefined;
  #dialing: Promise<Connection> | undefined;
  #pause: Promise<void> | undefined;
  #closed = false;

  constructor(
    private readonly target: Target,
    private readonly setUp: (connection: Connection) => Promise<void>,
  ) {}

  async connection(): Promise<Connection> {
    if (this.#connection && !this.#connection.failure) return this.#connection;
    return (this.#dialing ??= this.#dial().finally(() => (this.#dialing = undefined)));
  }

  async ask<Row>(query: pg.QueryConfig): Promise<Row[]> {
    try {
      return await (await this.connection()).ask<Row>(query);
    } catch (error) {
      throw storeError(error);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#dialing?.catch(() => {});
    void this.#connection?.client.end();
    this.#connection?.drop(new StoreError('the store is closed'));
  }

  async #dial(): Promise<Connection> {
    await this.#pause;
    if (this.#closed) throw new StoreError('the store is closed');
    const connection = new Connection(this.target);
    try {
      await connection.client.connect();
      await connection.ask(sessionSettings(this.target));
      await this.setUp(connection);
      return (this.#connection = connection);
    } catch (error) {
      connection.drop(error as Error);
      this.#pause = sleep(REDIAL_PAUSE_MS);
      throw storeError(error);
    }
  }
}
