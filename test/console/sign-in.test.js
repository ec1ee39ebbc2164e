import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchCluster } from '../support/cluster.js';
import { launch } from '../support/launch.js';
import { lacksPostgres } from '../support/postgres.js';

const config = { agents: { support: {} } };
let gateway;
beforeAll(async () => (gateway = await launch(config, { args: ['--console-link'] })));
afterAll(() => gateway.stop());

const ask = (node, method, path, headers, body) =>
  fetch(node.adminUrl + path, {
    method,
    headers: { 'content-type': 'application/json', ...headers },
    body: body && JSON.stringify(body),
  });
const statusWith = async (headers, node = gateway) => (await ask(node, 'GET', '/api/status', headers)).status;
const codeIn = (link) => /#code=(\S+)/.exec(link)[1];
const tokenFor = async (name, access) => (await gateway.api('POST /api/operators', { name, access })).key;

async function signIn(credential, node = gateway, headers = {}) {
  const response = await ask(node, 'POST', '/api/session', headers, credential);
  const setCookie = response.headers.get('set-cookie');
  const { proof } = await response.json();
  return {
    status: response.status,
    setCookie,
    headers: { cookie: setCookie?.split(';')[0], 'firebreak-proof': proof },
  };
}

test('`serve` puts no link in a log unless it is asked to', async () => {
  const service = await launch(config);
  await service.stop();
  expect(service.printed).toContain('run `firebreak console` for a link');
  expect(service.printed + service.log).not.toContain('#code=');
});

test('the links of `serve` and `console` sign in once, however many try at the same time', async () => {
  for (const printed of [gateway.printed, (await gateway.cli('console')).stdout]) {
    expect(printed).toContain(`${gateway.adminUrl}/#code=`);
    const tries = await Promise.all([1, 2, 3].map(() => signIn({ code: codeIn(printed) })));
    expect(tries.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 401, 401]);
    expect(await statusWith(tries.find(({ status }) => status === 200).headers)).toBe(200);
  }
});

test('the cookie is HttpOnly and SameSite, and neither it nor the proof works alone', async () => {
  const [{ setCookie, headers }, other] = [
    await signIn({ token: ` ${gateway.token}\n` }),
    await signIn({ token: gateway.token }),
  ];
  expect(setCookie).toMatch(/HttpOnly; SameSite=Strict/);
  expect(setCookie).not.toContain(gateway.token);
  expect(await statusWith(headers)).toBe(200);
  for (const half of [
    { cookie: headers.cookie },
    { ...headers, cookie: '' },
    { ...other.headers, cookie: headers.cookie },
  ]) {
    expect(await statusWith(half)).toBe(401);
    expect(
      (await ask(gateway, 'POST', '/api/stop', half, { scope: 'global', reason: 'forged' })).status,
    ).toBe(401);
  }
  expect(await gateway.api('GET /api/stops')).toEqual([]);
  expect(
    (await signIn({ token: gateway.token }, gateway, { origin: 'https://localhost' })).setCookie,
  ).toContain('Secure');
});

test("an agent's key does not sign in, and a session makes no link", async () => {
  for (const credential of [{ token: await gateway.key('support') }, { code: gateway.token }, {}])
    expect(await signIn(credential)).toMatchObject({ status: 401, setCookie: null });
  const { headers } = await signIn({ token: gateway.token });
  expect((await ask(gateway, 'POST', '/api/session/link', headers)).status).toBe(401);
});

test("a session has its token's access and name, and dies with it", async () => {
  const token = await tokenFor('second', 'viewer');
  const newCode = async () => codeIn((await gateway.api('POST /api/session/link', {}, token)).path);
  const [{ headers }, unused] = [await signIn({ code: await newCode() }), await newCode()];
  expect(await (await ask(gateway, 'GET', '/api/session', headers)).json()).toEqual({
    name: 'second',
    access: 'viewer',
  });
  expect((await ask(gateway, 'POST', '/api/stop', headers, { scope: 'global', reason: 'no' })).status).toBe(
    403,
  );
  expect((await gateway.api('GET /api/journal', { type: 'signed_in', by: 'second' })).entries).toHaveLength(
    1,
  );

  await gateway.api('POST /api/keys/revoke', { key: token });
  expect(await statusWith(headers)).toBe(401);
  expect((await signIn({ code: unused })).status).toBe(401);
});

test('pages come with a strict policy and need no sign-in, and no other file is served', async () => {
  for (const path of ['/', '/approvals', '/runs/run_1', '/tools/billing.issue_credit', '/incidents/inc_1']) {
    const { status, headers } = await ask(gateway, 'GET', path);
    expect([status, headers.get('content-type')]).toEqual([200, 'text/html; charset=utf-8']);
    expect(headers.get('content-security-policy')).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
  }
  for (const path of [
    '/assets/..%2f..%2ffirebreak.js',
    '/assets/missing.js',
    '/firebreak.js',
    '/api/missing',
  ])
    expect((await ask(gateway, 'GET', path)).status).toBe(404);
});

test('the code comes compressed to a browser that takes it, and is kept', async () => {
  const [path] = /\/assets\/[\w-]+\.js/.exec(await (await ask(gateway, 'GET', '/')).text());
  const [packed, plain] = await Promise.all(
    ['gzip', 'identity'].map((encoding) => ask(gateway, 'GET', path, { 'accept-encoding': encoding })),
  );
  expect([packed, plain].map(({ headers }) => headers.get('content-encoding'))).toEqual(['gzip', null]);
  expect(packed.headers.get('cache-control')).toContain('immutable');
  expect(await packed.text()).toBe(await plain.text());
});

test.skipIf(lacksPostgres())('a link, its session and signing out work on any node', async () => {
  const {
    nodes: [one, two],
    stop,
  } = await launchCluster({ ...config, cluster: { lease: '30s' } }, 2);
  try {
    const { headers } = await signIn({ code: codeIn((await one.cli('console')).stdout) }, two);
    expect(await statusWith(headers, one)).toBe(200);
    await ask(one, 'DELETE', '/api/session', headers);
    expect(await statusWith(headers, two)).toBe(401);
  } finally {
    await stop();
  }
});
