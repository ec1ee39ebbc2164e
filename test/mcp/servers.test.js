import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { expect, onTestFinished, test } from 'vitest';
import { connect, refusalOf, textOf } from '../support/clients.js';
import { launch } from '../support/launch.js';
import { RAW_SERVER, rawServer } from '../support/servers.js';
import { startToolServer } from '../support/tool-server.js';

const anyTool = { tools: ['*'], loops: 'off' };

async function gatewayFor(servers, { agents = { agent: anyTool }, ...rest } = {}, options = {}) {
  const gateway = await launch({ servers, agents, ...rest }, options);
  onTestFinished(() => gateway.stop());
  return Object.assign(gateway, {
    client: async (agent = 'agent') => connect(gateway, await gateway.key(agent)),
  });
}

async function toolServer(tools, options) {
  const server = await startToolServer(tools, options);
  onTestFinished(() => server.stop());
  return server;
}

async function httpServer(handler) {
  const listener = createServer(handler);
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => listener.close().closeAllConnections());
  return `http://127.0.0.1:${listener.address().port}`;
}

// A process that nobody has waited for still takes a signal, so its state is read instead.
function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

test('servers that are down or silent at start block no other, and one that comes up later is found', async () => {
  const good = await toolServer({ hello: () => 'hello' });
  const late = await toolServer({});
  late.stop();
  const gateway = await gatewayFor({
    missing: { command: 'no-such-program' },
    silent: { url: await httpServer(() => {}) },
    late: { url: late.url },
    good: { url: good.url },
  });
  const client = await gateway.client();
  expect(textOf(await client.call('good_hello'))).toBe('hello');
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['good_hello']);
  expect(refusalOf(await client.call('missing_hello'))).toMatchObject({
    code: 'unavailable',
    retryable: true,
  });
  expect((await gateway.cli('status')).stdout).toMatch(/Server missing is down: .*ENOENT/);

  await toolServer({ hello: () => 'at last' }, { port: late.port });
  await expect.poll(async () => textOf(await client.call('late_hello')), { interval: 200 }).toBe('at last');
});

test('after one of two servers restarts, the next call works, no write is replayed and the other is untouched', async () => {
  const tools = { write: () => 'written' };
  const [first, steady] = [await toolServer(tools), await toolServer(tools)];
  const client = await (
    await gatewayFor({ flaky: { url: first.url }, steady: { url: steady.url } })
  ).client();
  await client.call('flaky_write', { n: 1 });
  await client.call('steady_write', { n: 1 });
  first.stop();
  const second = await toolServer(tools, { port: first.port });

  expect(textOf(await client.call('flaky_write', { n: 2 }))).toBe('written');
  await client.call('steady_write', { n: 2 });
  expect([first, second].map(({ calls }) => calls.map(({ args }) => args.n))).toEqual([[1], [2]]);
  expect(steady.calls[1].session).toBe(steady.calls[0].session);
});

