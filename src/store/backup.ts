import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ConnectionOptions, getCACertificates } from 'node:tls';
import { promisify } from 'node:util';
import Database from 'better-sqlite3';
import pg from 'pg';
import type { Config } from '../config/load.js';
import { isDatabaseUrl } from '../config/locate.js';
import { storeError } from './postgres/connection.js';
import { DATABASE_FILE } from './sqlite/store.js';
import { StoreError } from './store.js';

const DUMP_FILE = 'firebreak.dump';

function snapshotSqlite(home: string, folder: string): void {
  const db = new Database(join(home, DATABASE_FILE), { readonly: true, fileMustExist: true });
  try {
    db.prepare('VACUUM INTO ?').run(join(folder, DATABASE_FILE));
  } finally {
    db.close();
  }
}

async function dumpPostgres(url: string, folder: string): Promise<void> {
  // pg_dump reads a URL and trusts authorities in its own way, so it is told what the gateway's driver would do.
  const { host, port, user, password, database, ssl } = new pg.Client(url);
  const tls = ssl as boolean | ConnectionOptions;
  const { ca, rejectUnauthorized = Boolean(tls), checkServerIdentity } = typeof tls === 'object' ? tls : {};
  const parameters = new URLSearchParams(url.split('?')[1]);
  const authorities = join(folder, 'authorities.pem');
  if (rejectUnauthorized) writeFileSync(authorities, String(ca ?? getCACertificates().join('\n')));
  const verification = checkServerIdentity ? 'verify-ca' : 'verify-full';
  // Not arguments, since any user of the machine can read a command line.
  const env = {
    ...process.env,
    PGHOST: host,
    PGPORT: String(port),
    PGUSER: user,
    PGPASSWORD: password ?? undefined,
    PGDATABASE: database,
    PGSSLMODE: rejectUnauthorized ? verification : tls ? 'require' : 'disable',
    PGSSLROOTCERT: authorities,
    PGSSLCERT: parameters.get('sslcert') ?? undefined,
    PGSSLKEY: parameters.get('sslkey') ?? undefined,
  };
  const args = ['--format=custom', '--schema=firebreak', '--strict-names', '--no-password'];
  await promisify(execFile)('pg_dump', [...args, `--file=${join(folder, DUMP_FILE)}`], { env });
  rmSync(authorities, { force: true });
}

/** Writes the store as of one moment into a new folder, while gateways go on using it. */
export async function backUp({ home, settings: { store } }: Config, folder: string): Promise<void> {
  if (existsSync(folder)) throw new StoreError(`${folder} already exists. Name a new folder.`);
  // A backup that was cut short must never look like a whole one.
  const draft = `${folder}.${process.pid}.partial`;
  try {
    mkdirSync(dirname(folder), { recursive: true });
    mkdirSync(draft, { mode: 0o700 });
    if (isDatabaseUrl(store)) await dumpPostgres(store, draft);
    else snapshotSqlite(home, draft);
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    const { stderr, syscall } = error as NodeJS.ErrnoException & { stderr?: string };
    const cause =
      syscall === 'spawn pg_dump'
        ? "it needs pg_dump, from PostgreSQL's client package"
        : stderr?.trim() || storeError(error).message;
    throw new StoreError(`Cannot back up the store: ${cause}.`);
  }
}
