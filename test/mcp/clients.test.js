import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MultiServerMCPClient } from '@langchain/mcp-adapters';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { MCPServerStreamableHttp } from '@openai/agents';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect } from '../support/clients.js';
import { CLI, firebreak, launch } from '../support/launch.js';
import { npmServer, serversUp } from '../support/servers.js';

const work = mkdtempSync(join(tmpdir(), 'firebreak-work-'));
const memoryFile = join(work, 'memory.jsonl');
let gateway;
let key;

beforeAll(async () => {
  gateway = await launch({
    servers: {
      files: npmServer('filesystem', [work]),
      memory: npmServer('memory', [], { env: { MEMORY_FILE_PATH: memoryFile } }),
      everything: npmServer('everything', ['stdio']),
    },
    agents: { coder: { tools: ['files.*', 'memory.*', 'everything.echo'] } },
  });
  key = await gateway.key('coder');
  await serversUp(gateway);
});

afterAll(async () => {
  await gateway?.stop();
  rmSync(work, { recursive: true });
});

const url = () => `${gateway.url}/mcp`;
const headers = () => ({ authorization: `Bearer ${key}` });

const fromSdk = (client) => ({
  list: async () => (await client.listTools()).tools,
  call: (name, args) => client.callTool({ name, arguments: args }),
  close: () => client.close(),
});

async function overBridge(versionNegotiation) {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation });
  const args = [CLI, 'connect', '-c', gateway.configPath];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: { FIREBREAK_KEY: key } }),
  );
  expect(client.getNegotiatedProtocolVersion()).toBe(versionNegotiation ? '2026-07-28' : '2025-11-25');
  return fromSdk(client);
}

const clients = {
  async 'SDK 1'() {
    const client = new ClientV1({ name: 'test', version: '1' });
    await client.connect(
      new StreamableHTTPClientTransport(new URL(url()), { requestInit: { headers: headers() } }),
    );
    return fromSdk(client);
  },
  'SDK 2 in the old era': async () => fromSdk(await connect(gateway, key)),
  'SDK 2 in the new era': async () => fromSdk(await connect(gateway, key, { era: 'new' })),
  'connect in the old era': () => overBridge(),
  'connect in the new era': () => overBridge({ mode: 'auto' }),
  async 'OpenAI Agents'() {
    const server = new MCPServerStreamableHttp({
      url: url(),
      requestInit: { headers: headers() },
      clientSessionTimeoutSeconds: 30,
    });
    await server.connect();
    return {
      list: () => server.listTools(),
      call: (name, args) => server.callTool(name, args),
      close: () => server.close(),
    };
  },
  async LangChain() {
    const client = new MultiServerMCPClient({
      mcpServers: { firebreak: { url: url(), headers: headers() } },
      prefixToolNameWithServerName: false,
    });
    const tools = await client.getTools();
    const call = (name, args) =>
      tools
        .find((tool) => tool.name === name)
        .invoke(args)
        .catch(({ message }) => message);
    return { list: async () => tools, call, close: () => client.close() };
  },
};

test.each(Object.keys(clients))('%s works with real servers, and reads a refusal', async (name) => {
  const client = await clients[name]();
  const call = async (...args) => JSON.stringify(await client.call(...args));
  const names = (await client.list()).map((tool) => tool.name);
  expect(names).toEqual(expect.arrayContaining(['files_write_file', 'memory_read_graph']));
  expect(names.filter((each) => each.startsWith('everything'))).toEqual(['everything_echo']);

  const path = join(work, `${name}.txt`);
  await call('files_write_file', { path, content: `by ${name}` });
  expect(readFileSync(path, 'utf8')).toBe(`by ${name}`);
  expect(await call('files_read_text_file', { path })).toContain(`by ${name}`);
  await call('memory_create_entities', { entities: [{ name, entityType: 'client', observations: [] }] });
  expect(readFileSync(memoryFile, 'utf8')).toContain(`"name":"${name}"`);
  expect(await call('everything_echo', { message: name })).toContain(`Echo: ${name}`);

  await gateway.api('POST /api/stop', { scope: 'server:files', reason: 'test' });
  expect(await call('files_write_file', { path, content: 'after the stop' })).toContain(
    'An operator has stopped server:files',
  );
  await gateway.api('POST /api/resume', { scope: 'server:files', reason: 'test' });
  expect(readFileSync(path, 'utf8')).toBe(`by ${name}`);
  await client.close();
});

const request = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
const bridge = async (env, input) => {
  const { stdout } = await firebreak(['connect', 'everything'], {
    env: { FIREBREAK_URL: gateway.url, ...env },
    input,
  });
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
};

test('connect answers every line before it exits, even a broken one', async () => {
  const input = `not json\n${request(7, 'tools/call', { name: 'echo', arguments: { message: 'piped' } })}`;
  expect(await bridge({ FIREBREAK_KEY: key }, input)).toMatchObject([
    { error: { code: -32700 } },
    { id: 7, result: { content: [{ text: 'Echo: piped' }] } },
  ]);
});

test('connect tells its client about a bad key, under the id that it is waiting for', async () => {
  const [answer] = await bridge({ FIREBREAK_KEY: 'fbk_wrong' }, request(1, 'tools/list'));
  expect(answer).toMatchObject({ id: 1, error: { message: 'This agent key is not known to this gateway.' } });
});

test('connect says how to start a gateway that is not running', async () => {
  await gateway.kill('SIGTERM');
  const [answer] = await bridge({ FIREBREAK_KEY: key }, request(1, 'tools/list'));
  expect(answer.error.message).toContain('firebreak serve');
});