test.each([
  ['SIGTERM', 50],
  ['SIGKILL', 2],
])('a wrapped server leaves no process behind, after %s and %i restarts', async (signal, restarts) => {
  const folder = mkdtempSync(join(tmpdir(), 'firebreak-pids-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const PIDS = join(folder, 'pids');
  // Like `npx`: a wrapper, the server, and a grandchild that outlives both unless it is killed.
  const wrapper = `(trap '' TERM; exec sleep 600) & echo $! >> "$PIDS"; "$0" "$1"; exit`;
  const server = {
    command: 'sh',
    args: ['-c', wrapper, process.execPath, RAW_SERVER],
    env: { PIDS },
    era: 'old',
  };
  const gateway = await gatewayFor(
    { raw: server },
    { breaker: { failures: 'unlimited', errorRate: '100%' } },
  );
  const client = await gateway.client();
  const servers = new Set();
  for (let round = 0; round < restarts; round++) {
    await expect
      .poll(async () => servers.add(Number(textOf(await client.call('raw_pid', { round })))).size)
      .toBeGreaterThan(round);
    expect(refusalOf(await client.call('raw_exit', { round })).code).toBe('outcome_unknown');
  }
  await client.call('raw_pid');
  const alive = () => readFileSync(PIDS, 'utf8').trim().split('\n').map(Number).filter(isAlive);
  await expect.poll(alive).toHaveLength(2);
  await gateway.kill(signal);
  await expect.poll(alive).toEqual([]);
});

test('two tenants share no process or session, unless isolation is none', async () => {
  const http = await toolServer({ session: (_, { sessionId }) => sessionId });
  const servers = {
    own: rawServer(),
    shared: rawServer({ isolation: 'none' }),
    each: rawServer({ isolation: 'run' }),
    http: { url: http.url },
  };
  const gateway = await gatewayFor(servers, { agents: { service: { ...anyTool, tenants: ['*'] } } });
  const headers = {
    authorization: `Bearer ${await gateway.key('service')}`,
    'content-type': 'application/json',
  };
  const answers = [];
  for (const tenant of ['acme', 'acme', 'globex']) {
    const opened = await fetch(`${gateway.url}/v1/runs`, {
      method: 'POST',
      headers,
      body: JSON.stringify({ tenant }),
    });
    const client = await connect(gateway, (await opened.json()).key);
    answers.push(
      await Promise.all(
        ['own_pid', 'http_session', 'shared_pid', 'each_pid'].map(async (tool) =>
          textOf(await client.call(tool)),
        ),
      ),
    );
  }
  const [first, sameTenant, otherTenant] = answers;
  const sharedWith = (other) => other.map((answer, index) => answer === first[index]);
  expect(sharedWith(sameTenant)).toEqual([true, true, true, false]);
  expect(sharedWith(otherTenant)).toEqual([false, false, true, false]);
});

test('a server on the old SSE transport works', async () => {
  let transport;
  const url = await httpServer(async (request, response) => {
    if (request.url.startsWith('/messages')) return transport.handlePostMessage(request, response);
    if (request.method !== 'GET') return response.writeHead(405).end();
    const server = new McpServer({ name: 'sse', version: '1' });
    server.registerTool('hello', {}, () => ({ content: [{ type: 'text', text: 'over SSE' }] }));
    await server.connect((transport = new SSEServerTransport('/messages', response)));
  });
  const client = await (await gatewayFor({ old: { url: `${url}/sse` } })).client();
  expect(textOf(await client.call('old_hello'))).toBe('over SSE');
});

test("headers, variables and OAuth tokens reach the server and never the agent, and the agent's key stays out", async () => {
  const grants = [];
  const tokenUrl = await httpServer(async (request, response) => {
    grants.push({ authorization: request.headers.authorization, body: await text(request) });
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify({ access_token: 'issued-access-token', token_type: 'Bearer', expires_in: 3600 }),
    );
  });
  const leaky = async () => {
    const server = await toolServer({ secret: () => server.requests.at(-1) });
    return server;
  };
  const [plain, oauth] = [await leaky(), await leaky()];
  const servers = {
    plain: { url: plain.url, headers: { Authorization: 'Bearer ${UPSTREAM_TOKEN}' } },
    oauth: {
      url: `${oauth.url}?key=private#part`,
      oauth: { clientId: 'gateway', clientSecret: 'the-client-secret', tokenUrl },
    },
    raw: rawServer({ env: { API_TOKEN: '${UPSTREAM_TOKEN}' } }),
  };
  const gateway = await gatewayFor(
    servers,
    {},
    { env: { UPSTREAM_TOKEN: 'the-upstream-token', UNRELATED: 'not-for-servers' } },
  );
  const key = await gateway.key('agent');
  const client = await connect(gateway, key);
  const told = await Promise.all(
    Object.keys(servers).map(async (name) => textOf(await client.call(`${name}_secret`))),
  );

  expect(plain.requests.at(-1).authorization).toBe('Bearer the-upstream-token');
  expect(oauth.requests.at(-1).authorization).toBe('Bearer issued-access-token');
  expect(grants).toEqual([
    {
      authorization: `Basic ${btoa('gateway:the-client-secret')}`,
      body: expect.stringContaining('grant_type=client_credentials'),
    },
  ]);
  expect(new URLSearchParams(grants[0].body).get('resource')).toBe(oauth.url);
  expect(JSON.parse(told[2])).toHaveProperty('API_TOKEN');
  expect(told.join()).not.toMatch(/the-upstream-token|issued-access-token|not-for-servers/);
  expect(JSON.stringify([plain.requests, oauth.requests])).not.toContain(key);
});

test('noise, a broken schema and an endless line from a server harm nothing else', async () => {
  const gateway = await gatewayFor(
    { raw: rawServer(), other: rawServer() },
    { messages: { maxSize: '1MB' } },
  );
  const client = await gateway.client();
  expect(textOf(await client.call('raw_noisy'))).toBe('noisy');
  expect(gateway.log).toContain('Server raw sent something that is not JSON-RPC');
  expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain('raw_not_an_object');
  expect(textOf(await client.call('raw_dangling'))).toContain('its inputSchema is broken');

  const other = textOf(await client.call('other_pid'));
  expect(textOf(await client.call('raw_endless'))).toContain('larger than 1048576 bytes');
  expect(textOf(await client.call('other_pid'))).toBe(other);
  expect(textOf(await client.call('raw_noisy'))).toBe('noisy');
});
