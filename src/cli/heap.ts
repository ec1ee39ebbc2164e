// Left alone, V8 sizes its heap by the machine: up to four times what is live, and 64 MB for young objects.
import { constants, type PerformanceEntry, PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { SECOND } from '../core/units.js';

const MAX_YOUNG_BYTES = 12 * 2 ** 20;
/** How far the heap may outgrow what is live, in percent. */
const ROOM = { least: 15, most: 300 };
/** The least room is enough once this much is old. */
const LARGE_BYTES = 56 * 2 ** 20;

const isFull = (entry: PerformanceEntry & { detail?: { kind: number } }) =>
  entry.detail?.kind === constants.NODE_PERFORMANCE_GC_MAJOR;

const sizeOf = (space: string) =>
  getHeapSpaceStatistics().find(({ space_name }) => space_name === space)?.space_size ?? 0;

/** Keeps the heap small, and gives it room only while full collections come several times a second. */
export function governHeap(): void {
  let room = ROOM.least;
  let lastFullAt = -Infinity;
  let inForce = '';
  function apply(mayGrowYoung: boolean) {
    const flags = `--heap-growing-percent=${room} --semi-space-growth-factor=${mayGrowYoung ? 2 : 1}`;
    if (flags !== inForce) setFlagsFromString((inForce = flags));
  }

  // A busy start convinces V8 that calls are long-lived, and from then on every one of them is.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Tidying an idle heap throws away the compiled call path, so the next burst would be slow for seconds.
  setFlagsFromString('--memory-reducer-gc-count=0');
  apply(false);
  new PerformanceObserver((list) => {
    for (const { startTime } of list.getEntries().filter(isFull)) {
      const gapMs = startTime - lastFullAt;
      lastFullAt = startTime;
      if (gapMs > 2 * SECOND || sizeOf('old_space') > LARGE_BYTES) room = ROOM.least;
      else if (gapMs < SECOND / 3) room = Math.min(ROOM.most, 2 * room);
    }
    apply(sizeOf('new_space') < MAX_YOUNG_BYTES || room === ROOM.most);
  }).observe({ type: 'gc' });
}
