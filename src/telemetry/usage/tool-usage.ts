import type { Answer, Call } from '../../core/call.js';
import { MINUTE } from '../../core/units.js';
import type { Flight } from '../../gateway/flight.js';
import type { Status } from '../status.js';
import { Histogram } from './histogram.js';
import { Latencies } from './latencies.js';
import { Timeline } from './timeline.js';

/** What `firebreak tools` sums up. */
const RECENT_MS = 5 * MINUTE;

const COUNTS = ['calls', 'errors', 'refused', 'invalidArguments', 'invalidResults'] as const;
type Percentiles = { p50Ms: number | null; p95Ms: number | null };
type Slice = Record<(typeof COUNTS)[number], number> & { at: number; latency: Latencies | Percentiles };

const freshSlice = (at: number): Slice => ({
  at,
  calls: 0,
  errors: 0,
  refused: 0,
  invalidArguments: 0,
  invalidResults: 0,
  latency: new Latencies(),
});

const percentilesOf = (latency: Slice['latency']): Percentiles =>
  latency instanceof Latencies
    ? { p50Ms: latency.percentile(0.5), p95Ms: latency.percentile(0.95) }
    : latency;

/** One tool's or model's calls on this node. */
export class ToolUsage {
  /** From proposal to answer, and from dispatch to outcome. */
  readonly durations = new Map<Status, { whole: Histogram; upstream: Histogram }>();
  readonly #timeline = new Timeline(freshSlice, (slice, ageMs) => {
    if (ageMs > RECENT_MS) slice.latency = percentilesOf(slice.latency);
  });

  constructor(
    readonly kind: Call['kind'],
    readonly server: string,
    readonly name: string,
    /** What its first call did. A model either chats or embeds. */
    readonly operation = '',
  ) {}

  add(now: number, { startedAt, dispatchedAt, endedAt }: Flight, answer: Answer, status: Status): void {
    let durations = this.durations.get(status);
    if (!durations)
      this.durations.set(status, (durations = { whole: new Histogram(), upstream: new Histogram() }));
    durations.whole.add(performance.now() - startedAt);

    const slice = this.#timeline.current(now);
    slice.calls++;
    if (status === 'refused') {
      slice.refused++;
      if (answer.type === 'refusal' && answer.refusal.code === 'invalid_arguments') slice.invalidArguments++;
    } else if (status !== 'success') slice.errors++;
    if (status === 'schema_failure') slice.invalidResults++;

    if (this.kind === 'hook' || dispatchedAt === undefined || endedAt === undefined) return;
    durations.upstream.add(endedAt - dispatchedAt);
    if (status !== 'refused' && slice.latency instanceof Latencies) slice.latency.add(endedAt - dispatchedAt);
  }

  addReport(now: number, failed: boolean, durationMs: number): void {
    const slice = this.#timeline.current(now);
    if (failed) slice.errors++;
    if (slice.latency instanceof Latencies) slice.latency.add(durationMs);
  }

  series(now: number, spanMs: number) {
    return this.#timeline
      .recent(now, spanMs)
      .map(({ latency, ...counts }) => ({ ...counts, ...percentilesOf(latency) }));
  }

  /** `upMs` is how long this node has run, which may be less than the time that the rate is over. */
  summary(now: number, upMs: number) {
    const total = freshSlice(now);
    const latencies = new Latencies();
    for (const slice of this.#timeline.recent(now, RECENT_MS)) {
      for (const key of COUNTS) total[key] += slice[key];
      if (slice.latency instanceof Latencies) latencies.merge(slice.latency);
    }
    const { at: _, latency: __, ...counts } = total;
    const served = counts.calls - counts.refused;
    const checked = served + counts.invalidArguments;
    return {
      ...counts,
      perMinute: (counts.calls * MINUTE) / Math.min(RECENT_MS, Math.max(upMs, MINUTE)),
      errorRate: served > 0 ? counts.errors / served : null,
      schemaValidity: checked > 0 ? 1 - (counts.invalidArguments + counts.invalidResults) / checked : null,
      ...percentilesOf(latencies),
    };
  }
}
