// What the writer sends.
import { MAX_COMMIT_CHARS } from './bounded-draft.js';
import { NOW } from './clock.js';

/** JSON never holds this character, so texts are joined with it and spared an array's escaping. */
export const packed = (texts: (string | null)[]) => texts.join('\x1e');
const unpacked = (parameter: string) => `string_to_array(${parameter}, E'\\x1e', '')`;

// Stale records come back in the order in which they were read, and no more of them than fill a draft.
// The batch learns of the rest, if it still needs them, when it next asks.
const BYTES_BEFORE = 'sum(octet_length(value)) OVER (ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)';

// The clock is read after the locks are won, so it is never behind what the last holder wrote.
const withClock = (call: string) =>
  `SELECT ${NOW} AS now, slot, version, value FROM (SELECT) one
   LEFT JOIN (SELECT *, ${BYTES_BEFORE} AS before FROM ${call}) stale ON coalesce(before, 0) < ${MAX_COMMIT_CHARS}`;

export const LOCK = { name: 'lock', text: withClock('lock_records($1, $2, $3, $4, $5)') };

export const WRITE = {
  name: 'write',
  text: withClock(`write_batch($1, $2, $3, $4, $5, odd_ids => $6, due_ats => $7,
    writer => $8, writer_epoch => $9, batch_id => $10, chain_name => $11, head_seq => $12,
    entry_runs => $13, entry_relays => $14, entry_hashes => $15,
    texts => ${unpacked('$16')}, entry_texts => ${unpacked('$17')}, entry_bodies => ${unpacked('$18')})`),
};

// By default a large record spills to temporary files and is compressed slowly. A server can be built without lz4.
export const WRITER_SETTINGS = `SET work_mem = '128MB';
  SELECT set_config(name, 'lz4', false) FROM pg_settings
  WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)`;

export const RESUME = `INSERT INTO writers (id, epoch) VALUES ($1, 1)
  ON CONFLICT (id) DO UPDATE SET epoch = writers.epoch + 1, seen_at = now() RETURNING epoch, batch, ${NOW} AS now`;

// The server's own timeout misses a node that fell silent in the middle of a message.
export const EVICT_SILENT = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND usename = current_user AND application_name = 'firebreak'
    AND wait_event_type = 'Client' AND xact_start < now() - $1 * interval '1 ms'
    AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted)`;
