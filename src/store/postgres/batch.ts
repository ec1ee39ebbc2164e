import { LRUCache } from 'lru-cache';
import type { Kind } from '../../core/state.js';
import type { Draft } from '../draft.js';
import { BoundedDraft } from './bounded-draft.js';
import { dueColumn, keyColumn, oddIdColumn } from './columns.js';

interface Versioned {
  record: object;
  /** The id of the batch that wrote it. */
  version: string;
}

/** A record whose version was not the expected one. `slot` is its place among the batch's keys, from 1. */
export interface Stale {
  slot: number;
  version: string | null;
  value: string | null;
}

interface Touched {
  key: string;
  kind: Kind;
  id: string;
  seen: Versioned | undefined;
}

const MAX_CACHED_CHARS = 32 * 2 ** 20;
const OVERHEAD_CHARS = 200;

/** What this node last saw. It may be out of date or lack a record: every batch is checked before it counts. */
export const newCache = () =>
  new LRUCache<string, Versioned>({ maxSize: MAX_CACHED_CHARS, maxEntrySize: MAX_CACHED_CHARS / 16 });

/** The decisions of one commit, run against the cache until they have seen only current records. */
export class Batch {
  draft!: BoundedDraft;
  /** Another node had changed a record that this one knew. */
  metContention = false;
  #touched: Touched[] = [];
  #texts: (string | null)[] = [];
  /** Kept for the whole batch, whatever the cache drops. */
  readonly #loaded = new Map<string, (Versioned & { chars: number }) | undefined>();

  constructor(
    private readonly cache: ReturnType<typeof newCache>,
    private readonly decide: (draft: Draft) => void,
  ) {}

  get needsDatabase(): boolean {
    return this.#touched.length > 0 || this.draft.entries.length > 0;
  }

  run(now: number): void {
    const touched = new Map<string, Touched>();
    const read = (kind: Kind, id: string) => {
      const key = `${kind}:${id}`;
      let found = touched.get(key);
      if (!found) {
        const loaded = this.#loaded.get(key);
        this.draft.chars += loaded?.chars ?? 0;
        touched.set(key, (found = { key, kind, id, seen: loaded ?? this.cache.get(key) }));
      }
      return found.seen?.record ?? null;
    };
    this.draft = new BoundedDraft(now, read);
    this.decide(this.draft);
    for (const [kind, records] of this.draft.changes.kinds) for (const id of records.keys()) read(kind, id);
    this.#touched = [...touched.values()];
  }

  /** The arguments that `lock_records` takes after its mode. */
  keys(): unknown[] {
    const touched = this.#touched;
    return [
      touched.map(({ kind }) => kind),
      touched.map(({ id }) => keyColumn(id)),
      touched.map(({ seen }) => seen?.version),
      touched.map((each) => this.#changeTo(each) !== undefined),
    ];
  }

  /** What is written under each key. */
  changes() {
    const records = this.#touched.map((each) => this.#changeTo(each));
    this.#texts = records.map((record) => (record ? JSON.stringify(record) : null));
    return {
      oddIds: this.#touched.map(({ id }) => oddIdColumn(id)),
      dueAts: records.map(dueColumn),
      texts: this.#texts,
    };
  }

  reload(stale: Stale[]): void {
    for (const { slot, version, value } of stale) {
      const { key, seen } = this.#touched[slot - 1] as Touched;
      if (seen) this.metContention = true;
      const current =
        version && value ? { version, record: JSON.parse(value) as object, chars: value.length } : undefined;
      this.#loaded.set(key, current);
      this.#remember(key, current, value);
    }
  }

  committedAs(version: string): void {
    this.#touched.forEach((each, index) => {
      const record = this.#changeTo(each);
      if (record !== undefined) this.#remember(each.key, record && { record, version }, this.#texts[index]);
    });
  }

  #changeTo({ kind, id }: Touched): object | null | undefined {
    return this.draft.changes.kinds.get(kind)?.get(id);
  }

  #remember(key: string, current?: Versioned | null, text?: string | null): void {
    if (current && text) this.cache.set(key, current, { size: key.length + text.length + OVERHEAD_CHARS });
    else this.cache.delete(key);
  }
}
