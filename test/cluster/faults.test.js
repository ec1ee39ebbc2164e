// One node stays healthy while another is frozen, cut off or killed.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, refusalOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { startFaultyLink } from '../support/faulty-link.js';
import { lacksPostgres } from '../support/postgres.js';
import { startToolServer } from '../support/tool-server.js';

describe.skipIf(lacksPostgres())('a failing node', () => {
  const never = () => new Promise(() => {});
  let upstream;
  let cluster;
  let link;
  let healthy;
  let failing;
  let key;
  beforeAll(async () => {
    upstream = await startToolServer({
      get: (args) => args,
      wait: never,
      put: () => 'put',
      put_slowly: never,
    });
    const tools = { get: { effect: 'read' }, wait: { effect: 'read' }, 'put*': { effect: 'write' } };
    const agent = { tenant: 'acme', tools: ['shop.*'], loops: 'off', monitor: 'off', daily: { time: '1h' } };
    const config = {
      cluster: { lease: '6s' },
      servers: { shop: { url: upstream.url, timeout: '2m', tools } },
      agents: { clerk: agent, other: agent },
    };
    cluster = await launchCluster(config, 1);
    link = await startFaultyLink(cluster.store);
    [healthy] = cluster.nodes;
    failing = await cluster.add({ store: link.url, cluster: { lease: '3s' } });
    key = await healthy.key('clerk');
  });
  afterAll(async () => {
    await cluster.stop();
    link.stop();
    upstream.stop();
  });
  const readiness = async () => (await fetch(`${failing.url}/readyz`)).status;
  const isBack = () => expect.poll(readiness).toBe(200);
  const listed = async () =>
    (await healthy.api('GET /api/nodes')).find(({ adminUrl }) => adminUrl === failing.adminUrl);
  const clerk = async () => (await healthy.api('GET /api/status')).agents.find(({ id }) => id === 'clerk');

  test('a frozen node is named by a stop that fails, and confirms it on waking', async () => {
    const { id } = await listed();
    process.kill(failing.pid, 'SIGSTOP');
    try {
      const stopping = healthy.cli('stop', 'agent:other', '--reason', 'test');
      await expect
        .poll(() => healthy.api('GET /api/stops'))
        .toMatchObject([{ unconfirmed: [expect.stringContaining(id)] }]);
      const { code, stderr } = await stopping;
      expect(code).toBe(1);
      expect(stderr).toMatch(new RegExp(`The stop is in force, but ${id} on .* did not confirm`));
    } finally {
      process.kill(failing.pid, 'SIGCONT');
    }
    await expect
      .poll(() => healthy.api('GET /api/stops'))
      .toMatchObject([{ id: 'agent:other', unconfirmed: [] }]);
  });

  test('a node that is cut off cuts its calls, refuses, reports not ready, and recovers', async () => {
    await isBack();
    const client = await connect(failing, key);
    const call = client.call('shop_wait');
    await expect.poll(() => upstream.callsTo('wait')).toHaveLength(1);
    link.silence();
    expect(await readiness()).toBe(503);
    expect(refusalOf(await call)).toMatchObject({ code: 'unavailable', retryable: true });
    await expect.poll(() => upstream.callsTo('wait')[0].signal.aborted).toBe(true);
    expect(await readiness()).toBe(503);
    await expect(client.call('shop_get', { n: 1 })).rejects.toThrow('cannot read its store');
    expect(upstream.callsTo('get')).toEqual([]);
    link.heal();
    await isBack();
    expect(refusalOf(await client.call('shop_get', { n: 2 }))).toBeUndefined();
  });

  test('a write that was admitted unknown to its node is not sent, and its retry is', async () => {
    await isBack();
    const client = await connect(failing, key);
    void link.loseAcknowledgement('order-17', { thenSilence: true });
    expect(refusalOf(await client.call('shop_put', { order: 'order-17' }))).toMatchObject({
      code: 'unavailable',
    });
    link.heal();
    await expect.poll(() => healthy.api('GET /api/effects', { outcome: 'failed' })).toHaveLength(1);
    expect(upstream.callsTo('put')).toEqual([]);
    await (await connect(healthy, key)).call('shop_put', { order: 'order-17' });
    expect(upstream.callsTo('put')).toHaveLength(1);
  });

  test("a dead node's write becomes unknown and its hold is charged, and a live node's are left alone", async () => {
    await isBack();
    const [doomed, survivor] = await Promise.all([failing, healthy].map((node) => connect(node, key)));
    for (const [n, client] of [doomed, survivor].entries())
      client.call('shop_put_slowly', { n }).catch(() => {});
    await expect.poll(() => upstream.callsTo('put_slowly')).toHaveLength(2);
    expect((await clerk()).today.held.timeMs).toBe(240_000);
    await failing.kill();
    await expect
      .poll(async () => (await healthy.api('GET /api/status')).unknownEffects)
      .toMatchObject([{ arguments: '{"n":0}' }]);
    expect((await clerk()).today.held.timeMs).toBe(120_000);
    expect(await listed()).toBeUndefined();
    expect(refusalOf(await survivor.call('shop_put_slowly', { n: 0 }))).toMatchObject({
      code: 'outcome_unknown',
    });
    expect(upstream.callsTo('put_slowly')).toHaveLength(2);
    await healthy.api('POST /api/stop', { scope: 'global', reason: 'the dead are not waited for' });
  });
});
