// The example nginx.conf and firebreak.yaml, with only their addresses and paths changed.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Agent, fetch } from 'undici';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { refusalOf, textOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { firebreak } from '../support/launch.js';
import { freePort, lacksPostgres } from '../support/postgres.js';
import { gate, startToolServer } from '../support/tool-server.js';
import { example, lacks, pathOf } from './programs.js';

const NAMES = ['firebreak.example.com', 'firebreak-admin.example.com'];
const MAKE_CERTIFICATE =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key.pem -out cert.pem -subj /CN=test ' +
  `-addext subjectAltName=IP:127.0.0.1,DNS:${NAMES.join(',DNS:')}`;

describe.skipIf(lacks('nginx', 'nginx-light') || lacksPostgres())('nginx in front of two nodes', () => {
  const [reading, writing] = [gate(), gate()];
  let folder, billing, cluster, nginx, dispatcher, port, adminPort;

  function writeNginxConfig() {
    const [first, second] = cluster.nodes;
    const site = Object.entries({
      '10.0.1.11:7700': new URL(first.url).host,
      '10.0.1.12:7700': new URL(second.url).host,
      '10.0.1.11:7701': new URL(first.adminUrl).host,
      '10.0.1.12:7701': new URL(second.adminUrl).host,
      'listen 443': `listen 127.0.0.1:${port}`,
      'listen 8443': `listen 127.0.0.1:${adminPort}`,
      '10.0.9.0/24': '127.0.0.1',
      '/etc/firebreak/tls': folder,
    }).reduce((text, [from, to]) => text.replaceAll(from, to), example('nginx.conf'));
    const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
      (use) => `${use}_temp_path ${use};`,
    );
    const log = "log_format nodes '$upstream_addr'; access_log access.log nodes;";
    writeFileSync(
      join(folder, 'nginx.conf'),
      `daemon off; pid nginx.pid; events {}\nhttp { ${log} ${scratch.join(' ')}\n${site}}`,
    );
  }

  const throughNginx = (url, init) => fetch(url, { ...init, dispatcher });
  const nodesUsed = () => readFileSync(join(folder, 'access.log'), 'utf8').trim().split('\n');
  const trust = () => ({ NODE_EXTRA_CA_CERTS: join(folder, 'cert.pem') });
  const operate = (...words) =>
    firebreak(words, {
      env: {
        ...trust(),
        FIREBREAK_ADMIN_URL: `https://127.0.0.1:${adminPort}`,
        FIREBREAK_ADMIN_TOKEN: cluster.nodes[0].token,
      },
    });

  async function connect(agent, era) {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: era && { mode: era } });
    const requestInit = { headers: { authorization: `Bearer ${await cluster.nodes[0].key(agent)}` } };
    const url = new URL(`https://${NAMES[0]}:${port}/mcp/billing`);
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit, fetch: throughNginx }));
    onTestFinished(() => client.close());
    return (name, args = {}, options) => client.callTool({ name, arguments: args }, options);
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'firebreak-nginx-'));
    // Started by root, nginx's workers run as nobody.
    chmodSync(folder, 0o755);
    execFileSync('openssl', MAKE_CERTIFICATE.split(' '), { cwd: folder, stdio: 'ignore' });
    billing = await startToolServer({
      get_size: ({ text = '' }) => String(text.length),
      async get_slowly(_, { mcpReq }) {
        const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
        await mcpReq.notify({ method: 'notifications/progress', params });
        return reading.opened.then(() => 'late');
      },
      issue_credit: () => writing.opened.then(() => 'issued'),
    });
    const { listen: _, admin: __, store: ___, home: ____, ...config } = parse(example('firebreak.yaml'));
    Object.assign(config.servers.billing, { url: billing.url, headers: {} });
    config.agents.thrifty = { ...config.agents.support, daily: { steps: 10 } };
    config.agents.coder = { tools: ['claude-code.*'] };
    const hooks = { 'claude-code': { tools: { Bash: { approval: true } } } };
    cluster = await launchCluster({ ...config, hooks, cluster: { lease: '30s' } }, 2);

    [port, adminPort] = await Promise.all([freePort(), freePort()]);
    writeNginxConfig();
    nginx = spawn(pathOf('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'error.log'], {
      stdio: 'inherit',
    });
    const lookup = (_name, _options, found) => found(null, [{ address: '127.0.0.1', family: 4 }]);
    dispatcher = new Agent({ connect: { ca: readFileSync(join(folder, 'cert.pem')), lookup } });
    await vi.waitUntil(() => throughNginx(`https://${NAMES[0]}:${port}/readyz`).catch(() => {}), 30_000);
  });

  afterAll(async () => {
    for (const each of [reading, writing]) each.open();
    await dispatcher?.destroy();
    if (nginx?.kill()) await once(nginx, 'exit');
    await cluster?.stop();
    billing?.stop();
    rmSync(folder, { recursive: true, force: true });
  });

  test('clients of both eras, spread over the nodes, share one exact budget', async () => {
    const callers = await Promise.all(
      Array.from({ length: 24 }, (_, n) => connect('thrifty', n % 2 ? 'auto' : undefined)),
    );
    const results = await Promise.all(callers.map((call, n) => call('get_size', { n })));
    expect(results.filter((result) => refusalOf(result)?.code === 'budget_exhausted')).toHaveLength(14);
    expect(billing.callsTo('get_size')).toHaveLength(10);
    expect(new Set(nodesUsed()).size).toBe(2);
  });

  test('a large request passes, and discovery names the public address', async () => {
    const call = await connect('support');
    expect(textOf(await call('get_size', { text: 'x '.repeat(1_000_000) }))).toBe('2000000');
    const { headers } = await throughNginx(`https://${NAMES[0]}:${port}/mcp`);
    const metadata = new URL(/resource_metadata="(.+?)"/.exec(headers.get('www-authenticate'))[1]);
    expect(metadata.host).toBe(NAMES[0]);
    metadata.port = port;
    expect(await (await throughNginx(metadata)).json()).toMatchObject({
      resource: `https://${NAMES[0]}/mcp`,
    });
  });

  test('progress arrives while a call runs, and a stop through nginx cuts it', async () => {
    const call = await connect('support');
    const progress = gate();
    const result = call('get_slowly', {}, { onprogress: progress.open });
    await progress.opened;
    expect((await operate('stop', 'tool:billing.get_slowly', '--reason', 'test')).code).toBe(0);
    expect(refusalOf(await result).code).toBe('stopped');
  });

  test("a coding agent's hook can wait for an approval", async () => {
    const [node] = cluster.nodes;
    const hook = firebreak(['hook', 'claude-code'], {
      env: { ...trust(), FIREBREAK_URL: `https://127.0.0.1:${port}`, FIREBREAK_KEY: await node.key('coder') },
      input: JSON.stringify({
        hook_event_name: 'PreToolUse',
        tool_name: 'Bash',
        tool_input: { command: 'ls' },
      }),
    });
    const pending = () => node.api('GET /api/approvals');
    await expect.poll(pending).toHaveLength(1);
    // Long enough for the gateway to have sent its signs of life.
    const since = Date.now();
    await expect.poll(() => Date.now() - since).toBeGreaterThan(2200);
    expect((await operate('approve', (await pending())[0].id, '--yes')).code).toBe(0);
    expect(await hook).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  test("the operators' routes are not on the agents' port, nor open to other networks", async () => {
    const headers = { authorization: `Bearer ${cluster.nodes[0].token}` };
    const status = async (origin, via = dispatcher) =>
      (await fetch(`https://${origin}/api/status`, { headers, dispatcher: via })).status;
    expect(await status(`${NAMES[1]}:${adminPort}`)).toBe(200);
    expect(await status(`${NAMES[1]}:${port}`)).toBe(404);
    const elsewhere = new Agent({
      localAddress: '127.0.0.2',
      connect: { ca: readFileSync(join(folder, 'cert.pem')) },
    });
    onTestFinished(() => elsewhere.destroy());
    expect(await status(`127.0.0.1:${adminPort}`, elsewhere)).toBe(403);
  });

  test("when a write's node dies, nginx does not send it again, and the session goes on at the other", async () => {
    const call = await connect('support');
    await call('get_size', { text: 'before' });
    const credit = call('issue_credit', { ticket: 'T-1' }).catch((error) => error);
    await expect.poll(() => billing.callsTo('issue_credit')).toHaveLength(1);
    await cluster.nodes.find(({ url }) => new URL(url).host === nodesUsed().at(-1)).kill();
    expect(await credit).toMatchObject({ message: expect.stringContaining('502') });
    expect(textOf(await call('get_size', { text: 'after' }))).toBe('5');
    expect(refusalOf(await call('issue_credit', { ticket: 'T-1' })).code).toBe('outcome_unknown');
    expect(billing.callsTo('issue_credit')).toHaveLength(1);
    expect((await operate('status')).stdout).toContain('is running');
  });
});
