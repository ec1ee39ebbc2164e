import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { ConfigError } from './file.js';
import { loadConfig } from './load.js';
import { locateHome } from './locate.js';

const folder = mkdtempSync(join(tmpdir(), 'firebreak-config-'));
const path = join(folder, 'firebreak.yaml');
afterAll(() => rmSync(folder, { recursive: true }));

function load(text) {
  writeFileSync(path, text);
  return loadConfig(path);
}

const CLEAN = `servers:
  billing:
    url: http://127.0.0.1:9001/mcp
    tools:
      issue_credit:
        caps:
          - { sum: args.amount, per: args.ticket, max: 50 }
agents:
  support:
    tenant: café
    tools: [billing.*]
    limits: { steps: 25, cost: 2.00, time: 1h30m }
`;

test('defaults bind loopback, and keep the store out of the folder that agents work in', () => {
  const { settings, home } = load(CLEAN);
  expect([settings.listen, settings.admin]).toEqual(
    [7700, 7701].map((port) => ({ host: '127.0.0.1', port })),
  );
  expect(home.startsWith(folder)).toBe(false);
});

test('limits are read exactly', () => {
  expect(load(CLEAN).policy.agents.get('support').limits).toMatchObject({
    steps: 25,
    costMicros: 2_000_000,
    timeMs: 5_400_000,
  });
});

test.each([
  ['a byte order mark', `\ufeff${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['comments', `# Ours\n${CLEAN.replaceAll('\n', ' # why\n')}`],
  ['no last line break', CLEAN.trimEnd()],
])('a file with %s is the same config', (_, text) => {
  expect(load(text).version).toBe(load(CLEAN).version);
});

test.each([
  ['limits:', 'limts:', 12, 'Did you mean "limits"?'],
  ['1h30m', '90', 12, 'expected a time with its unit'],
  ['steps: 25', 'steps: -1', 12, 'expected a whole number'],
  ['[billing.*]', '[biling.*]', 11, 'Did you mean "billing"?'],
  ['sum: args.amount', 'sum: "args.amount +"', 7, 'not a valid CEL expression'],
  ['sum: args.amount', 'sum: arg.amount', 7, 'arg'],
  ['http://127.0.0.1:9001/mcp', '${NO_SUCH_VARIABLE}', 3, 'NO_SUCH_VARIABLE is not set'],
  ['    tenant:', '\ttenant:', 10, 'Indent with spaces'],
  ['    tools: [billing.*]', '    tenant: again', 11, 'Remove one of the two'],
])('%s mistyped as %s names the file, the line and the fix', (right, wrong, line, fix) => {
  const mistyped = () => load(CLEAN.replace(right, () => wrong));
  expect(mistyped).toThrow(`${path}:${line}: `);
  expect(mistyped).toThrow(fix);
});

test('a file in another encoding is refused, instead of misread', () => {
  expect(() => load(Buffer.from(CLEAN, 'latin1'))).toThrow('Save it as UTF-8');
});

test('hundreds of agents can share their settings through an alias', () => {
  const others = Array.from({ length: 300 }, (_, index) => `  a${index}: { <<: *shared, owner: me }\n`);
  const { policy } = load(CLEAN.replace('support:', 'support: &shared') + others.join(''));
  expect(policy.agents.get('a299')).toMatchObject({ tenant: 'café', owner: 'me' });
});

test.each([
  ['first', `store: data\n${CLEAN}`],
  ['last, with comments', `---\n# {ours}\n${CLEAN}store: data # not *here`],
  ['quoted', `${CLEAN}"store": 'data'\n`],
  ['on its own line', `store:\n# why\n\n  data\n${CLEAN}`],
  ['as a default', `${CLEAN}store: \${NO_SUCH_VARIABLE:-data}\n`],
  ['as `home`', `store: postgres://db/firebreak\n${CLEAN}home: data\n`],
  ['by an alias', `${CLEAN.replace('café', '&name data')}store: *name\n`],
  ['in an indented file', `${CLEAN}store: data\n`.replace(/^/gm, '  ')],
  ['in JSON', '{\nagents: {},\n "store": "data"\n}'],
])('commands find the same home as the gateway when it is named %s', (_, text) => {
  expect([load(text).home, locateHome(path)]).toEqual([join(folder, 'data'), join(folder, 'data')]);
});

test.each(['tools: [billing.*', 'tenant: "open', 'store: elsewhere'])(
  'a section that ends in `%s` does not hide the home from a stop',
  (typed) => {
    writeFileSync(path, `${CLEAN}    ${typed}\nstore: data\n`);
    expect(locateHome(path)).toBe(join(folder, 'data'));
  },
);

test('an alias inside its own anchor is a mistake, and no crash', () => {
  expect(() => load('agents: &all\n  one: *all\n')).toThrow(`${path}:2: `);
});

test('a damaged file is refused as a mistake, or else gives commands the home that it gives the gateway', async () => {
  const marks = [...'\n \t"\'[]{}#|>?-:'.split(''), '&a ', '*a', '<<: ', '${', '\n---\n', '\nhome: own\n'];
  const slips = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...marks), fc.nat(2)), { maxLength: 3 });
  const property = fc.property(slips, (all) => {
    let text = `tenants: {}\nstore: data\n${CLEAN}`;
    for (const [place, mark, cut] of all) {
      const at = place % (place % 2 ? text.length : 30);
      text = text.slice(0, at) + mark + text.slice(at + cut);
    }
    writeFileSync(path, text);
    const home = locateHome(path);
    try {
      expect(loadConfig(path).home).toBe(home);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
