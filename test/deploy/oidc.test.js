import {
  Client,
  ClientCredentialsProvider,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { decodeJwt, generateKeyPair, UnsecuredJWT } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { compileConfig } from '../../dist/config/load.js';
import { connect, post, refusalOf, textOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { CLIENT_SECRET, startIssuer } from '../support/issuer.js';
import { firebreak, launch } from '../support/launch.js';
import { freePort, lacksPostgres } from '../support/postgres.js';
import { gate, startToolServer } from '../support/tool-server.js';

const ADMIN = 'https://admin.firebreak.example';
const AGENTS = ['support', 'stopped', 'revoked', 'hijacked', 'brief', 'delegate'];
const hanging = gate();
let issuer, server, gateway, config, resource;

beforeAll(async () => {
  [issuer, server] = await Promise.all([
    startIssuer({
      ...Object.fromEntries(AGENTS.flatMap((agent) => [1, 2].map((n) => [`${agent}-${n}`, {}]))),
      stranger: { agent: 'support', access: 'admin' },
      'saas-acme': { org: 'shop-acme' },
      'saas-globex': { org: 'shop-globex' },
      'saas-outsider': { org: 'bank' },
      'saas-nobody': {},
      oncall: { groups: ['staff', 'sre'], email: 'oncall@example.com' },
      second: { groups: ['finance'], email: 'second@example.com' },
      auditor: { groups: ['staff'], email: 'auditor@example.com' },
    }),
    startToolServer({ echo: (args) => args, hang: () => hanging.opened.then(() => 'late') }),
  ]);
  const port = await freePort();
  resource = `http://127.0.0.1:${port}/mcp`;
  const manifest = { tools: ['shop.*'], loops: 'off' };
  config = {
    listen: `127.0.0.1:${port}`,
    servers: { shop: { url: server.url, tools: { '*': { effect: 'read' } } } },
    agents: {
      ...Object.fromEntries(AGENTS.map((agent) => [agent, manifest])),
      saas: { ...manifest, tenants: ['shop-*'], limits: { steps: 2 } },
    },
    oidc: {
      agents: {
        issuer: issuer.url,
        audience: resource,
        scopes: ['tools'],
        rules: [
          ...AGENTS.map((agent) => ({ claims: { client_id: `${agent}-*`, scope: 'tools' }, agent })),
          { claims: { client_id: 'saas-*' }, agent: 'saas', tenantClaim: 'org' },
        ],
      },
      operators: {
        issuer: issuer.url,
        audience: ADMIN,
        nameClaim: 'email',
        rules: [
          { claims: { groups: 'sre' }, access: 'admin' },
          { claims: { groups: 'finance' }, access: 'approver' },
          { claims: { groups: 'staff' }, access: 'viewer' },
        ],
      },
    },
  };
  gateway = await launch(config);
});

afterAll(async () => {
  hanging.open();
  await gateway?.stop();
  server?.stop();
  issuer?.stop();
});

const tokenOf = (client) => issuer.token(client, resource);
const seen = (mark) => server.callsTo('echo').filter(({ args }) => args.mark === mark).length;

/** Gives `ok`, a refusal's code, or an HTTP status with its message. */
async function attempt(token, mark, { node = gateway, headers } = {}) {
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'shop_echo', arguments: { mark } },
  };
  const { status, text } = await post(node, token, JSON.stringify(call), { headers });
  const { result, error } = JSON.parse(text);
  return status === 200 ? (refusalOf(result)?.code ?? 'ok') : `${status} ${error.message}`;
}

/** Tokens tell time in whole seconds, so one from the second of a revocation counts as older. */
const getsBackIn = (client, node) =>
  expect.poll(async () => attempt(await tokenOf(client), 'back', { node }), { interval: 200 }).toBe('ok');

test.each(['/mcp', '/mcp/shop'])(
  'the SDK client finds the issuer from %s and signs in by itself',
  async (path) => {
    const authProvider = new ClientCredentialsProvider({
      clientId: 'support-1',
      clientSecret: CLIENT_SECRET,
      expectedIssuer: issuer.url,
    });
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(new StreamableHTTPClientTransport(new URL(path, gateway.url), { authProvider }));
    const name = path === '/mcp' ? 'shop_echo' : 'echo';
    expect(textOf(await client.callTool({ name, arguments: { mark: path } }))).toContain(path);
    await client.close();
    const token = authProvider.tokens().access_token;
    expect(decodeJwt(token)).toMatchObject({ aud: resource, scope: 'tools' });
    expect(JSON.stringify(server.requests)).not.toContain(token);
  },
);

