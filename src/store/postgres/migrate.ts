import pg from 'pg';
import { SECOND } from '../../core/units.js';
import { StoreError } from '../store.js';
import { COMMIT_SYNCHRONOUSLY } from './connection.js';
import { LOCKS, MIGRATIONS } from './schema.js';

const MIN_SERVER_VERSION = 14;
const CONNECT_MS = 10 * SECOND;

/** Every connected node holds a chain. */
const WRITERS = `SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
  WHERE datname = current_database() AND locktype = 'advisory' AND classid = ${LOCKS.chainClass} AND objsubid = 2`;

/** Runs `work` in one transaction, on a connection of its own with no time limits. */
export async function inTransaction<T>(url: string, begin: string, work: (client: pg.Client) => Promise<T>) {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_MS });
  // The query that is running fails with the same error.
  client.on('error', () => {});
  try {
    await client.connect();
    await client.query(`${begin}; SET search_path = firebreak; SET statement_timeout = 0; SET lock_timeout = 0;
      ${COMMIT_SYNCHRONOUSLY}`);
    const result = await work(client);
    await client.query('COMMIT');
    return result;
  } finally {
    await client.end();
  }
}

/** Brings the schema up to date. Nodes that start together take turns, and only the first finds work. */
export const migrate = (url: string): Promise<void> =>
  inTransaction(url, 'BEGIN ISOLATION LEVEL READ COMMITTED', async (client) => {
    await client.query(`SET LOCAL idle_in_transaction_session_timeout = ${CONNECT_MS}`);
    await client.query(`SELECT pg_advisory_xact_lock(${LOCKS.migration})`);
    const { rows } = await client.query(
      `SELECT current_setting('server_version_num')::int / 10000 AS server, current_setting('server_encoding') AS encoding,
         EXISTS (SELECT FROM pg_namespace WHERE nspname = 'firebreak') AS "hasSchema",
         EXISTS (SELECT FROM pg_tables WHERE schemaname = 'firebreak' AND tablename = 'format') AS "hasFormat"`,
    );
    const { server, encoding, hasSchema, hasFormat } = rows[0];
    if (server < MIN_SERVER_VERSION)
      throw new StoreError(`it is PostgreSQL ${server}, and Firebreak needs ${MIN_SERVER_VERSION} or later`);
    if (encoding !== 'UTF8')
      throw new StoreError(`its encoding is ${encoding}. Create it with ENCODING 'UTF8'`);
    // Not IF NOT EXISTS, which needs the right to create even when there is nothing to do.
    if (!hasSchema) await client.query('CREATE SCHEMA firebreak');
    if (!hasFormat) await client.query('CREATE TABLE format AS SELECT 0 AS version');

    const version: number = (await client.query('SELECT version FROM format')).rows[0].version;
    if (version > MIGRATIONS.length)
      throw new StoreError(`it has format ${version}, from a later Firebreak. Upgrade Firebreak to open it`);
    // A rolling upgrade, or any command of a later release, would change the format under them.
    if (version < MIGRATIONS.length && (await client.query(WRITERS)).rowCount)
      throw new StoreError(
        `it must go from format ${version} to ${MIGRATIONS.length}, and an earlier Firebreak is using it. Stop every node first`,
      );
    for (const sql of MIGRATIONS.slice(version))
      await client.query(`${sql}; UPDATE format SET version = version + 1`);
  });
