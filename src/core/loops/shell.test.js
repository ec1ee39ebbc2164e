import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { conductOf } from './changes.js';
import { isShellRead } from './shell.js';

const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 500 });
const conduct = (name, args = {}) => conductOf({ name, args, contract: { effect: 'undeclared' } });

const READS = ['ls -la src', 'git status', 'grep -i cost a.txt', 'kubectl get pods', 'cd src && cat a.txt'];
const WAITS = ['sleep 30', 'sleep 5 && docker ps'];
const WRITES = ['rm a.txt', 'sort -o a.txt a.txt', 'find . -delete', 'echo 1 > a.txt', 'git push origin'];
const command = fc.constantFrom(...READS, ...WAITS, ...WRITES);

/** A command, and another way to type it. */
const respelt = fc
  .tuple(
    command,
    fc.array(fc.constantFrom(' ', '  ', '\t', ' \\\n  '), { minLength: 1 }),
    fc.constantFrom('', ' ', '\n'),
    fc.constantFrom('', ' ', '\n', ';', ' ;\n'),
  )
  .map(([plain, gaps, before, after]) => [
    plain,
    before + plain.replace(/ /g, (_, at) => gaps[at % gaps.length]) + after,
  ]);

test('spacing and line breaks do not change what a command is taken to do', async () => {
  await check(respelt, ([plain, typed]) => {
    expect(conduct('Bash', { command: typed })).toEqual(conduct('Bash', { command: plain }));
    expect(isShellRead(typed)).toBe(!WRITES.includes(plain));
  });
});

test('a command with a write anywhere in it is no read', async () => {
  const joint = fc.constantFrom(' && ', '; ', '\n', ' || ', ' | ', ' & ');
  await check(command, joint, fc.constantFrom(...WRITES), fc.boolean(), (other, between, write, isFirst) => {
    expect(isShellRead((isFirst ? [write, other] : [other, write]).join(between))).toBe(false);
  });
});

test("a tool's name means the same in every case style", async () => {
  const prefix = fc.constantFrom([], ['jira'], ['s3'], ['DB']);
  const deed = fc.constantFrom(['get', 'issue'], ['put', 'object'], ['get', 'or', 'create'], ['wait']);
  await check(prefix, deed, fc.constantFrom('-', '.', '/', ''), (first, rest, mark) => {
    const words = [...first, ...rest];
    const name = words.map((word) => (mark ? word : word[0].toUpperCase() + word.slice(1))).join(mark);
    expect(conduct(name)).toEqual(conduct(words.join('_')));
  });
});

test('a query that writes is known by any spacing and case', async () => {
  const query = fc.constantFrom('insert into t values (1)', 'create (n)', 'grant select on t to bob');
  await check(query, fc.constantFrom(' ', '  ', '\n', '\t'), fc.boolean(), (plain, gap, isUpper) => {
    const typed = (isUpper ? plain.toUpperCase() : plain).replaceAll(' ', gap);
    expect(conduct('query', { sql: typed }).writes).toBe(true);
  });
});

test('any name and arguments get a verdict that does not contradict itself', async () => {
  const scraps = fc.string({
    unit: fc.oneof(command, fc.constantFrom(...' \n\\\'"|&;<>$()\ud800'.split(''))),
  });
  const args = fc.dictionary(fc.constantFrom('command', 'sql', 'q'), fc.oneof(scraps, fc.jsonValue()));
  await check(fc.string({ unit: 'binary' }), args, (name, given) => {
    const { reads, writes, mayChange } = conduct(name, given);
    expect(reads && mayChange).toBe(false);
    expect(writes && !mayChange).toBe(false);
  });
});
