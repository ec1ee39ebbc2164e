import type { Database } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import type { Expiring, Kind } from '../../core/state.js';
import type { RecordTable } from '../draft.js';
import { StoreError } from '../store.js';
import { idColumn } from './ids.js';

/** For each kind, in characters of JSON. A record that is known not to exist is kept as `false`. */
const newCache = () => new LRUCache<string, object | false>({ maxSize: 2 ** 20, maxEntrySize: 16 * 1024 });
const ENTRY_CHARS = 100;

/** The records table behind a cache. One gateway owns the file, so the cache is never stale. */
export class CachedRecords {
  readonly #caches = new Map<Kind, ReturnType<typeof newCache>>();
  readonly #sql;

  constructor(db: Database) {
    const key = 'kind = ? AND id = ?';
    this.#sql = {
      read: db.prepare<[Kind, string], string>(`SELECT value FROM records WHERE ${key}`).pluck(),
      update: db.prepare(`UPDATE records SET value = ? WHERE ${key}`),
      upsert: db.prepare(
        `INSERT INTO records (kind, id, due_at, value) VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET due_at = excluded.due_at, value = excluded.value`,
      ),
      remove: db.prepare(`DELETE FROM records WHERE ${key}`),
    };
  }

  readonly read = (kind: Kind, id: string): object | null => {
    const cached = this.#cacheOf(kind).get(id);
    if (cached !== undefined) return cached || null;
    try {
      const text = this.#sql.read.get(kind, idColumn(id));
      return this.#remember(kind, id, text === undefined ? null : (JSON.parse(text) as object), text);
    } catch (error) {
      throw new StoreError((error as Error).message, { cause: error });
    }
  };

  /** Call inside a transaction, and `forget` if that fails. */
  write(changes: RecordTable): void {
    for (const [kind, records] of changes.kinds) {
      for (const [id, record] of records) {
        if (!record) {
          this.#sql.remove.run(kind, idColumn(id));
          // Most of what is removed is never asked for again.
          this.#cacheOf(kind).delete(id);
          continue;
        }
        const before: Expiring | false | undefined = this.#cacheOf(kind).get(id);
        const text = JSON.stringify(record);
        const { dueAt } = record as Expiring;
        // Leaving the due time alone spares its index a write.
        if (before && before.dueAt === dueAt) this.#sql.update.run(text, kind, idColumn(id));
        else
          this.#sql.upsert.run(
            kind,
            idColumn(id),
            Number.isFinite(dueAt) ? Math.ceil(dueAt as number) : null,
            text,
          );
        this.#remember(kind, id, record, text);
      }
    }
  }

  forget(changes: RecordTable): void {
    for (const [kind, records] of changes.kinds)
      for (const id of records.keys()) this.#cacheOf(kind).delete(id);
  }

  #remember(kind: Kind, id: string, record: object | null, text = ''): object | null {
    this.#cacheOf(kind).set(id, record ?? false, { size: text.length + ENTRY_CHARS });
    return record;
  }

  #cacheOf(kind: Kind) {
    return this.#caches.getOrInsertComputed(kind, newCache);
  }
}
