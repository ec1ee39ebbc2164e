import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connect, refusalOf, textOf } from '../support/clients.js';
import { launchCluster } from '../support/cluster.js';
import { launch } from '../support/launch.js';
import { logIn, startOAuthServer } from '../support/oauth-server.js';
import { lacksPostgres } from '../support/postgres.js';
import { startToolServer } from '../support/tool-server.js';

let upstream, hosted, gateway, client, key;

const configFor = (url) => ({
  servers: { notes: { url, tools: { '*': { effect: 'read' } } } },
  agents: { support: { tools: ['notes.*'], loops: 'off' } },
});
const find = (caller = client) => caller.call('notes_find');
const expectWorking = async () => expect(textOf(await find())).toBe('found');
async function expectAdvice() {
  const result = await find();
  expect(textOf(result)).toContain('`firebreak login notes`');
  expect(refusalOf(result)).toMatchObject({ code: 'unavailable', retryable: false });
}

beforeAll(async () => {
  upstream = await startToolServer({
    find: () => 'found',
    leak: () => upstream.requests.at(-1).authorization,
  });
  hosted = await startOAuthServer(upstream);
  gateway = await launch(configFor(hosted.url));
  client = await connect(gateway, (key = await gateway.key('support')));
});

afterAll(async () => {
  await gateway.stop();
  hosted.stop();
  upstream.stop();
});

test('before a sign-in, and after one that is declined, a refusal names the command', async () => {
  await expectAdvice();
  hosted.consents = false;
  expect(await logIn(gateway, 'notes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('access_denied'),
  });
  hosted.consents = true;
  await expectAdvice();
  expect((await gateway.cli('check')).stdout).toContain('firebreak login notes');
});

function alter(changes) {
  const before = Object.fromEntries(Object.keys(changes).map((name) => [name, hosted[name]]));
  Object.assign(hosted, changes);
  onTestFinished(() => void Object.assign(hosted, before));
}

test.each([
  ['does not say that it supports PKCE', () => ({ code_challenge_methods_supported: undefined })],
  // This address leads to the same server, but is no name for loopback.
  ['not an https:// URL', ({ port }) => ({ authorization_endpoint: `http://0.0.0.0:${port}/authorize` })],
])('nobody is sent to an authorization server of which it is said: %s', async (message, metadataAt) => {
  alter({ metadata: metadataAt(new URL(hosted.url)), authorizations: [] });
  expect(await logIn(gateway, 'notes')).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(hosted.authorizations).toEqual([]);
});

test("another issuer's error is not shown, and a server without metadata is still named as the resource", async () => {
  const answer = { iss: 'https://other.example', error_description: 'Call this number' };
  alter({ consents: false, answer, hasResourceMetadata: false });
  const { code, stderr } = await logIn(gateway, 'notes');
  expect.soft([code, stderr]).toEqual([1, expect.stringContaining('Issuer mismatch')]);
  expect.soft(stderr).not.toContain('Call this number');
  expect(hosted.authorizations.at(-1).resource).toEqual(new URL(hosted.url));
});

test("a sign-in discovers, registers and uses PKCE, ignores another sign-in's answer, and works at once", async () => {
  let strayStatus;
  const stray = async ({ searchParams }) => {
    strayStatus = (await fetch(`${searchParams.get('redirect_uri')}?code=other&state=other`)).status;
  };
  expect(await logIn(gateway, 'notes', stray)).toMatchObject({ code: 0, stdout: 'Signed in to notes.\n' });
  expect(strayStatus).toBe(400);
  expect(hosted.authorizations.at(-1)).toMatchObject({ scopes: ['notes'], resource: new URL(hosted.url) });
  await expectWorking();
  expect(await gateway.cli('check')).toMatchObject({ code: 0, stdout: expect.stringContaining('2 tools') });
});

test('no token reaches an agent, the store or the log, and the sign-in outlives a restart', async () => {
  expect(textOf(await client.call('notes_leak'))).toBe('Bearer [redacted]');
  await gateway.kill();
  const written = await gateway.stored();
  for (const token of hosted.issued) expect([written, gateway.log].join().includes(token)).toBe(false);
  await gateway.start();
  client = await connect(gateway, key);
  await expectWorking();
  expect(hosted.refreshes).toBe(0);
});

test('a refused token is refreshed once for many calls, and a short one before it is refused', async () => {
  hosted.lifeSeconds = 1;
  hosted.accessTokens.clear();
  await Promise.all(Array.from({ length: 10 }, expectWorking));
  expect(hosted.refreshes).toBe(1);
  hosted.lifeSeconds = 3600;
  await expect.poll(() => expectWorking().then(() => hosted.refreshes), { interval: 200 }).toBe(2);
});

test('an authorization server that is down does not end the sign-in', async () => {
  hosted.isDown = true;
  hosted.accessTokens.clear();
  expect(textOf(await find())).toContain('could not refresh');
  hosted.isDown = false;
  await expectWorking();
});

test('a call that needs a wider scope is refused with the scope and the command', async () => {
  alter({ wantedScope: 'notes:write' });
  await expectAdvice();
  expect(textOf(await find())).toContain('"notes:write"');
});

test('an expired sign-in names the command in every refusal and in an alert, until the next one', async () => {
  hosted.accessTokens.clear();
  hosted.refreshTokens.clear();
  for (let calls = 0; calls < 7; calls++) await expectAdvice();
  const alerts = async () =>
    (await gateway.api('GET /api/alerts')).filter(({ type }) => type === 'login_expired');
  expect(await alerts()).toMatchObject([
    { next: 'firebreak login notes', affected: { agents: ['support'] } },
  ]);
  await logIn(gateway, 'notes');
  await expectWorking();
  expect((await alerts())[0].resolvedAt).toBeDefined();
});

test('the tokens do not follow a server to another URL, and logout deletes them', async () => {
  const elsewhere = await startToolServer({ find: () => 'elsewhere' });
  onTestFinished(elsewhere.stop);
  gateway.writeConfig(configFor(elsewhere.url));
  await gateway.api('POST /api/reload');
  await expectAdvice();
  expect(await gateway.cli('logout', 'notes')).toMatchObject({ code: 0 });
  expect(textOf(await find())).toBe('elsewhere');
  expect((await logIn(gateway, 'notes')).stderr).toContain('it asks for no sign-in');
  expect(elsewhere.requests.filter(({ authorization }) => authorization)).toEqual([]);
});

test.skipIf(lacksPostgres())(
  'the nodes of a cluster share one sign-in, and only one of them refreshes it',
  async () => {
    const { nodes, stop } = await launchCluster(configFor(hosted.url), 2);
    onTestFinished(stop);
    await logIn(nodes[0], 'notes');
    const shared = await nodes[0].key('support');
    const callers = await Promise.all(nodes.map((node) => connect(node, shared)));
    const answers = async () => (await Promise.all(callers.map(find))).map(textOf);
    await expect.poll(answers).toEqual(['found', 'found']);
    hosted.refreshes = 0;
    hosted.accessTokens.clear();
    expect(await answers()).toEqual(['found', 'found']);
    expect(hosted.refreshes).toBe(1);
  },
);
