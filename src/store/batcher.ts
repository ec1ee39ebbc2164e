import { EventEmitter } from 'node:events';
import type { Draft } from './draft.js';
import type { Journaled } from './journal-row.js';
import { type Decision, StoreError, type StoreEvents } from './store.js';
import { callsPrepared } from './tick.js';

interface Job {
  decision: Decision<unknown>;
  insists: boolean;
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
  onLateCommit?(value: unknown): void;
  /** Of its latest run. */
  outcome?: { value: unknown; needsSync: boolean } | { error: unknown };
  isCommitted?: boolean;
}

/**
 * Runs `decide` on a fresh draft, as often as it needs to, and commits the last. Gives the new entries.
 * If it throws and then finds that the commit went through, it calls `onLateCommit` before it decides again.
 */
export type Commit = (
  decide: (draft: Draft) => void,
  onLateCommit: (entries: Journaled[]) => void,
) => Journaled[] | Promise<Journaled[]>;

const MAX_BATCH = 1000;
const RETRY_MS = 500;

const urgentDecisions = new WeakSet<Decision<unknown>>();

/** Lets a small decision go ahead of those that are waiting, in a commit that no large one can slow. */
export function urgent<T>(decision: Decision<T>): Decision<T> {
  urgentDecisions.add(decision);
  return decision;
}

/** Gathers the decisions of one tick into one commit, or as many of them as a draft has room for. */
export class Batcher {
  readonly events = new EventEmitter<StoreEvents>().setMaxListeners(0);
  problem: StoreError | undefined;
  readonly #waiting: Job[] = [];
  readonly #urgent: Job[] = [];
  /** Insistent decisions whose commit failed. */
  #owed: Job[] = [];
  #flushing: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #closed = false;

  /** `sync` is for a store whose commits are not on disk by themselves. */
  constructor(
    private readonly commit: Commit,
    private readonly sync?: () => Promise<void>,
  ) {}

  submit<T>(decision: Decision<T>, insists: boolean, onLateCommit?: (value: T) => void): Promise<T> {
    if (this.#closed) return Promise.reject(new StoreError('the store is closed'));
    return new Promise<T>((resolve, reject) => {
      const queue = urgentDecisions.has(decision) ? this.#urgent : this.#waiting;
      queue.push({ decision, insists, resolve: resolve as Job['resolve'], reject, onLateCommit });
      this.#schedule();
    });
  }

  /** Commits what is waiting, and takes no more. */
  async close(): Promise<void> {
    this.#schedule();
    while (this.#flushing) await this.#flushing;
    this.#closed = true;
    clearTimeout(this.#retry);
  }

  #schedule(): void {
    this.#flushing ??= callsPrepared().then(() => this.#flush());
  }

  async #flush(): Promise<void> {
    const queues = [this.#owed, this.#urgent, this.#waiting];
    const queue = queues.find(({ length }) => length > 0) ?? [];
    const offered = queue.slice(0, MAX_BATCH);
    /** Those that the latest draft had room for. */
    let jobs: Job[] = [];
    let entries: Journaled[] = [];
    try {
      const decide = (draft: Draft) => {
        jobs = [];
        for (const job of offered) {
          jobs.push(job);
          if (!job.isCommitted) job.outcome = attempt(draft, () => this.#decide(draft, job.decision));
          if (draft.isFull) break;
        }
      };
      entries = await this.commit(decide, (late) => this.#committedLate(jobs, late));
      queue.splice(0, jobs.length);
      if (entries.length > 0) this.#report(undefined);
    } catch (error) {
      // Those that came meanwhile would only wait out the same outage again.
      this.#fail(
        queues.flatMap((each) => each.splice(0)),
        failureOf(error as Error),
      );
    }
    this.#flushing = undefined;
    // What has just failed is in a new `#owed`, and waits for its timer.
    if (queues.some(({ length }) => length > 0)) this.#schedule();
    for (const entry of entries) this.events.emit('entry', entry);
    for (const job of jobs) this.#conclude(job);
  }

  #conclude({ outcome, resolve, reject }: Job): void {
    if (!outcome || 'error' in outcome) return reject(outcome?.error);
    if (!outcome.needsSync || !this.sync) return resolve(outcome.value);
    this.sync().then(
      () => resolve(outcome.value),
      (error: Error) => {
        this.#report(failureOf(error));
        reject(this.problem);
      },
    );
  }

  #decide(draft: Draft, decision: Decision<unknown>): unknown {
    let seen = draft.entries.length;
    const value = decision(draft);
    for (let entry; (entry = draft.entries[seen]); seen++) this.events.emit('journaling', entry, draft);
    return value;
  }

  #committedLate(jobs: Job[], entries: Journaled[]): void {
    for (const entry of entries) this.events.emit('entry', entry);
    for (const job of jobs.filter(({ isCommitted }) => !isCommitted)) {
      job.isCommitted = true;
      if (job.outcome && 'value' in job.outcome) job.onLateCommit?.(job.outcome.value);
    }
  }

  #fail(jobs: Job[], error: StoreError): void {
    for (const job of jobs) job.reject(error);
    this.#owed = jobs.filter(({ insists, isCommitted }) => insists && !isCommitted);
    this.#report(error);
    clearTimeout(this.#retry);
    if (this.#owed.length > 0) this.#retry = setTimeout(() => this.#schedule(), RETRY_MS).unref();
  }

  #report(problem: StoreError | undefined): void {
    const changed = !problem !== !this.problem;
    this.problem = problem;
    if (changed) this.events.emit('health', problem);
  }
}

const failureOf = (error: Error) => new StoreError(error.message, { cause: error });

function attempt(draft: Draft, decision: Decision<unknown>): Job['outcome'] {
  try {
    return { value: draft.decide(decision), needsSync: draft.needsSync };
  } catch (error) {
    // A failed read fails the whole batch, or a later decision could commit ahead of an insistent one.
    if (error instanceof StoreError) throw error;
    return { error };
  }
}
