// Real clients behind the least helpful load balancer: every request goes to the next node.
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, post, textOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { lacksPostgres, sql } from '../support/postgres.js';
import { gate, startToolServer } from '../support/tool-server.js';

describe.skipIf(lacksPostgres())('requests that land on any node', () => {
  let upstream;
  let cluster;
  let listener;
  let balancer;
  let key;
  const finishing = gate();
  beforeAll(async () => {
    const requestedSchema = { type: 'object', properties: { word: { type: 'string' } } };
    const ask = async (context, message) =>
      (await context.mcpReq.elicitInput({ message, requestedSchema })).content.word;
    upstream = await startToolServer({
      ask: async (_, context) => `${await ask(context, 'one')} ${await ask(context, 'two')}`,
      ask_slowly: (_, context) => ask(context, 'late').then((word) => finishing.opened.then(() => word)),
      wait: () => new Promise(() => {}),
      send: () => 'sent',
    });
    const tools = { send: { effect: 'external', destinations: 'args.to', hold: '1s' } };
    const agent = { tools: ['shop.*'], destinations: ['*.example'], loops: 'off' };
    cluster = await launchCluster(
      {
        cluster: { lease: '30s' },
        drill: { every: '7d' },
        servers: { shop: { url: upstream.url, tools } },
        agents: { clerk: agent },
      },
      3,
    );
    key = await cluster.nodes[0].key('clerk');
    let turn = 0;
    listener = createServer((request, response) => {
      const { method, headers, url } = request;
      const sent = forward(cluster.nodes[turn++ % 3].url + url, { method, headers }, (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      });
      request.pipe(sent.on('error', () => response.destroy()));
      response.on('close', () => sent.destroy());
    });
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    balancer = { url: `http://127.0.0.1:${listener.address().port}` };
  });
  afterAll(async () => {
    listener.close().closeAllConnections();
    await cluster.stop();
    upstream.stop();
  });

  test.each(['old', 'new'])(
    "%s era: the answers to a server's questions reach the one call that asked",
    async (era) => {
      const setUp = (client) =>
        client.setRequestHandler('elicitation/create', ({ params }) => ({
          action: 'accept',
          content: { word: params.message.toUpperCase() },
        }));
      const client = await connect(balancer, key, {
        era,
        capabilities: { elicitation: { form: {} } },
        setUp,
      });
      expect(textOf(await client.call('shop_ask', { era }))).toBe('ONE TWO');
      expect(upstream.callsTo('ask').filter(({ args }) => args.era === era)).toHaveLength(1);
      await client.close();
    },
  );

  describe('a message that is passed between nodes', () => {
    const fromNode = async (index) => {
      const listed = await cluster.nodes[0].api('GET /api/nodes');
      return `question.${listed.find(({ adminUrl }) => adminUrl === cluster.nodes[index].adminUrl).id}`;
    };

    test('has left its second node before a stop succeeds', async () => {
      const [asker, passer] = cluster.nodes;
      const _meta = {
        'io.modelcontextprotocol/protocolVersion': '2026-07-28',
        'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
      };
      const name = 'shop_ask_slowly';
      const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name };
      const call = async (node, more) => {
        const request = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, _meta, ...more } };
        return JSON.parse((await post(node, key, JSON.stringify(request), { headers })).text).result;
      };
      const { requestState, inputRequests } = await call(asker);
      const answer = { action: 'accept', content: { word: 'result' } };
      const order = [];
      const result = call(passer, {
        requestState,
        inputResponses: { [Object.keys(inputRequests)[0]]: answer },
      }).then((got) => order.push(textOf(got)));

      // By now the second node looks for the reply only now and then.
      await sleep(350);
      finishing.open();
      const settled = async () =>
        (await sql(cluster.store, `SELECT FROM firebreak.journal WHERE text LIKE '%"settled"%ask_slowly%'`))
          .length;
      await expect.poll(settled, { interval: 1 }).toBe(1);
      const input = { scope: 'tool:shop.ask_slowly', reason: 'test' };
      await asker.api('POST /api/stop', input).then(() => order.push('stopped'));
      await result;
      expect(order).toEqual(['result', 'stopped']);
    });

    test("keeps its key's bounds", async () => {
      const run = await post(cluster.nodes[0], key, '{"tools":["shop.wait"]}', { path: '/v1/runs' });
      const list = {
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/list',
        params: { requestState: await fromNode(0) },
      };
      const { text } = await post(cluster.nodes[1], JSON.parse(run.text).key, JSON.stringify(list));
      expect(JSON.parse(text).result.tools.map(({ name }) => name)).toEqual(['shop_wait']);
    });

    test('is refused if it is large enough to hold up the store', async () => {
      const answer = { jsonrpc: '2.0', id: await fromNode(0), result: { text: 'x'.repeat(5 * 2 ** 20) } };
      const { status, text } = await post(cluster.nodes[1], key, JSON.stringify(answer));
      expect([status, text]).toEqual([413, expect.stringContaining('load balancer')]);
    });
  });

  test('old era: a cancellation reaches the node that has the call', async () => {
    const client = await connect(balancer, key);
    const abort = new AbortController();
    const call = client.call('shop_wait', {}, { signal: abort.signal }).catch(() => {});
    await expect.poll(() => upstream.callsTo('wait')).toHaveLength(1);
    abort.abort();
    await call;
    await expect.poll(() => upstream.callsTo('wait')[0].signal.aborted, { timeout: 20_000 }).toBe(true);
    await client.close();
  });

  test('a drill that every node has scheduled is run once', async () => {
    const drills = () => cluster.nodes[1].api('GET /api/drills');
    await expect.poll(drills).not.toEqual([]);
    expect(await drills()).toMatchObject([{ by: 'schedule' }]);
  });

  test('every node runs the outbox, and each letter is sent once', async () => {
    const client = await connect(balancer, key, { era: 'new' });
    await Promise.all(
      Array.from({ length: 30 }, (_, n) => client.call('shop_send', { to: `a@b.example`, n })),
    );
    const applied = () => cluster.nodes[0].api('GET /api/effects', { outcome: 'applied' });
    await expect
      .poll(async () => (await applied()).filter(({ target }) => target === 'shop.send'))
      .toHaveLength(30);
    expect(upstream.callsTo('send')).toHaveLength(30);
  });
});
