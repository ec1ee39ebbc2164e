// What every store must do. The same tests run on both.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { entryOf, link } from '../../src/store/journal-row.js';
import { openPostgresStore } from '../../src/store/postgres/store.js';
import { openSqliteStore } from '../../src/store/sqlite/store.js';
import { lacksPostgres, newDatabase } from '../support/postgres.js';

const ODD = [
  'a\0b',
  'a\\u0000b',
  '\ud800',
  '\ud801',
  '\ufffd\uffff"\\ud800"',
  `'"\\{},?$1`,
  'NULL',
  '',
  '😀',
  'é'.repeat(5000),
];

async function sqlite(cleanUp) {
  const folder = mkdtempSync(join(tmpdir(), 'firebreak-'));
  cleanUp(() => rmSync(folder, { recursive: true }));
  return () => openSqliteStore(folder);
}

async function postgres() {
  const url = await newDatabase();
  return () => openPostgresStore({ url, leaseMs: 60_000 });
}

describe.each(
  [sqlite, ...(lacksPostgres() ? [] : [postgres])].map((create) => ({ name: create.name, create })),
)('$name', ({ create }) => {
  let open;
  let store;
  let cleanUp;
  beforeEach(async () => {
    open = await create((work) => (cleanUp = work));
    store = await open();
  });
  afterEach(async () => {
    await store.close();
    cleanUp?.();
  });
  const reopen = async () => {
    await store.close();
    store = await open();
  };
  const put = (records) =>
    store.transact((state) =>
      Object.entries(records).forEach(([id, record]) => state.put('run', id, record)),
    );
  const journal = (...entries) =>
    store.transact((state) => entries.forEach((entry) => state.journal({ ...entry })));
  const reasons = async (query) =>
    (await store.rows({ limit: 99, ...query })).map((row) => entryOf(row).reason);

  test('a decision that throws leaves no trace on the others of its batch', async () => {
    const failing = store.transact((state) => {
      state.put('run', 'bad', {});
      state.journal({ type: 'stop', reason: 'bad' });
      throw new Error('no');
    });
    await Promise.all([expect(failing).rejects.toThrow('no'), put({ good: { n: 1 } })]);
    expect(await store.list('run')).toEqual([{ n: 1 }]);
    expect(await reasons()).toEqual([]);
  });

  test('a kind that had no records is seen to have one, and to lose it', async () => {
    const seen = () => store.transact((state) => ['a', 'b'].filter((id) => state.get('run', id)));
    expect(await seen()).toEqual([]);
    await put({ a: {} });
    expect(await seen()).toEqual(['a']);
    await store.transact((state) => [state.remove('run', 'a'), state.put('run', 'b', {})]);
    expect(await seen()).toEqual(['b']);
    await store.transact((state) => state.remove('run', 'b'));
    expect(await seen()).toEqual([]);
    await put({ a: {} });
    expect(await seen()).toEqual(['a']);
  });

  test('counts records by their fields, and finds text in the fields that are named', async () => {
    const runs = {
      a: { agent: 'support', tenant: 'acme', name: 'Ticket "7" 100%' },
      b: { agent: 'support', tenant: 'acme', name: 'nul\0' },
      c: { agent: 'support', tenant: 'globex' },
      d: { agent: 'ticketing', tenant: 'acme' },
    };
    await put(runs);
    const counts = await store.count('run', ['agent'], { tenant: 'acme' });
    expect(counts.sort((a, b) => a.count - b.count)).toEqual([
      { agent: 'ticketing', count: 1 },
      { agent: 'support', count: 2 },
    ]);
    const find = (text, ...fields) => store.list('run', { search: { text, fields } });
    expect(await find('tICKET', 'name', 'agent')).toEqual([runs.d, runs.a]);
    expect(await find('ticket', 'name')).toEqual([runs.a]);
    expect(await find('"7" 100%', 'name')).toEqual([runs.a]);
    expect(await find('_', 'name', 'agent')).toEqual([]);
  });

  test('finds entries by type, whether or not the index holds them', async () => {
    await journal(
      { type: 'admitted', reason: 'a' },
      { reason: 'b', type: 'admitted' },
      { details: { type: 'resume' }, type: 'stop', reason: 'c\0' },
    );
    expect(await reasons({ where: { type: 'admitted' } })).toEqual(['a', 'b']);
    expect(await reasons({ where: { type: 'stop' } })).toEqual(['c\0']);
    expect(await reasons({ where: { type: 'resume' } })).toEqual([]);
  });

  test('leaves out reads, and nothing that only looks like one', async () => {
    await journal(
      { type: 'admitted', effect: 'read', reason: 'read' },
      { type: 'settled', touches: { reads: ['"writes":'] }, reason: 'its result' },
      { type: 'admitted', target: '"effect":"read"', effect: 'write', reason: 'write' },
      { type: 'settled', touches: { writes: ['ticket'] }, reason: 'what it wrote' },
      { type: 'refused', effect: 'read', reason: 'refusal' },
    );
    expect(await reasons({ withoutReads: true })).toEqual(['write', 'what it wrote', 'refusal']);
  });

  test('any decisions give what a map gives, with a cold cache too', async () => {
    const model = new Map();
    const id = fc.constantFrom('a', 'b', ...ODD);
    const steps = fc.array(fc.record({ from: id, to: id, removes: fc.boolean() }), { maxLength: 12 });
    for (const [round, batch] of (await fc.sample(steps, { seed: 7, numRuns: 24 })).entries()) {
      if (round % 8 === 7) await reopen();
      const apply = ({ from, to, removes }, get, set, remove) => {
        const n = (get(from)?.n ?? 0) + 1;
        if (removes) remove(to);
        else set(to, { n, to });
        return n;
      };
      const bound = (target, names, ...args) => names.map((name) => target[name].bind(target, ...args));
      const got = batch.map((step) =>
        store.transact((state) => apply(step, ...bound(state, ['get', 'put', 'remove'], 'run'))),
      );
      expect(await Promise.all(got)).toEqual(
        batch.map((step) => apply(step, ...bound(model, ['get', 'set', 'delete']))),
      );
    }
    for (const each of ODD) expect(await store.get('run', each)).toEqual(model.get(each));
  });

  test('lists by id, highest first, and filters by fields', async () => {
    await put({
      a: { id: 'a', state: { type: 'ended' }, dueAt: 5 },
      B: { id: 'B', state: { type: 'running' }, note: 'a\0b' },
      c: { id: 'c', state: { type: 'running' }, note: 'ended' },
    });
    const ids = async (query) => (await store.list('run', query)).map(({ id }) => id).join('');
    expect(await ids()).toBe('caB');
    expect(await ids({ before: 'c', limit: 1 })).toBe('a');
    expect(await ids({ permanent: true })).toBe('cB');
    expect(await ids({ where: { 'state.type': 'ended', note: undefined } })).toBe('a');
    expect(await ids({ where: { note: null } })).toBe('a');
    expect(await ids({ where: { note: 'a\0b' } })).toBe('B');
  });

  test('gives what is due, oldest first, under its own id', async () => {
    await put({
      later: { dueAt: store.now() + 1e6 },
      never: { dueAt: Infinity },
      second: { dueAt: 2.5 },
      'a\0\ud800': { dueAt: 1 },
    });
    expect((await store.due(9)).map(({ id }) => id)).toEqual(['a\0\ud800', 'second']);
    await put({ second: {} });
    expect(await store.due(9)).toEqual([{ kind: 'run', id: 'a\0\ud800' }]);
  });

  test('keeps one chain across a restart, with odd text intact', async () => {
    const texts = ODD.filter((text) => text.isWellFormed());
    await journal(...texts.map((text) => ({ type: 'refused', reason: text, body: text, run: text })));
    await reopen();
    await journal({ type: 'stop', reason: 'last' });
    const rows = await store.rows({ limit: 99 });
    expect(rows.map(({ body }) => body)).toEqual([...texts, null]);
    for (const chain of new Set(rows.map((row) => row.chain))) {
      const own = await store.rows({ chain, limit: 99 });
      own.forEach(({ text, hash }, index) => expect(hash).toBe(link(own[index - 1]?.hash ?? chain, text)));
      const { position, hash } = own.at(-1);
      expect(await store.heads()).toContainEqual({ chain, seq: own.length, hash, position });
    }
    expect(await reasons({ where: { run: 'a\0b' } })).toEqual(['a\0b']);
    expect(await reasons({ where: { type: 'stop' } })).toEqual(['last']);
  });

  test('pages the journal both ways, and amends it without changing a hash', async () => {
    await journal(
      ...['a', 'b', 'c', 'd'].map((reason) => ({ type: 'stop', reason, run: 'r', body: reason })),
    );
    const [a, b, c, d] = await store.rows({ limit: 9 });
    expect(await reasons({ after: a.position, limit: 2 })).toEqual(['b', 'c']);
    expect(await reasons({ before: d.position, newestFirst: true, limit: 2 })).toEqual(['c', 'b']);
    await store.amend({
      remove: [a.position],
      erase: [b.position],
      replace: [{ position: c.position, text: '{}' }],
    });
    await store.purge();
    expect(await store.rows({ limit: 9 })).toEqual([
      { ...b, body: null },
      { ...c, text: '{}', body: null },
      d,
    ]);
    expect(await reasons({ where: { run: 'r' } })).toEqual(['b', 'd']);
  });

  test('announces an entry once, before its decision resolves', async () => {
    await put({ a: { n: 1 } });
    await reopen();
    const heard = [];
    store.events.on('entry', ({ count }) => heard.push(count));
    await store.transact((state) => state.journal({ type: 'stop', count: state.get('run', 'a')?.n }));
    expect(heard).toEqual([1]);
  });

  test('commits a batch of thousands of records', async () => {
    await put(Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [n, { n }])));
    expect(await store.list('run')).toHaveLength(20_000);
  });
});
