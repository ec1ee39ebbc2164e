// Writes that reported an error and yet named something to undo.
import type { Effect } from '../../core/effects.js';
import type { UndoCall } from '../../core/undo.js';

export const sameness = ({ fingerprint, tenant }: Effect) => `${fingerprint}:${tenant}`;

export const undoCallOf = ({ undo }: Effect): UndoCall | undefined =>
  undo && 'tool' in undo ? undo : undefined;

/** A write that reported an error is of no concern unless it has an undo all the same. */
export const mayStand = ({ outcome, undo }: Effect) => outcome !== 'failed' || undo !== undefined;

/**
 * An error may name what was there before, as "already exists" does, and undoing that would destroy it.
 * But identical calls that each name something else have each made their own. Gives the ids of those.
 */
export function provenByTwins(effects: Effect[]): Set<string> {
  const sets = Map.groupBy(effects.filter(undoCallOf), sameness);
  const differ = (twins: Effect[]) =>
    twins.length > 1 && new Set(twins.map((each) => undoCallOf(each)?.arguments)).size === twins.length;
  return new Set([...sets.values()].filter(differ).flatMap((twins) => twins.map(({ id }) => id)));
}
