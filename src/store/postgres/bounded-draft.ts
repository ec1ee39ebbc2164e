import type { Entry } from '../../core/entry.js';
import type { Kind, Records } from '../../core/state.js';
import { Draft } from '../draft.js';

/** The decision that takes a commit past this is its last, since a lease's renewal may be waiting behind it. */
export const MAX_COMMIT_CHARS = 4 * 2 ** 20;

/** What makes a record large is a field of text, such as a result. Walking its lists too would slow every call. */
function charsIn(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || Array.isArray(value)) return 0;
  let chars = 0;
  for (const field in value) chars += charsIn((value as Record<string, unknown>)[field]);
  return chars;
}

/** A draft that counts, roughly, the text that must travel to and from the database for it. */
export class BoundedDraft extends Draft {
  chars = 0;

  override get isFull(): boolean {
    return this.chars >= MAX_COMMIT_CHARS;
  }

  override put<K extends Kind>(kind: K, id: string, record: Records[K] | null): void {
    this.chars += charsIn(record);
    super.put(kind, id, record);
  }

  override journal(entry: Entry): void {
    this.chars += entry.body?.length ?? 0;
    super.journal(entry);
  }
}
