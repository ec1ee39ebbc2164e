import type { Entry } from '../core/entry.js';
import type { Kind, Records, State } from '../core/state.js';
import type { Decision } from './store.js';

/** Records by kind and id. `null` is one that is known not to exist. */
export class RecordTable {
  readonly kinds = new Map<Kind, Map<string, object | null>>();

  of(kind: Kind): Map<string, object | null> {
    let records = this.kinds.get(kind);
    if (!records) this.kinds.set(kind, (records = new Map()));
    return records;
  }
}

/** What one batch of decisions changes, kept apart from the committed records until it commits. */
export class Draft implements State {
  readonly changes = new RecordTable();
  readonly entries: Entry[] = [];
  /** Whether the latest decision must be on disk before it is acted on. */
  needsSync = false;
  #undo: [records: Map<string, object | null>, id: string, before: object | null | undefined][] = [];

  constructor(
    readonly now: number,
    private readonly committed: (kind: Kind, id: string) => object | null,
  ) {}

  get isEmpty(): boolean {
    return this.entries.length === 0 && [...this.changes.kinds.values()].every(({ size }) => size === 0);
  }

  /** Whether further decisions should wait for the next commit. */
  get isFull(): boolean {
    return false;
  }

  /** Runs one decision. If it throws, it leaves no trace on the others. */
  decide<T>(decision: Decision<T>): T {
    const entryCount = this.entries.length;
    this.#undo = [];
    this.needsSync = false;
    try {
      return decision(this);
    } catch (error) {
      for (const [records, id, before] of this.#undo.reverse()) {
        if (before === undefined) records.delete(id);
        else records.set(id, before);
      }
      this.entries.length = entryCount;
      throw error;
    }
  }

  get<K extends Kind>(kind: K, id: string) {
    const changed = this.changes.kinds.get(kind)?.get(id);
    return ((changed === undefined ? this.committed(kind, id) : changed) ?? undefined) as
      | Records[K]
      | undefined;
  }

  put<K extends Kind>(kind: K, id: string, record: Records[K] | null): void {
    const records = this.changes.of(kind);
    this.#undo.push([records, id, records.get(id)]);
    records.set(id, record);
  }

  remove(kind: Kind, id: string): void {
    this.put(kind, id, null);
  }

  journal(entry: Entry): void {
    this.entries.push(entry);
  }

  sync(): void {
    this.needsSync = true;
  }
}
