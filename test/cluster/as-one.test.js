// Three gateway processes on one database, judged by what the upstream server saw.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, post, refusalOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { lacksPostgres } from '../support/postgres.js';
import { gate, startToolServer } from '../support/tool-server.js';

describe.skipIf(lacksPostgres())('three nodes', () => {
  let upstream;
  let config;
  let cluster;
  let nodes;
  let held = gate();
  beforeAll(async () => {
    upstream = await startToolServer({
      get: (args) => args,
      wait: () => held.opened.then(() => 'done'),
      put: () => held.opened.then(() => 'put'),
    });
    const agent = { tenant: 'acme', tools: ['shop.*'], loops: 'off', monitor: 'off' };
    config = {
      cluster: { lease: '30s' },
      servers: {
        shop: {
          url: upstream.url,
          tools: { get: { effect: 'read' }, wait: { effect: 'read' }, put: { effect: 'write' } },
        },
      },
      agents: {
        capped: { ...agent, limits: { steps: 25 } },
        stopped: agent,
        revoked: agent,
        writer: agent,
        hasty: { ...agent, rate: '5/h' },
      },
    };
    cluster = await launchCluster(config, 3);
    nodes = cluster.nodes;
  });
  afterAll(async () => {
    await cluster.stop();
    upstream.stop();
  });
  async function clientsOf(agent) {
    const key = await nodes[0].key(agent);
    const headers = { 'firebreak-run': 'shared' };
    return Object.assign(await Promise.all(nodes.map((node) => connect(node, key, { headers }))), { key });
  }
  const codes = async (calls) => (await Promise.all(calls)).map((result) => refusalOf(result)?.code ?? 'ok');
  const waitingFor = (agent) => upstream.callsTo('wait').filter(({ args }) => args.agent === agent);

  test('a node is listed with its address as soon as it serves', async () => {
    const listed = await nodes[0].api('GET /api/nodes');
    const addresses = (all) => all.map(({ adminUrl }) => adminUrl).sort();
    expect(addresses(listed)).toEqual(addresses(nodes));
  });

  test('with room for 25, upstream sees 25 of 300 parallel calls', async () => {
    const clients = await clientsOf('capped');
    const outcomes = await codes(
      Array.from({ length: 300 }, (_, n) => clients[n % 3].call('shop_get', { n })),
    );
    expect(upstream.callsTo('get')).toHaveLength(25);
    expect(outcomes.filter((code) => code === 'ok')).toHaveLength(25);
    expect(outcomes.filter((code) => code === 'budget_exhausted')).toHaveLength(275);
  });

  test('a rate limit is one bucket for all nodes', async () => {
    const clients = await clientsOf('hasty');
    await Promise.all(Array.from({ length: 30 }, (_, n) => clients[n % 3].call('shop_get', { hasty: n })));
    expect(upstream.callsTo('get').filter(({ args }) => 'hasty' in args)).toHaveLength(5);
  });

  test('a stop through one node cuts the calls on all, and a resume through another lifts it', async () => {
    const clients = await clientsOf('stopped');
    const calls = clients.map((client, n) => client.call('shop_wait', { agent: 'stopped', n }));
    await expect.poll(() => waitingFor('stopped')).toHaveLength(3);
    const { code, stdout } = await nodes[0].cli('stop', 'agent:stopped', '--reason', 'test');
    expect([code, stdout]).toEqual([0, 'Stopped agent:stopped, and cut 3 calls in flight.\n']);
    expect(await codes(calls)).toEqual(['stopped', 'stopped', 'stopped']);
    await expect.poll(() => waitingFor('stopped').every(({ signal }) => signal.aborted)).toBe(true);
    expect(await codes(clients.map((client) => client.call('shop_get')))).toEqual([
      'stopped',
      'stopped',
      'stopped',
    ]);
    expect((await nodes[2].api('GET /api/status')).stops).toMatchObject([{ unconfirmed: [] }]);
    await nodes[1].api('POST /api/resume', { scope: 'agent:stopped', reason: 'test' });
    expect(await codes(clients.map((client, n) => client.call('shop_get', { n })))).toEqual([
      'ok',
      'ok',
      'ok',
    ]);
  });

  test('a revoked key is dead on every node when the command returns', async () => {
    const clients = await clientsOf('revoked');
    const calls = clients.map((client, n) => client.call('shop_wait', { agent: 'revoked', n }));
    await expect.poll(() => waitingFor('revoked')).toHaveLength(3);
    await nodes[0].api('POST /api/keys/revoke', { key: 'revoked' });
    const pings = nodes.map((node) => post(node, clients.key, '{"jsonrpc":"2.0","id":1,"method":"ping"}'));
    expect((await Promise.all(pings)).map(({ status }) => status)).toEqual([401, 401, 401]);
    expect(await codes(calls)).toEqual(['not_allowed', 'not_allowed', 'not_allowed']);
  });

  test('a write in flight on one node is not sent again by another', async () => {
    const [first, ...others] = await clientsOf('writer');
    const write = first.call('shop_put', { order: 1 });
    await expect.poll(() => upstream.callsTo('put')).toHaveLength(1);
    expect(await codes(others.map((client) => client.call('shop_put', { order: 1 })))).toEqual([
      'outcome_unknown',
      'outcome_unknown',
    ]);
    held.open();
    expect(await codes([write])).toEqual(['ok']);
    expect(upstream.callsTo('put')).toHaveLength(1);
    held = gate();
  });

  test('status shows every node and one leader, and flags a config that differs', async () => {
    const listed = await nodes[1].api('GET /api/nodes');
    expect(listed.map(({ state, configDiffers }) => [state, configDiffers])).toEqual(
      Array(3).fill(['up', false]),
    );
    expect(listed.filter(({ leads }) => leads)).toHaveLength(1);
    nodes[2].writeConfig({ ...config, store: cluster.store, tenants: { acme: { daily: { cost: 5 } } } });
    await nodes[2].api('POST /api/reload');
    await expect
      .poll(async () => (await nodes[0].cli('status')).stdout.match(/has a different config/g))
      .toHaveLength(1);
  });

  test('a node with another secret does not start, and leaves the operators their token', async () => {
    const env = { FIREBREAK_SECRET: '', FIREBREAK_ADMIN_TOKEN: '' };
    await expect(cluster.add({}, { env })).rejects.toThrow('set FIREBREAK_SECRET and FIREBREAK_ADMIN_TOKEN');
    expect(await nodes[0].api('GET /api/nodes')).toHaveLength(3);
  });

  test('on SIGTERM a node finishes its calls and leaves, and every chain verifies', async () => {
    const call = (await clientsOf('writer'))[2].call('shop_put', { order: 2 });
    await expect.poll(() => upstream.callsTo('put')).toHaveLength(2);
    const ended = nodes[2].kill('SIGTERM');
    await expect.poll(() => fetch(`${nodes[2].adminUrl}/readyz`).then(({ status }) => status)).toBe(503);
    held.open();
    expect(await codes([call])).toEqual(['ok']);
    await ended;
    expect(await nodes[0].api('GET /api/nodes')).toHaveLength(2);
    expect(await nodes[0].cli('audit', 'verify')).toMatchObject({ code: 0 });
  });
});
