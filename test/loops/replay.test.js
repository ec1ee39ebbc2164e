import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { firebreak, launch } from '../support/launch.js';
import { startRun } from '../support/one-run.js';
import { startToolServer } from '../support/tool-server.js';

const folder = mkdtempSync(join(tmpdir(), 'firebreak-replay-'));
afterAll(() => rmSync(folder, { recursive: true }));

function replay(content, ...options) {
  writeFileSync(join(folder, 'runs'), content);
  return firebreak(['replay', 'runs', ...options], { cwd: folder });
}

async function verdicts(content, ...options) {
  const { stdout, stderr } = await replay(content, '--json', ...options);
  expect(stderr).toBe('');
  return JSON.parse(stdout).map(({ refusedAt, code }) => (code ? `${code} at ${refusedAt}` : refusedAt));
}

function under(config) {
  writeFileSync(join(folder, 'policy.yaml'), stringify(config));
  return ['-c', 'policy.yaml'];
}

describe('recorded runs', () => {
  const runOf = (id, length, callAt) =>
    JSON.stringify({ id, calls: Array.from({ length }, (_, n) => callAt(n)) });
  const lines = [
    runOf('stuck', 5, () => ({ tool: 'search', arguments: { query: 'x' }, result: '', readOnly: true })),
    runOf('paging', 30, (page) => ({ tool: 'list', arguments: { page }, result: [page], readOnly: true })),
  ];
  const plain = lines.join('\n');

  test.each([
    ['plain', plain],
    ['gzip', gzipSync(plain)],
    ['with a BOM, CRLF and blank lines', `\uFEFF${lines.join('\r\n\r\n')}\r\n`],
  ])('%s, with no config and no gateway', async (_, content) => {
    expect(await verdicts(content)).toEqual(['loop at 2', null]);
  });

  test("under a config whose server's URL is not set in this shell", async () => {
    const config = { servers: { app: { url: '${NO_SUCH_URL}' } }, agents: { one: { tools: ['app.*'] } } };
    expect(await verdicts(plain, ...under(config))).toEqual(['loop at 2', null]);
  });

  test('under a preset', async () => {
    expect(await verdicts(plain, '--preset', 'support')).toEqual(['loop at 3', 'budget_exhausted at 25']);
  });

  test("under a config's manifest and contracts, with its secrets unset", async () => {
    const config = under({
      servers: {
        crm: { url: 'http://127.0.0.1:1', headers: { key: `\${UNSET_KEY}` }, tools: { list: { cost: 1 } } },
      },
      agents: { a: { tools: ['crm.list'] } },
    });
    expect(await verdicts(plain, ...config)).toEqual(['not_allowed at 0', 'budget_exhausted at 10']);
  });

  test('a call that needs approval counts as granted, and is still judged', async () => {
    const config = under({
      servers: { crm: { url: 'http://127.0.0.1:1', tools: { '*': { approval: true } } } },
      agents: { a: { tools: ['crm.*'] } },
    });
    expect(await verdicts(plain, ...config)).toEqual(['loop at 2', null]);
  });

  test('for a person, it lists the refused runs and the totals', async () => {
    const { stdout } = await replay(plain);
    expect(stdout).toMatch(/stuck +5 +2 +loop +same_result/);
    expect(stdout).toContain(
      'Replayed 2 runs and 35 calls. 1 run would have met a refusal, with 3 calls to go.',
    );
  });

  test.each([
    ['runs:3: this is not JSON Lines', `${plain}\n{"id":`],
    ['runs:1: calls.0.tool', '{"calls":[{"result":1}]}'],
    ['Cannot read runs', gzipSync(plain).subarray(0, 60)],
  ])('bad input says: %s', async (message, content) => {
    expect(await replay(content)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });
});

describe('an audit export', () => {
  const agents = { live: { tools: ['*'] }, watched: { tools: ['*'], mode: 'observe' } };
  let servers;
  let exported;
  let servedLive;

  beforeAll(async () => {
    const server = await startToolServer({
      search: () => 'No results',
      get: ({ n }) => `${n} `.repeat(50_000),
    });
    servers = { s: { url: server.url, tools: { '*': { effect: 'read' } } } };
    const gateway = await launch({ servers, agents });
    try {
      const reworded = (n) => ['search', { query: `refund policy ${'abcdefghijkl'[n]}x` }];
      const play = async (agent, callAt) => (await startRun(gateway, agent, 's')).play(12, callAt);
      servedLive = (await play('live', reworded)).results.length;
      await play('watched', reworded);
      await play('live', (n) => ['get', { n }]);
      exported = (await gateway.cli('audit', 'export')).stdout;
    } finally {
      await gateway.stop();
      server.stop();
    }
  });

  test('is refused where the gateway refused, and where it would have refused the observed agent', async () => {
    const expected = [`loop at ${servedLive}`, `loop at ${servedLive}`, null];
    expect(await verdicts(exported)).toEqual(expected);
    expect(await verdicts(exported, ...under({ servers, agents }))).toEqual(expected);
  });

  test("shows what another policy would do, with an agent's runs sharing its daily budget", async () => {
    const live = { tools: ['*'], loops: 'off', daily: { steps: servedLive + 3 } };
    const config = under({ servers, agents: { live } });
    expect(await verdicts(exported, ...config, '--agent', 'live')).toEqual([null, 'budget_exhausted at 3']);
    expect((await replay(exported, ...config)).stderr).toContain('the config has no agent "watched"');
  });
});
