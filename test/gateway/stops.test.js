import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect, refusalOf, textOf } from '../support/clients.js';
import { firebreak, launch, onPostgres } from '../support/launch.js';
import { npmServer } from '../support/servers.js';
import { startToolServer } from '../support/tool-server.js';

let gateway;
let server;
let config;

beforeAll(async () => {
  server = await startToolServer({ work: () => new Promise(() => {}), quick: () => 'quick' });
  const agent = (tenant) => ({ tenant, tools: ['*'], loops: 'off' });
  config = {
    servers: {
      app: { url: server.url },
      other: { url: server.url },
      everything: npmServer('everything', ['stdio']),
    },
    agents: { target: agent('acme'), bystander: agent('globex') },
  };
  gateway = await launch(config);
});

afterAll(async () => {
  await gateway?.stop();
  server.stop();
});

const clientOf = async (agent, run = 'task') =>
  connect(gateway, await gateway.key(agent), { headers: { 'firebreak-run': run } });
const stop = (scope) => gateway.api('POST /api/stop', { scope, reason: 'test' });
const resume = (scope, token) => gateway.api('POST /api/resume', { scope, reason: 'test' }, token);

test.each(['global', 'agent:target', 'tenant:acme', 'server:app', 'tool:app.work', 'run:mine'])(
  'a stop on %s cuts the call upstream, refuses the next, and spares what is outside it',
  async (scope) => {
    const [target, bystander] = [await clientOf('target', 'mine'), await clientOf('bystander')];
    const before = server.callsTo('work').length;
    const running = target.call('app_work', { scope });
    await expect.poll(() => server.callsTo('work')).toHaveLength(before + 1);

    expect(await stop(scope)).toMatchObject({ cut: 1 });
    expect(refusalOf(await running).code).toBe('stopped');
    await expect.poll(() => server.callsTo('work').at(-1).signal.aborted).toBe(true);
    expect(refusalOf(await target.call('app_work', { next: true }))).toMatchObject({
      code: 'stopped',
      retryable: false,
    });
    expect(server.callsTo('work')).toHaveLength(before + 1);
    expect(refusalOf(await bystander.call('other_quick'))?.code).toBe(
      scope === 'global' ? 'stopped' : undefined,
    );

    await resume(scope);
    expect(textOf(await target.call('app_quick'))).toBe('quick');
  },
);

test('reading a resource or a prompt obeys a stop, and is journaled', async () => {
  const client = await clientOf('target', 'reader');
  const prompt = { name: 'everything_simple-prompt' };
  await expect.poll(async () => (await client.listResources()).resources).not.toHaveLength(0);
  const [{ uri }] = (await client.listResources()).resources;
  await Promise.all([client.readResource({ uri }), client.getPrompt(prompt)]);
  await stop('agent:target');
  await expect(client.readResource({ uri })).rejects.toThrow('stopped');
  await expect(client.getPrompt(prompt)).rejects.toThrow('stopped');
  await resume('agent:target');

  const { entries } = await gateway.api('GET /api/runs/:id', { id: 'reader' });
  const admitted = entries.filter(({ type }) => type === 'admitted').map(({ target }) => target);
  expect(admitted.sort()).toEqual(['everything.prompt:simple-prompt', `everything.resource:${uri}`]);
});

test('a stop on a name that does not exist fails, instead of stopping nothing', async () => {
  for (const scope of ['agent:targte', 'tool:app.wrok', 'tenant:acem', 'run:none', 'everything']) {
    expect((await gateway.cli('stop', scope, '--reason', 'test')).code).toBe(1);
  }
  expect((await gateway.cli('stop', 'agent:targte', '--reason', 'test')).stderr).toContain(
    'Did you mean target?',
  );
});

test('a stop survives kill -9; resume shows what it refused, asks first, and both are on record', async () => {
  const { key } = await gateway.api('POST /api/operators', { name: 'oncall' });
  const env = { FIREBREAK_ADMIN_URL: gateway.adminUrl, FIREBREAK_ADMIN_TOKEN: key };
  expect((await firebreak(['stop', 'agent:target', '--reason', 'refund storm'], { env })).code).toBe(0);
  await gateway.kill();
  await gateway.start();
  const client = await clientOf('target');
  for (const n of [1, 2, 3]) expect(refusalOf(await client.call('app_quick', { n })).code).toBe('stopped');

  const unconfirmed = await gateway.cli('resume', 'agent:target', '--reason', 'fixed');
  expect(unconfirmed.stdout).toMatch(
    /oncall stopped agent:target .*: refund storm\n.*\ntarget +app\.quick +3\n/,
  );
  expect(unconfirmed.code).toBe(1);
  expect(refusalOf(await client.call('app_quick')).code).toBe('stopped');
  expect((await gateway.cli('resume', 'agent:target', '--reason', 'fixed', '--yes')).code).toBe(0);
  expect(textOf(await client.call('app_quick'))).toBe('quick');

  const entries = JSON.parse((await gateway.cli('audit', 'tail', '--json')).stdout);
  expect(entries.findLast(({ type }) => type === 'stop')).toMatchObject({
    by: 'oncall',
    reason: 'refund storm',
  });
  expect(entries.findLast(({ type }) => type === 'resume')).toMatchObject({
    by: 'operator',
    reason: 'fixed',
    count: 4,
  });
});

test('a stop can be set while the gateway is down', async () => {
  await gateway.kill('SIGTERM');
  expect(await gateway.cli('stop', 'global', '--reason', 'before it starts')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(onPostgres ? '' : 'No gateway is running'),
  });
  await gateway.start();
  expect(refusalOf(await (await clientOf('target')).call('app_quick')).code).toBe('stopped');
  await resume('global');
});

test("a stop that finds another store than the running gateway's does not report success", async () => {
  gateway.writeConfig({ ...config, store: 'elsewhere' });
  const { code, stderr } = await gateway.cli('stop', 'global', '--reason', 'test');
  gateway.writeConfig(config);
  expect([code, stderr]).toEqual([1, expect.stringContaining('Nothing was stopped')]);
});

test('the config can require a second operator to resume', async () => {
  gateway.writeConfig({ ...config, resume: { secondOperator: true } });
  await gateway.api('POST /api/reload');
  await stop('global');
  expect([(await resume('global')).resumed, (await resume('global')).resumed]).toEqual([false, false]);
  const second = await gateway.api('POST /api/operators', { name: 'second' });
  expect((await resume('global', second.key)).resumed).toBe(true);
});
