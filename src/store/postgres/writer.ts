import { randomUUID } from 'node:crypto';
import type { Commit } from '../batcher.js';
import { type Head, type Journaled, seal } from '../journal-row.js';
import { Batch, newCache, type Stale } from './batch.js';
import { takeChain } from './chains.js';
import type { Clock } from './clock.js';
import { bodyColumn, runColumn } from './columns.js';
import { answerMs, type Connection, Line, storeError, type Target } from './connection.js';
import { isRelayed } from './relay.js';
import { EVICT_SILENT, LOCK, packed, RESUME, WRITE, WRITER_SETTINGS } from './statements.js';

type LockMode = 'wait' | 'try' | 'everything';

const LOCK_NOT_AVAILABLE = '55P03';
/** A batch that has lost this many races takes the lock on everything, and so cannot lose another. */
const MAX_RACES = 4;
/** A large batch is given time to travel. */
const CHARS_PER_MS = 5000;

/**
 * Commits this node's batches. Alone, that is one round trip, and no lock outlives the statement.
 * While other nodes change the same records it is two: lock and reload, then write.
 */
export class Writer {
  readonly id = randomUUID();
  readonly line: Line;
  readonly #cache = newCache();
  #epoch = 0;
  #head!: Head;
  #isContended = false;
  /** A batch that was sent and not acknowledged. The next connection finds out what became of it. */
  #inDoubt: { id: string; onCommitted(): void } | undefined;

  constructor(
    private readonly target: Target,
    private readonly clock: Clock,
  ) {
    this.line = new Line(target, (connection) => this.#resume(connection));
  }

  readonly commit: Commit = async (decide, onLateCommit) => {
    const batch = new Batch(this.#cache, decide);
    const giveUpAt = performance.now() + this.target.leaseMs;
    let found: Journaled[] | undefined;
    let onCommitted = (entries: Journaled[]): void => void (found = entries);
    try {
      for (let races = 0, failures: unknown[] = []; ; races++) {
        const connection = await this.line.connection();
        if (found) return found;
        if (failures.length > 1) throw failures[1];
        const startedAt = performance.now();
        try {
          const entries = await this.#attempt(connection, batch, races, (late) => onCommitted(late));
          if (entries) return entries;
        } catch (error) {
          if ((error as { code?: string }).code !== LOCK_NOT_AVAILABLE) {
            connection.drop(error as Error);
            failures.push(error);
          } else {
            await this.#stepBack(connection, performance.now() - startedAt);
            if (performance.now() > giveUpAt && races > 1) throw error;
          }
        }
      }
    } catch (error) {
      onCommitted = onLateCommit;
      throw storeError(error);
    } finally {
      this.#isContended = batch.metContention;
    }
  };

  /** Gives the entries if the batch committed, and nothing if it had seen an old record. */
  async #attempt(
    connection: Connection,
    batch: Batch,
    races: number,
    onLate: (entries: Journaled[]) => void,
  ) {
    batch.run(this.clock.now());
    if (!batch.needsDatabase) return [];
    const locksFirst = this.#isContended || races > 0;
    if (locksFirst) await this.#lock(connection, batch, races);

    const id = randomUUID();
    const head = { ...this.#head };
    const sealed = batch.draft.entries.map((entry) => seal(head, entry, batch.draft.now));
    const entries = sealed.map(({ entry }) => entry);
    const { oddIds, dueAts, texts } = batch.changes();
    const large = [texts, sealed.map(({ text }) => text), entries.map(({ body }) => bodyColumn(body))].map(
      packed,
    );
    const values = [
      locksFirst ? 'try' : 'wait',
      ...batch.keys(),
      oddIds,
      dueAts,
      this.id,
      this.#epoch,
      id,
      head.chain,
      head.seq,
      entries.map(({ run }) => runColumn(run)),
      entries.map(isRelayed),
      sealed.map(({ hash }) => hash),
      ...large,
    ];
    this.#inDoubt = { id, onCommitted: () => onLate(entries) };
    const travelMs = Math.floor(large.reduce((chars, text) => chars + text.length, 0) / CHARS_PER_MS);
    const [stale] = await Promise.all([
      this.#call(connection, WRITE, values, travelMs),
      locksFirst && connection.ask('COMMIT', travelMs),
    ]);
    this.#inDoubt = undefined;
    if (stale.length > 0) return batch.reload(stale);
    batch.committedAs(id);
    this.#head = head;
    return entries;
  }

  async #lock(connection: Connection, batch: Batch, races: number): Promise<void> {
    const lock = (mode: LockMode) => this.#call(connection, LOCK, [mode, ...batch.keys()]);
    let [, stale] = await Promise.all([
      connection.ask('BEGIN'),
      lock(races < MAX_RACES ? 'wait' : 'everything'),
    ]);
    while (stale.length > 0) {
      batch.reload(stale);
      batch.run(this.clock.now());
      // The new run nearly always touches the same keys, and the write checks that it did.
      stale = races > 0 ? await lock('try') : [];
    }
  }

  async #call(
    connection: Connection,
    statement: typeof LOCK,
    values: unknown[],
    extraMs = 0,
  ): Promise<Stale[]> {
    const askedAt = performance.now();
    const rows = await connection.ask<Stale & { now: number }>({ ...statement, values }, extraMs);
    this.clock.correct(rows[0]?.now as number, askedAt);
    return rows[0]?.slot ? rows : [];
  }

  /** After a lock was refused. If this fails the connection has gone, and the next attempt makes another. */
  async #stepBack(connection: Connection, waitedMs: number): Promise<void> {
    this.#inDoubt = undefined;
    try {
      await connection.ask('ROLLBACK');
      const limitMs = answerMs(this.target);
      if (waitedMs > limitMs / 2) await connection.ask({ text: EVICT_SILENT, values: [limitMs] });
    } catch (error) {
      connection.drop(error as Error);
    }
  }

  /** Moving the epoch on waits for a batch that is still committing, and bars one that is still on its way. */
  async #resume(connection: Connection): Promise<void> {
    await connection.ask(WRITER_SETTINGS);
    const askedAt = performance.now();
    const [writer] = await connection.ask<{ epoch: number; batch: string | null; now: number }>({
      text: RESUME,
      values: [this.id],
    });
    const { epoch, batch, now } = writer as NonNullable<typeof writer>;
    this.#epoch = epoch;
    this.clock.correct(now, askedAt);
    this.#head = await takeChain(connection);
    const inDoubt = this.#inDoubt;
    this.#inDoubt = undefined;
    if (inDoubt?.id === batch) inDoubt.onCommitted();
  }
}
