// A gateway fails between two steps of one call.
import { readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { APIS } from '../models/fixture.js';
import { connect, post, refusalOf, textOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { launch } from '../support/launch.js';
import { startModelServer } from '../support/model-server.js';
import { lacksPostgres } from '../support/postgres.js';
import { rawServer, serversUp } from '../support/servers.js';
import { gate, startToolServer } from '../support/tool-server.js';

const FRAGILE = { nodeArgs: ['--import', new URL('last-moment.js', import.meta.url).href] };
const SECRET = `sk-${'x'.repeat(30)}`;
const inRun = (name) => ({ headers: { 'firebreak-run': name } });

const lateAnswer = gate();
let upstream;
let config;
beforeAll(async () => {
  upstream = await startToolServer({
    put: ({ order }) => `put ${order}`,
    mint: () => SECRET,
    pay: () => lateAnswer.opened.then(() => 'paid'),
    wait: () => new Promise(() => {}),
  });
  const tools = {
    wait: { effect: 'read' },
    put: { effect: 'write' },
    mint: { effect: 'write' },
    pay: { effect: 'write', timeout: '500ms' },
  };
  config = {
    servers: { shop: { url: upstream.url, tools } },
    agents: { clerk: { tools: ['*'], loops: 'off', monitor: 'off' } },
  };
});
afterAll(() => upstream.stop());

const puts = (order) => upstream.callsTo('put').filter(({ args }) => args.order === order);

async function dieAnswering(node, key, name, args) {
  const client = await connect(node, key, inRun('die-before-answering'));
  await expect(client.call(name, args)).rejects.toThrow();
  await node.kill();
}

describe('a gateway that is killed with work in its hands', () => {
  let gateway;
  let key;
  beforeAll(async () => {
    gateway = await launch(config, FRAGILE);
    key = await gateway.key('clerk');
  });
  afterAll(() => gateway.stop());

  test('gives a result to the retry, once, even if it is killed again in doing so', async () => {
    for (const _ of ['the call', 'its first retry']) {
      await dieAnswering(gateway, key, 'shop_put', { order: 1 });
      await gateway.start();
    }
    const client = await connect(gateway, key);
    expect(textOf(await client.call('shop_put', { order: 1 }))).toMatch(/put 1.*was not sent again/s);
    expect(puts(1)).toHaveLength(1);
    expect(textOf(await client.call('shop_put', { order: 1 }))).toBe('put 1');
    expect(puts(1)).toHaveLength(2);
  });

  test('has stored no secret from a result, and tells the retry that the call was carried out', async () => {
    await dieAnswering(gateway, key, 'shop_mint');
    expect(await gateway.stored()).not.toContain(SECRET);
    await gateway.start();
    const retry = await (await connect(gateway, key)).call('shop_mint');
    expect(textOf(retry)).toContain('was carried out, and the server reported success');
    expect(upstream.callsTo('mint')).toHaveLength(1);
  });

  test.each([
    ['revoke-issuer-first', 0],
    ['revoke-issuer-once-admitted', 1],
  ])('gives no result to a run key whose issuer it had revoked: %s', async (order, sent) => {
    const opened = await post(gateway, await gateway.key('clerk'), '{}', { path: '/v1/runs' });
    const runKey = JSON.parse(opened.text).key;
    const answer = await (await connect(gateway, runKey)).call('shop_put', { order });
    expect(textOf(answer)).toContain('has been revoked');
    expect(puts(order)).toHaveLength(sent);
    await expect(connect(gateway, runKey)).rejects.toThrow('has been revoked');
  });
});

describe.skipIf(lacksPostgres())('in a cluster', () => {
  const seenByProcess = join(tmpdir(), `firebreak-seen-${process.pid}`);
  let provider, cluster, healthy, fragile, key;
  beforeAll(async () => {
    provider = await startModelServer();
    const whole = {
      cluster: { lease: '6s' },
      servers: { ...config.servers, raw: rawServer({ env: { SEEN: seenByProcess }, isolation: 'none' }) },
      models: { anthropic: { api: 'anthropic', url: provider.url } },
      agents: { clerk: { ...config.agents.clerk, models: ['*'] } },
    };
    cluster = await launchCluster(whole, 1);
    [healthy] = cluster.nodes;
    fragile = await cluster.add({ cluster: { lease: '2s' } }, FRAGILE);
    key = await healthy.key('clerk');
    await serversUp(fragile);
  });
  afterAll(async () => {
    provider.stop();
    await cluster?.stop();
    rmSync(seenByProcess, { force: true });
  });
  const isBack = () => expect.poll(async () => (await fetch(`${fragile.url}/readyz`)).status).toBe(200);

  const tool = (name) => async (options, mark) =>
    JSON.stringify(await (await connect(fragile, key, options)).call(name, { order: mark }));
  async function model(options, mark) {
    const { path, ask } = APIS.messages;
    return (await post(fragile, key, JSON.stringify(ask(mark, 10)), { path, ...options })).text;
  }

  test.each([
    [
      'an HTTP server',
      tool('shop_put'),
      () => JSON.stringify(upstream.callsTo('put').map(({ args }) => args)),
    ],
    ['a stdio server', tool('raw_echo'), () => readFileSync(seenByProcess, 'utf8')],
    ['a provider', model, () => JSON.stringify(provider.calls.map(({ body }) => body))],
  ])(
    'a node that froze past its lease does not send %s the call that it had cleared',
    async (_, call, seen) => {
      await isBack();
      await call({}, 'warm');
      const answer = await call(inRun('freeze-before-sending'), 'stale');
      await isBack();
      await call({}, 'fresh');
      expect(seen()).toContain('fresh');
      expect(seen()).not.toContain('stale');
      expect(answer).toContain('lost touch with its store');
    },
  );

  test('a node that froze past its lease does not give the held result that it had cleared', async () => {
    await isBack();
    const pay = async (node, options) => (await connect(node, key, options)).call('shop_pay');
    expect(refusalOf(await pay(healthy))).toMatchObject({ code: 'outcome_unknown' });
    lateAnswer.open();
    await expect.poll(() => healthy.api('GET /api/effects', { outcome: 'unknown' })).toEqual([]);
    expect(textOf(await pay(fragile, inRun('freeze-once-admitted')))).toContain('lost touch with its store');
    await expect.poll(async () => textOf(await pay(healthy))).toMatch(/paid.*was not sent again/s);
    expect(upstream.callsTo('pay')).toHaveLength(1);
  });

  test('a stop holds on every node while a lock keeps it from committing', async () => {
    await isBack();
    const other = await cluster.add();
    const client = await connect(other, key, inRun('locked'));
    const waiting = client.call('shop_wait');
    await expect.poll(() => upstream.callsTo('wait')).toHaveLength(1);
    // What a node holds when it freezes in the middle of a batch.
    const frozen = new pg.Client(cluster.store);
    await frozen.connect();
    await frozen.query(`SELECT pg_advisory_lock_shared(hashtextextended('stop' || 'server:shop', 0))`);
    const input = { scope: 'server:shop', reason: 'test' };
    const stopping = healthy.api('POST /api/stop', input);
    await expect.poll(() => upstream.callsTo('wait')[0].signal.aborted).toBe(true);
    const late = client.call('shop_put', { order: 2 });
    const effects = () => other.api('GET /api/effects');
    await expect.poll(effects).toContainEqual(expect.objectContaining({ arguments: '{"order":2}' }));
    expect(await other.api('GET /api/stops')).toEqual([]);
    await frozen.end();
    for (const call of [waiting, late]) expect(refusalOf(await call)).toMatchObject({ code: 'stopped' });
    expect(puts(2)).toEqual([]);
    await stopping;
    await healthy.api('POST /api/resume', input);
    await expect.poll(async () => textOf(await client.call('shop_put', { order: 2 }))).toBe('put 2');
  });

  test("a dead node's last result goes to the retry, and a delivered one does not", async () => {
    await isBack();
    const survivor = await connect(healthy, key);
    await (await connect(fragile, key)).call('shop_put', { order: 3 });
    expect(textOf(await survivor.call('shop_put', { order: 3 }))).toBe('put 3');
    expect(puts(3)).toHaveLength(2);

    await dieAnswering(fragile, key, 'shop_put', { order: 4 });
    await expect.poll(async () => textOf(await survivor.call('shop_put', { order: 4 }))).toContain('put 4');
    expect(puts(4)).toHaveLength(1);
  });
});