test('a 401 leads to the metadata, which the operators’ listener does not offer', async () => {
  const url = `${gateway.url}/.well-known/oauth-protected-resource/mcp`;
  const challenge = async (at) => (await fetch(at)).headers.get('www-authenticate');
  expect(await challenge(resource)).toBe(
    `Bearer realm="firebreak", resource_metadata="${url}", scope="tools"`,
  );
  expect(await (await fetch(url)).json()).toMatchObject({ resource, authorization_servers: [issuer.url] });
  expect(await challenge(`${gateway.adminUrl}/api/status`)).toBe('Bearer realm="firebreak"');
  const { status, headers } = await post(gateway, await tokenOf('stranger'), '{}');
  expect([status, headers.get('www-authenticate')]).toEqual([
    403,
    `Bearer realm="firebreak", error="insufficient_scope", resource_metadata="${url}", scope="tools"`,
  ]);
});

test("a subject's tokens share one key, and need neither the issuer nor the journal again", async () => {
  const tokens = await Promise.all([1, 2, 3].map(() => tokenOf('support-2')));
  await attempt(await tokenOf('support-1'), 'warm');
  const asked = issuer.requests.length;
  const outcomes = await Promise.all([...tokens, ...tokens].map((token) => attempt(token, 'shared')));
  expect([outcomes, seen('shared'), issuer.requests.length]).toEqual([Array(6).fill('ok'), 6, asked]);
  const keys = await gateway.api('GET /api/keys');
  expect(keys.filter(({ subject }) => subject === 'support-2')).toMatchObject([{ holder: 'support' }]);
  const { stdout } = await gateway.cli('audit', 'export');
  expect(stdout.split('\n').filter((line) => /key_created.*support-2/.test(line))).toHaveLength(1);
});

test('a token that is wrong in any way reaches nothing, and is told why', async () => {
  const good = await tokenOf('support-1');
  const claims = decodeJwt(good);
  const { privateKey: otherKey } = await generateKeyPair('RS256');
  const changed = (changes) => issuer.sign({ ...claims, ...changes });
  expect(await attempt(await changed({}), 'control')).toBe('ok');
  const cases = [
    [issuer.token('support-1', 'https://elsewhere.example'), /^401.*"aud"/],
    [issuer.token('oncall', ADMIN), /^401.*"aud"/],
    [changed({ aud: undefined }), /^401.*"aud"/],
    [changed({ iss: 'https://other.example' }), /^401.*"iss"/],
    [changed({ exp: undefined }), /^401.*"exp"/],
    [changed({ exp: claims.iat - 1 }), /^401.*expired/],
    [changed({ exp: claims.iat + 31 * 86_400 }), /^401.*lasts longer/],
    [changed({ nbf: claims.iat + 500 }), /^401.*"nbf"/],
    [changed({ iat: claims.iat + 86_400, exp: claims.exp + 86_400 }), /^401.*"iat"/],
    [changed({ sub: { name: 'support' } }), /^401.*"sub"/],
    [changed({ sub: '' }), /^401.*"sub"/],
    [changed({ scope: 'toolshed other' }), /^403.*no rule/],
    [issuer.sign(claims, otherKey), /^401.*signature/],
    [issuer.sign(claims, otherKey, { kid: 'unknown' }), /^401.*no applicable key/],
    [issuer.sign(claims, new Uint8Array(32), { alg: 'HS256' }), /^401.*"alg"/],
    [new UnsecuredJWT(claims).encode(), /^401.*"alg"/],
    [good.split('.').slice(0, 2).join('.'), /^401.*not valid/],
    [tokenOf('stranger'), /^403.*no rule/],
    [tokenOf('saas-outsider'), /^403.*does not serve/],
    [tokenOf('saas-nobody'), /^403.*"org"/],
  ];
  for (const [token, answer] of cases) expect(await attempt(await token, 'wrong')).toMatch(answer);
  expect(seen('wrong')).toBe(0);
});

test('a token stops working when it expires, though its subject has a newer one', async () => {
  const fresh = await tokenOf('brief-1');
  const claims = decodeJwt(fresh);
  expect(await attempt(fresh, 'fresh')).toBe('ok');
  const brief = await issuer.sign({ ...claims, exp: Date.now() / 1000 + 3 });
  expect(await attempt(brief, 'brief')).toBe('ok');
  await expect.poll(() => attempt(brief, 'brief'), { interval: 250 }).toMatch(/^401.*expired/);
  expect(await attempt(fresh, 'fresh')).toBe('ok');
});

test('a stop binds old and fresh tokens alike', async () => {
  const before = await tokenOf('stopped-1');
  expect(await attempt(before, 'before')).toBe('ok');
  await gateway.api('POST /api/stop', { scope: 'agent:stopped', reason: 'test' });
  for (const token of [before, await tokenOf('stopped-2')])
    expect(await attempt(token, 'stop')).toBe('stopped');
  expect(seen('stop')).toBe(0);
});

