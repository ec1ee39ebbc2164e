import { execFileSync } from 'node:child_process';
import { chownSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, refusalOf } from '../support/clients.js';
import { firebreak, launch } from '../support/launch.js';
import { lacksPostgres, newDatabase, sql } from '../support/postgres.js';
import { startToolServer } from '../support/tool-server.js';

const MAKE_CERTIFICATE =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout server.key -out server.crt ' +
  '-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1';

const upstream = await startToolServer({ put: (args) => args });
const config = {
  store: 'data',
  cluster: { lease: '30s' },
  servers: { shop: { url: upstream.url } },
  agents: { clerk: { tools: ['shop.*'], limits: { steps: 3 } }, stopped: { tools: [] } },
};
let gateway;
let key;
let secret;
let sent = 0;

async function call(through) {
  const client = await connect(through, key, { headers: { 'firebreak-run': 'one' } });
  return refusalOf(await client.call('shop_put', { n: sent++, odd: 'a\0b' }))?.code ?? 'ok';
}

/** The key, the stop, the run's one remaining step and the journal have all come along. */
async function expectWhole(copy) {
  expect(await copy.api('GET /api/stops')).toMatchObject([{ id: 'agent:stopped' }]);
  expect([await call(copy), await call(copy)]).toEqual(['ok', 'budget_exhausted']);
  expect(await copy.api('GET /api/effects')).toHaveLength(3);
  expect(await copy.cli('audit', 'verify')).toMatchObject({ code: 0 });
}

async function expectRestored(store) {
  const restored = await launch(
    { ...config, store },
    { env: { FIREBREAK_SECRET: secret, FIREBREAK_ADMIN_TOKEN: gateway.token } },
  );
  await expectWhole(restored).finally(() => restored.stop());
}

beforeAll(async () => {
  gateway = await launch(config);
  secret = readFileSync(join(gateway.store, 'secret'), 'utf8').trim();
  key = await gateway.key('clerk');
  await gateway.api('POST /api/stop', { scope: 'agent:stopped', reason: 'test' });
  await call(gateway);
  await call(gateway);
});
afterAll(async () => {
  await gateway.stop();
  upstream.stop();
});

test('a backup of a live SQLite store is a store, and is never written over', async () => {
  const folder = join(gateway.folder, 'backup');
  expect(await gateway.cli('store', 'backup', folder)).toMatchObject({ code: 0 });
  expect((await gateway.cli('store', 'backup', folder)).stderr).toContain('already exists');
  await expectRestored(folder);
});

describe.skipIf(lacksPostgres())('PostgreSQL', () => {
  test('a store is copied whole, only at rest and only into an empty database; then backed up live', async () => {
    const url = await newDatabase();
    expect((await gateway.cli('store', 'copy', url)).stderr).toContain(
      'Another Firebreak is using the store',
    );
    await gateway.kill('SIGTERM');
    expect(await gateway.cli('store', 'copy', url)).toMatchObject({ code: 0 });
    expect((await gateway.cli('store', 'copy', url)).stderr).toContain('already holds a Firebreak store');
    gateway.writeConfig({ ...config, store: url });
    await gateway.start();

    const folder = join(gateway.folder, 'dump');
    expect(await gateway.cli('store', 'backup', folder)).toMatchObject({ code: 0 });
    await expectWhole(gateway);
    const empty = await newDatabase();
    execFileSync('pg_restore', ['--no-owner', '--dbname', empty, join(folder, 'firebreak.dump')]);
    await expectRestored(empty);
  });

  test('a backup reads the URL as a gateway does, and trusts only whom a gateway trusts', async () => {
    const url = await newDatabase();
    await sql(url, 'CREATE SCHEMA firebreak');
    const [{ data_directory: cwd }] = await sql(url, 'SHOW data_directory');
    execFileSync('openssl', MAKE_CERTIFICATE.split(' '), { cwd, stdio: 'ignore' });
    chownSync(join(cwd, 'server.key'), statSync(cwd).uid, statSync(cwd).gid);
    await sql(url, 'ALTER SYSTEM SET ssl = on');
    await sql(url, 'SELECT pg_reload_conf()');
    await expect.poll(() => sql(url, 'SHOW ssl')).toEqual([{ ssl: 'on' }]);

    gateway.writeConfig({ ...config, store: `${url.replace('@', ':50%off@')}?sslmode=verify-full` });
    const folder = join(gateway.folder, 'over-tls');
    const backUp = (env) => firebreak(['store', 'backup', folder, '-c', gateway.configPath], { env });
    expect((await backUp()).stderr).toContain('certificate verify failed');
    expect(await backUp({ NODE_EXTRA_CA_CERTS: join(cwd, 'server.crt') })).toMatchObject({ code: 0 });
    expect(readdirSync(folder)).toEqual(['firebreak.dump']);
  });
});
