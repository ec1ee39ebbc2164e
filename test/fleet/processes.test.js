import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { refusalOf } from '../support/clients.js';
import { CLI, launch } from '../support/launch.js';
import { gate, startToolServer } from '../support/tool-server.js';
import { exec, handle, isAlive, open, start, stateOf } from './support.js';

const LEASE_MS = 3 * 1000;
const WORKER = fileURLToPath(new URL('worker.js', import.meta.url));
/** Prints who it is and leaves a grandchild that ignores SIGTERM. */
const SLEEPER = `(trap '' TERM; exec sleep 100) & echo "{\\"run\\":\\"$FIREBREAK_RUN\\",\\"pids\\":[$$,$!]}"; wait`;

let gateway;
let server;
let key;

beforeAll(async () => {
  server = await startToolServer({ look: () => 'seen', hang: () => gate().opened });
  const settings = {
    servers: {
      lab: {
        url: server.url,
        headers: { 'x-token': '${LAB_TOKEN}', 'x-lake': '${LAKE:-none}' },
        tools: { '*': { effect: 'read' } },
      },
    },
    agents: {
      worker: { tools: ['lab.*'], blackboard: 'tenant' },
      idler: { limits: { idle: '1s' }, tools: ['lab.*'] },
    },
    supervisor: { heartbeat: '1s' },
  };
  gateway = await launch(settings, { env: { LAB_TOKEN: 'upstream-secret-1' } });
  // Workers find the gateway at the same address after a restart.
  gateway.writeConfig({ ...settings, listen: new URL(gateway.url).host });
  key = await gateway.key('worker');
});

afterAll(async () => {
  await gateway.stop();
  server.stop();
});

function statusOf(pid) {
  const [, state, parent] = /\) (\w) (\d+) /.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  return { state, parent: Number(parent) };
}

const startWorker = (lock) => start([WORKER, lock], { FIREBREAK_URL: gateway.url, FIREBREAK_KEY: key });

test.concurrent.for(['SIGKILL', 'SIGSTOP'])(
  'after %s a worker is reaped with its calls, lock, key and children',
  async (signal, { expect }) => {
    const worker = startWorker(signal);
    const told = await worker.next();
    const run = handle(gateway, told);
    const place = { board: 'tenant', key: signal };
    const hanging = run.call('lab_hang', { signal });
    const upstream = () => server.callsTo('hang').find(({ args }) => args.signal === signal);
    await expect.poll(upstream).toBeDefined();
    const rival = await open(gateway, key);
    await expect.poll(rival.now).toBe('running');
    await expect(rival.board('lock', place)).rejects.toMatchObject({ code: 'conflict', status: 409 });

    worker.child.kill(signal);
    expect(refusalOf(await hanging)).toMatchObject({ code: 'run_ended' });
    expect(await run.now()).toBe('ended: lease lost');
    expect(await stateOf(gateway, told.child)).toBe('ended: parent ended');
    await expect.poll(() => upstream().signal.aborted).toBe(true);
    expect(refusalOf(await run.call('lab_look'))).toMatchObject({ code: 'run_ended' });
    expect(server.callsTo('look')).toEqual([]);
    const heir = await open(gateway, key);
    await expect.poll(heir.now).toBe('running');
    expect((await heir.board('lock', place)).fence).toBeGreaterThan(told.fence);

    if (signal === 'SIGKILL') return;
    worker.child.kill('SIGCONT');
    worker.child.stdin.write('from a zombie\n');
    expect(await worker.next()).toEqual({ code: 'run_ended' });
    expect(await heir.board('read', place)).toMatchObject({ version: 0 });
  },
);

test.concurrent('a pause suspends a program, and neither it nor its children lose their leases', async ({
  expect,
}) => {
  const running = exec(gateway, ['--agent', 'worker', '--', process.execPath, WORKER, 'paused']);
  const { id } = await running.next();
  const { parent } = await gateway.api('GET /api/runs/:id', { id });
  await gateway.api('POST /api/runs/:id/pause', { id: parent });
  // Only time can show that a lease is not lost.
  await sleep(1.5 * LEASE_MS);
  expect(await stateOf(gateway, id)).toBe('paused');
  await gateway.api('POST /api/runs/:id/resume', { id: parent });
  running.child.stdin.end('after the pause\n');
  // Its lock went with the pause, and the fence says so.
  expect(await running.next()).toEqual({ code: 'conflict' });
  expect(await running.exited).toBe(0);
});