test('revoking cuts calls, kills run keys and bars fresh tokens, until the subject is restored', async () => {
  const [used, spare] = [await tokenOf('revoked-1'), await tokenOf('revoked-1')];
  const client = await connect(gateway, used);
  const runKey = JSON.parse((await post(gateway, used, '{}', { path: '/v1/runs' })).text).key;
  const inFlight = client.call('shop_hang');
  await expect.poll(() => server.callsTo('hang')).toHaveLength(1);
  expect((await gateway.cli('key', 'revoke', 'revoked-1', '--yes')).stdout).toContain('key restore');
  expect(refusalOf(await inFlight)).toMatchObject({ code: 'not_allowed', rule: 'key' });
  await client.close();

  await gateway.kill();
  await gateway.start();
  for (const token of [used, spare, runKey, await tokenOf('revoked-1')])
    expect(await attempt(token, 'revoked')).toMatch(/^401.*revoked/);
  expect((await gateway.cli('key', 'barred')).stdout).toContain('revoked-1');

  // What a thief of the client's secret can fetch until that is replaced.
  const meanwhile = await tokenOf('revoked-1');
  await expect.poll(() => Math.floor(Date.now() / 1000)).toBeGreaterThan(decodeJwt(meanwhile).iat);
  expect((await gateway.cli('key', 'restore', 'revoked-1', '--yes')).code).toBe(0);
  await getsBackIn('revoked-1');
  for (const token of [used, spare, runKey, meanwhile])
    expect(await attempt(token, 'revoked')).toMatch(/^401.*revoked/);
  expect(seen('revoked')).toBe(0);
});

test('revoking an agent does not lock out the operator on whose behalf it ran', async () => {
  const as = async (client, audience) =>
    issuer.sign({ ...decodeJwt(await issuer.token(client, audience)), sub: 'person-7' });
  const [agent, operator] = await Promise.all([as('delegate-1', resource), as('oncall', ADMIN)]);
  expect(await attempt(agent, 'delegate')).toBe('ok');
  await gateway.api('POST /api/keys/revoke', { key: 'delegate' }, operator);
  expect(await attempt(agent, 'delegate')).toMatch(/^401.*revoked/);
  await gateway.api('POST /api/keys/revoke', { key: 'oidc:person-7' }, operator);
  await expect(gateway.api('GET /api/status', {}, operator)).rejects.toMatchObject({ status: 401 });
});

test('a quarantined agent gets in with no token, of any subject, until it is reinstated', async () => {
  const used = await tokenOf('hijacked-1');
  expect(await attempt(used, 'before')).toBe('ok');
  await gateway.api('POST /api/quarantine', { agent: 'hijacked', reason: 'test' });
  expect(await attempt(used, 'quarantine')).toMatch(/^401.*revoked/);
  for (const client of ['hijacked-1', 'hijacked-2'])
    expect(await attempt(await tokenOf(client), 'quarantine')).toMatch(/^401.*quarantined/);
  await gateway.api('POST /api/reinstate', { agent: 'hijacked', reason: 'test', shares: ['100%'] });
  await getsBackIn('hijacked-1');
  expect(await attempt(used, 'quarantine')).toMatch(/^401.*revoked/);
  expect(seen('quarantine')).toBe(0);
});

test("a tenant's token has its own runs and budget, and cannot reach another tenant's", async () => {
  const [acme, globex] = await Promise.all([tokenOf('saas-acme'), tokenOf('saas-globex')]);
  for (const headers of [{}, { 'firebreak-run': 'same name' }]) {
    const outcomes = [];
    for (const token of [acme, globex, acme, acme, globex])
      outcomes.push(await attempt(token, 't', { headers }));
    expect(outcomes).toEqual(['ok', 'ok', 'ok', 'budget_exhausted', 'ok']);
  }
  const runs = await gateway.api('GET /api/runs', { agent: 'saas', tenant: 'shop-acme' });
  expect(runs).toHaveLength(2);
  const status = async (token, path, body = '{}') => (await post(gateway, token, body, { path })).status;
  expect(await status(globex, `/v1/runs/${runs[0].id}/close`)).toBe(404);
  expect(await status(globex, '/v1/runs', '{"tenant":"shop-acme"}')).toBe(403);
  expect(await status(acme, `/v1/runs/${runs[0].id}/close`)).toBe(200);

  await gateway.api('POST /api/quarantine', { agent: 'saas', tenant: 'shop-acme', reason: 'test' });
  const headers = { 'firebreak-run': 'later' };
  expect(await attempt(await tokenOf('saas-acme'), 't', { headers })).toMatch(/^401.*quarantined/);
  expect(await attempt(globex, 't', { headers })).toBe('ok');
});

