import { Worker } from 'node:worker_threads';
import { StoreError } from '../store.js';

export interface Query {
  sql: string;
  parameters: unknown[];
}
export type QueryReply = { rows: unknown[] } | { error: string };

// Named from the package root, because a worker cannot load TypeScript when this runs from source.
const WORKER = new URL('../../../dist/store/sqlite/worker.js', import.meta.url);

/** Queries the committed data from another thread, in the order asked. */
export class Reader {
  readonly #worker: Worker;
  readonly #waiting: ((reply: QueryReply) => void)[] = [];
  readonly #exited: Promise<void>;
  #failure: string | undefined;

  constructor(file: string) {
    this.#worker = new Worker(WORKER, {
      workerData: file,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 3 },
    });
    this.#worker.on('message', (reply: QueryReply) => this.#waiting.shift()?.(reply));
    this.#worker.on('error', ({ message }: Error) => (this.#failure = message));
    this.#exited = new Promise<void>((resolve) => this.#worker.once('exit', () => resolve())).then(() => {
      const error = (this.#failure ??= 'the store is closed');
      for (const reply of this.#waiting.splice(0)) reply({ error });
    });
  }

  async all<Row>(query: Query): Promise<Row[]> {
    if (this.#failure) throw new StoreError(this.#failure);
    this.#worker.postMessage(query);
    const reply = await new Promise<QueryReply>((resolve) => this.#waiting.push(resolve));
    if ('error' in reply) throw new StoreError(reply.error);
    return reply.rows as Row[];
  }

  close(): Promise<void> {
    this.#worker.postMessage('close');
    return this.#exited;
  }
}