test.concurrent('a pause suspends every process of a tree, and closing its root leaves none', async ({
  expect,
}) => {
  const inner = `"${process.execPath}" "${CLI}" exec -- sh -c "$SLEEPER"`;
  const root = exec(gateway, ['--agent', 'worker', '--', 'sh', '-c', `${inner} & ${inner} & ${SLEEPER}`], {
    SLEEPER,
  });
  const members = [await root.next(), await root.next(), await root.next()];
  const pids = members.flatMap((member) => member.pids);
  const runs = await Promise.all(members.map(({ run }) => gateway.api('GET /api/runs/:id', { id: run })));
  const top = runs.find(({ parent }) => !parent);
  expect(runs.filter(({ parent }) => parent === top.id)).toHaveLength(2);
  expect(pids.filter(isAlive)).toHaveLength(6);

  if (process.platform === 'linux') {
    // The order in which each `exec` hears of a pause is chance. This is the worst: the inner ones hear last.
    const inners = pids
      .map((pid) => statusOf(pid).parent)
      .filter((pid) => ![...pids, root.child.pid].includes(pid));
    // An orphan's parent would be a process that this test did not start.
    expect(inners.map((pid) => pids.includes(statusOf(pid).parent))).toEqual([true, true]);
    for (const pid of inners) process.kill(pid, 'SIGSTOP');
    await gateway.api('POST /api/runs/:id/pause', { id: top.id });
    await expect.poll(() => pids.map((pid) => statusOf(pid).state)).toEqual(Array(6).fill('T'));
  }

  expect((await gateway.cli('run', 'close', top.id)).code).toBe(0);
  expect(await root.exited).not.toBe(0);
  expect(root.stderr).toContain('This run has ended (closed).');
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});

test.concurrent.for([
  ['exec is killed', 'ended: lease lost', ({ child }) => child.kill('SIGKILL')],
  ['the program is frozen', 'ended: lease lost', (_, { pids }) => process.kill(pids[0], 'SIGSTOP')],
  [
    'the run is stopped',
    'ended: closed',
    (_, { run }) => gateway.api('POST /api/stop', { scope: `run:${run}`, reason: 'test' }),
  ],
  ['it only heartbeats', 'ended: stalled', () => {}, 'idler'],
])('no process is left when %s', async ([, ending, act, agent = 'worker'], { expect }) => {
  const running = exec(gateway, ['--agent', agent, '--', 'sh', '-c', SLEEPER]);
  const told = await running.next();
  await act(running, told);
  await expect.poll(() => stateOf(gateway, told.run)).toBe(ending);
  await expect.poll(() => told.pids.filter(isAlive)).toEqual([]);
  expect(await running.exited).not.toBe(0);
});

test.concurrent("exec passes signals and the exit status, and gives the run's key but no other secret", async ({
  expect,
}) => {
  const program =
    'process.on("SIGINT", () => process.exit(7)); console.log(JSON.stringify(process.env)); setInterval(() => {}, 1e3)';
  const secrets = {
    LAB_TOKEN: 'upstream-secret-1',
    LAKE: 'postgres://lab:hunter2@db/lake',
    FIREBREAK_ADMIN_TOKEN: gateway.token,
    OPENAI_API_KEY: 'sk-real',
  };
  const running = exec(
    gateway,
    ['--agent', 'worker', '--input', '{"a":1}', '--', process.execPath, '-e', program],
    { ...secrets, 'spring.profile': 'dev' },
  );
  const env = await running.next();
  expect(env).toMatchObject({
    FIREBREAK_URL: gateway.url,
    'spring.profile': 'dev',
    FIREBREAK_INPUT: '{"a":1}',
    OPENAI_API_KEY: env.FIREBREAK_KEY,
  });
  for (const secret of Object.values(secrets)) expect(JSON.stringify(env)).not.toContain(secret);
  expect(await handle(gateway, { key: env.FIREBREAK_KEY }).show()).toMatchObject({
    id: env.FIREBREAK_RUN,
    input: { a: 1 },
  });
  running.child.kill('SIGINT');
  expect(await running.exited).toBe(7);
  expect(await stateOf(gateway, env.FIREBREAK_RUN)).toBe('ended: closed');
  expect(await exec(gateway, ['--agent', 'worker', '--', 'no-such-program']).exited).toBe(127);
});

test('a gateway that is down for longer than a lease reaps the dead and spares the healthy', async () => {
  const [healthy, dead] = [startWorker('healthy'), startWorker('dead')];
  const [kept, lost] = await Promise.all([healthy.next(), dead.next()]);
  await gateway.kill();
  dead.child.kill('SIGKILL');
  await sleep(LEASE_MS);
  await gateway.start();
  await expect.poll(() => stateOf(gateway, lost.id)).toBe('ended: lease lost');
  expect(await stateOf(gateway, kept.id)).toBe('running');
  healthy.child.stdin.write('still here\n');
  expect(await healthy.next()).toEqual({ key: 'healthy', version: 1 });
});