test('operators get the access that their rule gives, under their own name', async () => {
  const [oncall, second, auditor] = await Promise.all(
    ['oncall', 'second', 'auditor'].map((client) => issuer.token(client, ADMIN)),
  );
  const stop = { scope: 'server:shop', reason: 'test' };
  expect(await gateway.api('GET /api/session', {}, second)).toEqual({
    name: 'oidc:second@example.com',
    access: 'approver',
  });
  await gateway.api('GET /api/status', {}, auditor);
  for (const token of [auditor, second])
    await expect(gateway.api('POST /api/stop', stop, token)).rejects.toMatchObject({ status: 403 });
  const env = { FIREBREAK_ADMIN_URL: gateway.adminUrl, FIREBREAK_ADMIN_TOKEN: oncall };
  expect((await firebreak(['stop', stop.scope, '--reason', 'test'], { env })).code).toBe(0);
  expect((await gateway.cli('status')).stdout).toContain('oidc:oncall@example.com');
  await gateway.api('POST /api/resume', stop, oncall);
});

test("an agent's token never opens the operator API, whatever else it claims", async () => {
  const operator = decodeJwt(await issuer.token('oncall', ADMIN));
  const used = await tokenOf('support-1');
  expect(await attempt(used, 'agent')).toBe('ok');
  for (const [token, status] of [
    [used, 401],
    [await issuer.sign({ ...operator, aud: [ADMIN, resource] }), 401],
    [await issuer.token('support-1', ADMIN), 403],
    [await issuer.token('stranger', ADMIN), 403],
  ])
    await expect(gateway.api('GET /api/status', {}, token)).rejects.toMatchObject({ status });
});

test('a reload judges every token afresh, and an issuer that is down refuses only new ones', async () => {
  const [support, unseen, brief] = await Promise.all(['support-1', 'support-1', 'brief-1'].map(tokenOf));
  expect(await attempt(brief, 'reload')).toBe('ok');
  const agents = { ...config.oidc.agents, rules: config.oidc.agents.rules.slice(0, 1) };
  gateway.writeConfig({ ...config, oidc: { agents } });
  await gateway.api('POST /api/reload');
  issuer.isDown = true;
  expect(await attempt(support, 'reload')).toMatch(/^503.*keys of the issuer.*502/);
  issuer.isDown = false;
  expect(await attempt(brief, 'reload')).toMatch(/^403.*no rule/);
  expect(await attempt(support, 'reload')).toBe('ok');
  issuer.isDown = true;
  expect([await attempt(support, 'reload'), await attempt(unseen, 'reload')]).toEqual(['ok', 'ok']);
  issuer.isDown = false;
});

test.each([
  [{ audience: undefined }, /audience: this is required/],
  [{ audience: ADMIN }, /must differ from the agents' audience/],
  [{ issuer: 'http://login.example.com' }, /https:\/\/ URL/],
  [{ issuer: 'http://localhost.example.com' }, /https:\/\/ URL/],
  [{ rules: [{ claims: {}, agent: 'support' }] }, /at least one claim/],
  [{ rules: [{ claims: { sub: 'a' }, agent: 'typo' }] }, /no agent "typo"/],
])('the config refuses %j', (change, message) => {
  const oidc = { ...config.oidc, agents: { ...config.oidc.agents, ...change } };
  expect(() => compileConfig({ ...config, oidc })).toThrow(message);
});

const TWO_HOURS_FAST = `data:text/javascript,const now = Date.now; Date.now = () => now() + 72e5;
  globalThis.Date = new Proxy(Date, { construct: (Real, args) => new Real(...(args.length ? args : [Date.now()])) })`;

describe.skipIf(lacksPostgres())('on a cluster', () => {
  test('a token has one key on all nodes, whatever their clocks, and a revocation on one binds the others', async () => {
    const cluster = await launchCluster({ ...config, listen: '127.0.0.1:0', cluster: { lease: '30s' } }, 1);
    try {
      await cluster.add({}, { nodeArgs: ['--import', TWO_HOURS_FAST.replace('?', '%3F')] });
      const [first, second] = cluster.nodes;
      const token = await tokenOf('support-1');
      const everywhere = (each) => Promise.all(cluster.nodes.map((node) => attempt(each, 'nodes', { node })));
      expect(await everywhere(token)).toEqual(['ok', 'ok']);
      expect(await first.api('POST /api/keys/revoke', { key: 'support' })).toHaveLength(1);
      for (const each of [token, await tokenOf('support-1')])
        expect(await everywhere(each)).toEqual(Array(2).fill(expect.stringMatching(/^401.*revoked/)));
      expect(seen('nodes')).toBe(2);
      await first.api('POST /api/keys/restore', { subject: 'support-1' });
      await getsBackIn('support-1', second);
    } finally {
      await cluster.stop();
    }
  });
});
