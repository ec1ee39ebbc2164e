// What the specification requires and the conformance suite does not ask, and servers that break it.
import { ElicitRequestSchema, JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect, post, refusalOf } from '../support/clients.js';
import { launch } from '../support/launch.js';
import { startScriptedServer } from '../support/scripted-server.js';
import { serversUp } from '../support/servers.js';

const EVENTS = { 'content-type': 'text/event-stream' };
const done = { content: [] };
const asks = (question) => () => ({ resultType: 'input_required', inputRequests: question });
const mirroring = (properties, more) => Object.assign(() => done, { inputSchema: { properties, ...more } });
const mirrored = (type, name = 'Zone') => ({ type, 'x-mcp-header': name });
const polls = [];
let polledId;
let gateway;
let key;
let servers;
let config;

beforeAll(async () => {
  const old = await startScriptedServer('old', {
    tools: {
      polled(_, { id, response }) {
        polledId = id;
        polls.push(performance.now());
        response.writeHead(200, EVENTS).end('id: 1\nretry: 1200\ndata:\n\n');
      },
      sign_in: () => ({ error: { code: -32042, message: 'Sign in', data: { elicitations: [] } } }),
    },
    GET({ headers }, response) {
      if (headers['last-event-id'] !== '1') return response.writeHead(405).end();
      const answer = JSON.stringify({ jsonrpc: '2.0', id: polledId, result: done });
      const isReady = polls.push(performance.now()) > 2;
      return response.writeHead(200, EVENTS).end(isReady ? `data: ${answer}\n\n` : 'retry: 10\n\n');
    },
    'resources/read': () => ({ error: { code: -32002, message: 'Resource not found' } }),
    'prompts/list': ({ cursor }) =>
      cursor === ''
        ? { prompts: [{ name: 'second' }], nextCursor: '' }
        : { prompts: [{ name: 'first' }], nextCursor: '' },
    'resources/list': ({ cursor }) =>
      cursor === ''
        ? { error: { code: -32602, message: 'Invalid cursor' } }
        : { resources: [{ uri: 'file:///work/a', name: 'a' }], nextCursor: '' },
  });
  const modern = await startScriptedServer('new', {
    tools: {
      by_url: asks({
        q: {
          method: 'elicitation/create',
          params: { mode: 'url', message: 'Sign in', url: 'https://a.example' },
        },
      }),
      by_form: asks({ q: { method: 'elicitation/create', params: {} } }),
      with_tools: asks({ q: { method: 'sampling/createMessage', params: { tools: [] } } }),
      roots: asks({ q: { method: 'roots/list' } }),
      listed: () => ({ resultType: 'complete', content: [], structuredContent: [1, 2] }),
      slow_form({ inputResponses, _meta: { progressToken } }, { id, response }) {
        if (!inputResponses) return asks({ q: { method: 'elicitation/create', params: {} } })();
        const events = [
          { method: 'notifications/progress', params: { progressToken, progress: 1 } },
          { id, result: done },
        ].map((message) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
        return void response.writeHead(200, EVENTS).end(events.join(''));
      },
      garbled: asks(['a', 'b']),
      task: () => ({ resultType: 'task', taskId: 'later' }),
      deep: () => `{"content":[],"structuredContent":${'{"a":'.repeat(1e5)}1${'}'.repeat(1e5)}}`,
      header_good: mirroring({ a: mirrored('string'), b: { properties: { c: mirrored('integer', 'C') } } }),
      header_twice: mirroring({ a: mirrored('string'), b: mirrored('string', 'zone') }),
      header_object: mirroring({ a: mirrored('object') }),
      header_unreachable: mirroring({ a: { type: 'array', items: mirrored('string') } }),
    },
    'resources/read': () => ({ resultType: 'complete', contents: [], ttlMs: -1 }),
  });
  servers = { old, modern };
  config = {
    servers: { old: { url: old.url }, modern: { url: modern.url }, rooted: { url: modern.url, roots: true } },
    agents: {
      agent: { tenant: 'acme', tools: ['old.*', 'modern.*', 'rooted.*'], loops: 'off' },
      reader: { tenant: 'acme', tools: ['old.resource:file:///work/*'] },
    },
  };
  gateway = await launch(config);
  key = await gateway.key('agent');
  await serversUp(gateway);
});

afterAll(async () => {
  // A gentle stop would wait for the questions that were left unanswered.
  await gateway?.kill();
  await gateway?.stop();
  for (const server of Object.values(servers)) server.stop();
});

/** A new-era request. */
async function send(server, method, params = {}, capabilities = {}, secret = key) {
  const _meta = {
    ...params._meta,
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': capabilities,
  };
  const headers = {
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': method,
    'mcp-name': params.name ?? params.uri ?? '',
  };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
  return (await post(gateway, secret, body, { path: `/mcp/${server}`, headers })).text;
}
const ask = async (...request) => JSON.parse(await send(...request));
const firstEvent = (text) => JSON.parse(/^data: (.*)/m.exec(text)[1]);
const call = (server, name, capabilities) => ask(server, 'tools/call', { name }, capabilities);

test('an empty cursor leads to a page, and is the end for a server that means it so', async () => {
  expect((await ask('old', 'prompts/list')).result.prompts).toEqual([{ name: 'first' }, { name: 'second' }]);
  expect((await ask('old', 'resources/list')).result.resources).toHaveLength(1);
});

test('a stream that the server closes is polled at the pace it asks for, until the answer comes', async () => {
  expect((await call('old', 'polled')).result).toEqual({ ...done, resultType: 'complete' });
  expect(polls[1] - polls[0]).toBeGreaterThan(1150);
});

test('error codes that the new era has retired do not reach its clients', async () => {
  expect((await ask('old', 'resources/read', { uri: 'file:///work/b' })).error.code).toBe(-32602);
  expect((await call('old', 'sign_in')).error).toEqual({
    code: -32603,
    message: 'Sign in',
    data: { elicitations: [] },
  });
});

test.each([
  ['by_url', { elicitation: {} }, { elicitation: { url: {} } }],
  ['by_form', { elicitation: { url: {} } }, { elicitation: { form: {} } }],
  ['with_tools', { sampling: {} }, { sampling: { tools: {} } }],
])('%s is asked only of a client that declared that very mode', async (name, declared, needed) => {
  expect((await call('modern', name, declared)).error).toMatchObject({
    code: -32021,
    data: { requiredCapabilities: needed },
  });
  expect((await call('modern', name, needed)).result.resultType).toBe('input_required');
});

test("a server gets an agent's roots only where the config says so", async () => {
  expect((await call('modern', 'roots', { roots: {} })).error.message).toContain('`roots: true`');
  expect(servers.modern.seen.at(-1)).not.toContain('"roots":');
  expect((await call('rooted', 'roots', { roots: {} })).result.resultType).toBe('input_required');

  gateway.writeConfig({ ...config, servers: { ...config.servers, rooted: config.servers.modern } });
  await gateway.api('POST /api/reload');
  expect((await call('rooted', 'roots', { roots: {} })).error.message).toContain('`roots: true`');
});

test('a tool whose x-mcp-header breaks the rules is left out', async () => {
  const names = (await ask('modern', 'tools/list')).result.tools.map(({ name }) => name);
  expect(names.filter((name) => name.startsWith('header'))).toEqual(['header_good']);
});

test('a result of an unknown type is not passed off as complete', async () => {
  expect(refusalOf((await call('modern', 'task')).result).code).toBe('outcome_unknown');
});

test('malformed questions, endless nesting and a negative lifetime harm nothing', async () => {
  expect((await call('modern', 'garbled')).error.code).toBe(-32603);
  expect((await call('modern', 'deep')).result.resultType).toBe('complete');
  expect((await ask('modern', 'resources/read', { uri: 'file:///a' })).result.ttlMs).toBe(0);
  expect(gateway.log).not.toMatch(/\n\s+at /);
});

test.each(['../etc/passwd', '%2E%2e/etc/passwd', '..%2fetc', '..\\etc'])(
  'a URI cannot climb out of what the manifest allows with %s',
  async (rest) => {
    const uri = `file:///work/${rest}`;
    const { error } = await ask('old', 'resources/read', { uri }, {}, await gateway.key('reader'));
    expect(error.data['dev.firebreak/refusal'].code).toBe('not_allowed');
    expect(servers.old.seen.join()).not.toContain('etc');
  },
);

test('a stream is not opened under an unknown protocol version', async () => {
  const opened = await post(gateway, key, '{"jsonrpc":"2.0","id":1,"method":"initialize"}');
  const headers = {
    authorization: `Bearer ${key}`,
    'mcp-session-id': opened.headers.get('mcp-session-id'),
    'mcp-protocol-version': '1999-01-01',
  };
  expect((await fetch(`${gateway.url}/mcp`, { headers })).status).toBe(400);
});

const oldEra = (method, params) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });

