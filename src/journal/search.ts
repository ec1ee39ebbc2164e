import { SECOND } from '../core/units.js';
import { entryOf, type Journaled, type JournalRow } from '../store/journal-row.js';
import { indexedType, type Store } from '../store/store.js';
import { firstPosition, lastPosition, SCAN_WINDOW } from './pages.js';

export type Filter = Record<string, string | undefined>;

export interface Search {
  where: Filter;
  since?: number;
  until?: number;
  /** Positions, exclusive. */
  after?: number;
  before?: number;
  newestFirst: boolean;
  limit: number;
}

export interface Found extends Journaled {
  /** Its position in the journal. */
  id: number;
  chain: string;
}

const SEARCH_MS = SECOND / 10;
/** The journal's own upkeep would crowd out what people look for, so it shows only when asked for by type. */
const QUIET = new Set(['checkpoint', 'gap']);

export function matching(rows: JournalRow[], where: Filter): Found[] {
  const wanted = Object.entries(where).filter(([, value]) => value !== undefined);
  return rows
    .map((row): Found => ({ id: row.position, chain: row.chain, ...entryOf(row) }))
    .filter(
      (entry) =>
        (where.type || !QUIET.has(entry.type)) &&
        wanted.every(([field, value]) => entry[field as keyof Found] === value),
    );
}

/** The position that parts the entries before a time from the rest, which follow it. Times rise with positions. */
async function positionAt(store: Store, time: number): Promise<number> {
  let [low, high] = [0, await lastPosition(store)];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const [row] = await store.rows({ after: middle, limit: 1 });
    if (row && entryOf(row).at < time) low = Math.min(row.position, high);
    else high = middle;
  }
  return low;
}

/** A run has few entries. A type may have any number, so another filter beside it makes a scan. */
const isIndexed = ({ run, type, ...others }: Filter) =>
  Boolean(run) ||
  (indexedType({ type }) !== undefined && Object.values(others).every((each) => each === undefined));

/** Looks for about a tenth of a second. `next` is set while there is more to look through, even if nothing was found. */
export async function search(store: Store, asked: Search): Promise<{ entries: Found[]; next?: number }> {
  const { where, since, until, newestFirst, limit } = asked;
  const deadline = Date.now() + SEARCH_MS;
  let after = Math.max(
    asked.after ?? 0,
    since === undefined ? (await firstPosition(store)) - 1 : await positionAt(store, since),
  );
  let before = Math.min(
    asked.before ?? Infinity,
    1 + (until === undefined ? await lastPosition(store) : await positionAt(store, until)),
  );
  const window = isIndexed(where) ? Infinity : SCAN_WINDOW;
  const entries: Found[] = [];
  while (after + 1 < before) {
    if (entries.length === limit || Date.now() > deadline)
      return { entries, next: newestFirst ? before : after };
    const range = newestFirst
      ? { after: Math.max(after, before - window), before }
      : { after, before: Math.min(before, after + window) };
    const room = limit - entries.length;
    const rows = await store.rows({ ...range, where, newestFirst, limit: room });
    entries.push(...matching(rows, where));
    const stoppedAt = rows[room - 1]?.position;
    if (newestFirst) before = stoppedAt ?? range.after + 1;
    else after = stoppedAt ?? range.before - 1;
  }
  return { entries };
}
