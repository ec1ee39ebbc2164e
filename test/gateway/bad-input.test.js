import { once } from 'node:events';
import { connect as dial } from 'node:net';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { connect, post, textOf } from '../support/clients.js';
import { launch } from '../support/launch.js';
import { startToolServer } from '../support/tool-server.js';

let gateway;
let server;
let key;
let honest;

beforeAll(async () => {
  server = await startToolServer({ take: () => 'taken', hello: () => 'hello' });
  gateway = await launch({
    servers: { app: { url: server.url } },
    agents: { agent: { tools: ['app.*'], loops: 'off' } },
  });
  key = await gateway.key('agent');
  honest = await connect(gateway, key);
});

afterEach(async () => {
  expect(textOf(await honest.call('app_hello'))).toBe('hello');
  expect(gateway.log).not.toContain('Unexpected error');
});

afterAll(async () => {
  await gateway?.stop();
  server.stop();
});

const callWith = (args) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"app_take","arguments":${args}}}`;
// The message, its params and its arguments are three of the levels.
const nested = (depth) => callWith(`{"a":${'['.repeat(depth - 3)}${']'.repeat(depth - 3)}}`);
const newEra = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
};

test.each([
  { what: 'malformed JSON', body: '{"jsonrpc":', status: 400, says: 'not acceptable JSON' },
  { what: 'an empty body', body: '', status: 400, says: 'not acceptable JSON' },
  {
    what: 'bytes that are not UTF-8',
    body: Buffer.from(callWith('{"a":"\xff"}'), 'latin1'),
    status: 400,
    says: 'not acceptable JSON',
  },
  { what: 'a duplicate key', body: callWith('{"amount":1,"\\u0061mount":900}'), status: 400, says: 'amount' },
  {
    what: 'keys that differ only in case',
    body: callWith('{"amount":1,"Amount":900}'),
    status: 200,
    says: 'differs only in case',
  },
  { what: 'a batch', body: `[${callWith('{}')}]`, status: 400, says: 'not a batch' },
  { what: 'arguments that are a list', body: callWith('[1]'), status: 200, says: 'must be an object' },
  { what: 'nesting of 129', body: nested(129), status: 400, says: '128' },
  { what: 'nesting of a million', body: nested(1e6), status: 400, says: '128' },
  {
    what: 'a body over 32 MB',
    body: callWith(`{"a":"${'x'.repeat(2 ** 25)}"}`),
    status: 413,
    says: 'messages.maxSize',
  },
  {
    what: 'the wrong content type',
    body: callWith('{}'),
    headers: { 'content-type': 'text/plain' },
    status: 415,
    says: 'application/json',
  },
  {
    what: 'an unknown version',
    body: callWith('{}'),
    headers: { 'mcp-protocol-version': '1999' },
    status: 400,
    says: '2025-11-25',
  },
  {
    what: 'a made-up session',
    body: callWith('{}'),
    headers: { 'mcp-session-id': 'mine' },
    status: 404,
    says: 'initialize',
  },
  {
    what: 'a header that names another tool',
    body: callWith(`{},"_meta":${JSON.stringify(newEra)}`),
    headers: { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'app_hello' },
    status: 400,
    says: 'mcp-name header must match',
  },
])('$what gets a clear error and is not sent on', async ({ body, headers, status, says }) => {
  expect(await post(gateway, key, body, { headers })).toMatchObject({
    status,
    text: expect.stringContaining(says),
  });
  expect(server.callsTo('take')).toEqual([]);
});

/** Begins a request, and gives the first line of the answer. */
async function statusLineFor(head, keepSending = () => {}) {
  const socket = dial(new URL(gateway.url).port, '127.0.0.1').on('error', () => {});
  socket.write(
    `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${key}\r\nContent-Type: application/json\r\n${head}`,
  );
  const sender = setInterval(() => keepSending(socket), 5);
  const [answer] = await once(socket, 'data');
  clearInterval(sender);
  socket.destroy();
  return String(answer).split('\r\n')[0];
}

test('a body that never ends is cut off at the size limit', async () => {
  const chunk = `100000\r\n${' '.repeat(2 ** 20)}\r\n`;
  expect(
    await statusLineFor('Transfer-Encoding: chunked\r\n\r\n', (socket) => socket.write(chunk)),
  ).toContain('413');
});

test('a request that stalls is timed out', async () => {
  expect(await statusLineFor('')).toContain('408');
});

test('nesting of exactly 128 passes', async () => {
  expect((await post(gateway, key, nested(128))).text).toContain('taken');
});

test('a body is read whole, whether it comes in one read of its socket or in several', async () => {
  for (const kilobytes of [63, 64, 65, 100, 128, 300]) {
    const args = { text: 'x'.repeat(kilobytes * 1024) };
    const body = callWith(JSON.stringify(args));
    expect(await statusLineFor(`Content-Length: ${body.length}\r\n\r\n${body}`)).toBe('HTTP/1.1 200 OK');
    expect(server.callsTo('take').at(-1).args).toEqual(args);
  }
});