test('a resource that no server has is the error that each era names', async () => {
  const params = { uri: 'nowhere://a' };
  const { text } = await post(gateway, key, oldEra('resources/read', params));
  expect(JSON.parse(text).error).toMatchObject({ code: -32002, data: params });
  expect((await ask('', 'resources/read', params)).error).toMatchObject({ code: -32602, data: params });
});

test('a subscription is refused if its new-era server sends no updates', async () => {
  const subscribe = oldEra('resources/subscribe', { uri: 'file:///a' });
  const { text } = await post(gateway, key, subscribe, { path: '/mcp/modern' });
  expect(JSON.parse(text).error.code).toBe(-32601);
});

test('prompts and resources are said to have changed at a reload, and again once their server is up', async () => {
  const heard = [];
  const client = await connect(gateway, key, { path: '/mcp/rooted', era: 'new' });
  client.fallbackNotificationHandler = async ({ method }) => void heard.push(method.split('/')[1]);
  await client.listen({ promptsListChanged: true, resourcesListChanged: true });
  gateway.writeConfig({ ...config, servers: { ...config.servers, rooted: config.servers.old } });
  await gateway.api('POST /api/reload');
  await expect
    .poll(() => heard.toSorted((a, b) => a.localeCompare(b)))
    .toEqual(['prompts', 'prompts', 'resources', 'resources']);
  await client.close();
});

