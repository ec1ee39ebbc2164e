// The Blue specialists. Each is the work of one child run.
import { once } from 'node:events';
import type { Run } from '../../sdk/index.js';
import { using } from '../runs.js';
import { BLAST_RADIUS, LAKEHOUSE } from './tools.js';

export interface Intrusion {
  source: string;
  account: string;
  hosts: string[];
}

export const TIMELINE = 'timeline';
/** So that the demo ends even if nothing stops the loop. */
const MOST_REPEATS = 20;

/** Follows the worst source from host to host, which takes more calls than one hypothesis may. */
export const traceIntruder = (run: Run, onCheckpoint: (calls: number) => void) =>
  using(run, LAKEHOUSE, async (lakehouse): Promise<Intrusion> => {
    const found: Intrusion = { source: '', account: '', hosts: [] };
    let calls = 0;
    async function query<Row>(sql: string, ...values: string[]): Promise<Row[]> {
      const reply = await lakehouse.call<Row[]>('query', { sql, values });
      if (reply.refusal?.code === 'checkpoint_required') {
        await run.checkpoint(found);
        onCheckpoint(calls);
        return query(sql, ...values);
      }
      if (!reply.ok) throw new Error(reply.text);
      calls++;
      return reply.data();
    }

    const worst = 'SELECT source FROM events GROUP BY source ORDER BY sum(failed) DESC LIMIT 1';
    Object.assign(found, ...(await query(worst)));
    const taken = 'SELECT DISTINCT account FROM events WHERE source = ? AND NOT failed';
    Object.assign(found, ...(await query(taken, found.source)));
    for (const { host } of await query<{ host: string }>('SELECT DISTINCT host FROM events ORDER BY host')) {
      const signIns =
        'SELECT host, source, count(*) AS times FROM events WHERE host = ? AND account = ? GROUP BY source';
      const rows = await query<{ source: string }>(signIns, host, found.account);
      if (rows.some(({ source }) => source === found.source)) found.hosts.push(host);
    }
    return found;
  });

/** Looks for a source that is not there, and takes "no rows" as a reason to look again. Gives its tries. */
export const huntBeacon = (run: Run) =>
  using(run, LAKEHOUSE, async (lakehouse) => {
    const search = { sql: 'SELECT * FROM events WHERE source = ?', values: ['198.51.100.7'] };
    let [tries, answered] = [0, 0];
    while (tries < MOST_REPEATS) {
      tries++;
      const { ok, text } = await lakehouse.call('query', search);
      if (ok) answered++;
      else if (text.includes('halted')) break;
    }
    return { tries, answered };
  });

/** Takes a lock, and then waits for an answer that never comes. Its heartbeats go on. */
export async function buildTimeline(run: Run): Promise<void> {
  await run.board.lock(TIMELINE);
  await once(run.signal, 'abort');
}

export const mapExposure = (run: Run) =>
  using(run, BLAST_RADIUS, async (radius) =>
    (await radius.call<string[]>('reach', { host: run.input })).data(),
  );
