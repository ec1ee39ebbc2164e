// Stops, revocations and reloads that land in the middle of a request.
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { post } from '../support/clients.js';
import { launch } from '../support/launch.js';
import { startScriptedServer } from '../support/scripted-server.js';
import { serversUp } from '../support/servers.js';
import { gate } from '../support/tool-server.js';

const listing = gate();
const streams = [];
let gateway;
let server;

const configWith = (tools) => ({
  servers: { app: { url: server.url }, other: { url: server.url } },
  agents: {
    agent: { tenant: 'acme', tools: ['app.*'] },
    opener: { tenant: 'acme', tools: ['app.*'], rate: 'unlimited', runRate: 'unlimited', monitor: 'off' },
    hearer: { tenant: 'acme', tools },
  },
});

beforeAll(async () => {
  server = await startScriptedServer('old', {
    tools: { work: () => ({ content: [] }) },
    'resources/list': () => listing.opened.then(() => ({ resources: [{ uri: 'app://private', name: 'a' }] })),
    GET: (_, response) => streams.push(response.writeHead(200, { 'content-type': 'text/event-stream' })),
  });
  gateway = await launch(configWith(['app.*', 'other.*']));
  await serversUp(gateway);
});

afterAll(async () => {
  await gateway?.stop();
  server.stop();
});

/** Sends the headers, then does `meanwhile`, and only then sends the body. */
async function slowly(url, key, body, meanwhile) {
  const headers = {
    authorization: `Bearer ${key}`,
    'content-type': 'application/json',
    expect: '100-continue',
  };
  const sent = request(url, { method: 'POST', headers });
  await once(sent, 'continue');
  await meanwhile();
  const [response] = await once(sent.end(JSON.stringify(body)), 'response');
  return { status: response.statusCode, text: await text(response) };
}
const revoke = (key) => () => gateway.api('POST /api/keys/revoke', { key });
const message = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });

test.each([
  ['/mcp', message('tools/list')],
  ['/mcp', message('tools/call', { name: 'app_work' })],
  ['/v1/runs', {}],
])('a key that is revoked while the body is on its way to %s gets nothing', async (path, body) => {
  const key = await gateway.key('agent');
  expect((await slowly(gateway.url + path, key, body, revoke(key))).text).toContain('revoked');
  expect(server.seen.join()).not.toContain('tools/call');
});

test("an operator's token that is revoked meanwhile cannot make itself a successor", async () => {
  const { key } = await gateway.api('POST /api/operators', { name: 'second' });
  const answer = await slowly(`${gateway.adminUrl}/api/operators`, key, { name: 'third' }, revoke(key));
  expect(answer.status).toBe(401);
});

test('a list that arrives after a stop does not reach the agent', async () => {
  const asked = post(gateway, await gateway.key('agent'), JSON.stringify(message('resources/list')), {
    path: '/mcp/app',
  });
  await expect.poll(() => server.seen.join()).toContain('resources/list');
  await gateway.api('POST /api/stop', { scope: 'agent:agent', reason: 'a test' });
  listing.open();
  expect(JSON.parse((await asked).text).result.resources).toEqual([]);
});

test('an open stream hears no more from a server that a reload takes out of the manifest', async () => {
  const key = await gateway.key('hearer');
  const opened = await post(gateway, key, JSON.stringify(message('initialize')));
  const session = { 'mcp-session-id': opened.headers.get('mcp-session-id') };
  for (const name of ['app_work', 'other_work'])
    await post(gateway, key, JSON.stringify(message('tools/call', { name })), { headers: session });
  const { body } = await fetch(`${gateway.url}/mcp`, {
    headers: { authorization: `Bearer ${key}`, ...session },
  });
  let heard = '';
  body.pipeTo(new WritableStream({ write: (chunk) => void (heard += Buffer.from(chunk)) })).catch(() => {});
  const count = (word) => heard.split(word).length - 1;
  function say(data) {
    const log = { jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data } };
    for (const stream of streams) stream.write(`data: ${JSON.stringify(log)}\n\n`);
  }

  await expect.poll(() => streams).toHaveLength(3);
  say('before');
  await expect.poll(() => count('before')).toBe(2);
  gateway.writeConfig(configWith(['other.*']));
  await gateway.api('POST /api/reload');
  say('after');
  await expect.poll(() => count('after')).toBeGreaterThan(0);
  say('last');
  await expect.poll(() => count('last')).toBeGreaterThan(0);
  expect(count('after')).toBe(1);
});

test('a revocation also ends the run keys that are made while it is under way', async () => {
  const key = await gateway.key('opener');
  const runKeys = [];
  async function openUntilRefused() {
    for (let reply; (reply = await post(gateway, key, '{}', { path: '/v1/runs' })).status === 200;)
      runKeys.push(JSON.parse(reply.text).key);
  }
  const opening = Promise.all(Array.from({ length: 8 }, openUntilRefused));
  await expect.poll(() => runKeys.length).toBeGreaterThan(100);
  await Promise.all([revoke(key)(), opening]);
  const call = JSON.stringify(message('tools/call', { name: 'app_work' }));
  for (const runKey of runKeys.slice(-40)) expect((await post(gateway, runKey, call)).status).toBe(401);
});