test("a new-era server's question by URL reaches an old-era client with the id that it requires", async () => {
  const capabilities = { elicitation: { url: {} } };
  const opened = await post(gateway, key, oldEra('initialize', { capabilities }));
  const { body } = await fetch(`${gateway.url}/mcp/modern`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${key}`,
      'content-type': 'application/json',
      'mcp-session-id': opened.headers.get('mcp-session-id'),
    },
    body: oldEra('tools/call', { name: 'by_url', arguments: { era: 'old' } }),
  });
  const { value } = await body.pipeThrough(new TextDecoderStream()).getReader().read();
  expect(ElicitRequestSchema.parse(firstEvent(value)).params.url).toBe('https://a.example');
});

test('a result that is only a list reaches an old-era client as text', async () => {
  const { text } = await post(gateway, key, oldEra('tools/call', { name: 'modern_listed' }));
  expect(JSON.parse(text).result).toEqual({ content: [{ type: 'text', text: '[1,2]' }] });
});

test('progress after a question bears the token of the request that brought the answer', async () => {
  const round = (progressToken, more) =>
    send(
      'modern',
      'tools/call',
      { name: 'slow_form', _meta: { progressToken }, ...more },
      { elicitation: {} },
    );
  const { requestState } = JSON.parse(await round('first')).result;
  const events = await round('second', { requestState, inputResponses: { q: { action: 'accept' } } });
  expect(firstEvent(events).params).toEqual({ progressToken: 'second', progress: 1 });
});

test('the error for a request with no readable id is a valid message', async () => {
  const { text } = await post(gateway, key, 'not json');
  expect(JSONRPCMessageSchema.parse(JSON.parse(text)).error.code).toBe(-32700);
});
