// Several stores on one database, and a network that fails between them.
import { once } from 'node:events';
import pg from 'pg';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { urgent } from '../../src/store/batcher.js';
import { MAX_COMMIT_CHARS } from '../../src/store/postgres/bounded-draft.js';
import { LOCKS, MIGRATIONS } from '../../src/store/postgres/schema.js';
import { openPostgresStore } from '../../src/store/postgres/store.js';
import { startFaultyLink } from '../support/faulty-link.js';
import { lacksPostgres, newDatabase, sql } from '../support/postgres.js';

describe.skipIf(lacksPostgres())('PostgreSQL', () => {
  let url;
  let link;
  let opened;
  beforeEach(async () => {
    url = await newDatabase();
    link = await startFaultyLink(url);
    opened = [];
  });
  afterEach(async () => {
    link.heal();
    await Promise.all(opened.map((store) => store.close()));
    link.stop();
  });
  async function open(through = url, leaseMs = 30_000) {
    const store = await openPostgresStore({ url: through, leaseMs });
    opened.push(store);
    return store;
  }
  const three = () => Promise.all([open(), open(), open()]);
  const times = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));
  const increment = (state) => {
    const n = (state.get('run', 'counter')?.n ?? 0) + 1;
    state.put('run', 'counter', { n });
    state.journal({ type: 'admitted', reason: 'incremented', count: n });
    return n;
  };
  const counted = async (store) =>
    (await store.rows({ limit: 1e4 })).map(({ text }) => JSON.parse(text).count);

  test('nodes that start together migrate once, lose no update, and journal in the order of their commits', async () => {
    const stores = await three();
    await times(12, async (caller) => {
      for (let call = 0; call < 25; call++) await stores[caller % 3].transact(increment);
    });
    expect(await counted(stores[0])).toEqual(Array.from({ length: 300 }, (_, index) => index + 1));
    expect(await stores[0].heads()).toHaveLength(3);
  });

  test('of decisions that each need the others to be absent, one wins', async () => {
    const stores = await three();
    for (let round = 0; round < 40; round++) {
      const won = await times(3, (own) =>
        stores[own].transact((state) => {
          if ([0, 1, 2].some((other) => state.get('run', `${round}:${other}`))) return false;
          state.put('run', `${round}:${own}`, {});
          return true;
        }),
      );
      expect(won.filter(Boolean)).toHaveLength(1);
    }
  });

  test('a queue whose keys depend on a contended record gives each item once', async () => {
    const stores = await three();
    await stores[0].transact((state) => {
      for (let n = 0; n < 150; n++) state.put('run', `item${n}`, { n });
    });
    const pop = (state) => {
      const id = `item${increment(state) - 1}`;
      const { n } = state.get('run', id) ?? {};
      state.remove('run', id);
      return n;
    };
    const popped = new Set();
    await times(3, async (own) => {
      for (let call = 0; call < 50; call++) popped.add(await stores[own].transact(pop));
    });
    expect([...popped].filter(Number.isInteger)).toHaveLength(150);
  });

  test('a cursor does not pass an entry that commits late', async () => {
    const [slow, quick, reader] = await three();
    await slow.transact(increment);
    // A batch updates its chain last, so this holds it between taking its position and committing.
    const blocker = new pg.Client(url);
    await blocker.connect();
    await blocker.query('BEGIN; SELECT FROM firebreak.chains WHERE seq = 1 FOR UPDATE');
    const waiting = (event) =>
      sql(url, 'SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = $1', [
        event,
      ]);
    const late = slow.transact(increment);
    await expect.poll(() => waiting('transactionid')).toHaveLength(1);
    await quick.transact((state) => state.journal({ type: 'admitted', count: 3 }));
    const page = counted(reader);
    await expect.poll(() => waiting('advisory')).toHaveLength(1);
    await blocker.end();
    await late;
    expect(await page).toEqual([1, 2, 3]);
  });

  test('a batch whose acknowledgement is lost counts once', async () => {
    const store = await open(link.url);
    const lost = link.loseAcknowledgement('incremented');
    expect(await store.transact(increment)).toBe(1);
    await lost;
    expect(await store.transact(increment)).toBe(2);
    expect(await counted(store)).toEqual([1, 2]);
  });

  test('a batch that arrives after its node has reconnected is refused', async () => {
    const store = await open(link.url);
    const delayed = link.delay('unconditional');
    await store.transact((state) => state.journal({ type: 'admitted', reason: 'unconditional', count: 1 }));
    const deliver = await delayed;
    await deliver();
    expect(await counted(store)).toEqual([1]);
  });

  test('a commit that is found only after an outage is reported, and an insistent one is not made again', async () => {
    const store = await open(link.url, 4000);
    void link.loseAcknowledgement('incremented', { thenSilence: true });
    const late = [];
    const outcomes = await Promise.allSettled([
      store.insist(increment),
      store.transact(increment, (n) => late.push(n)),
    ]);
    expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
    link.heal();
    await expect.poll(() => late).toEqual([2]);
    expect(await store.transact(increment)).toBe(3);
  });

  describe('large records', () => {
    const ids = ['a', 'b', 'c'];
    const body = 'x'.repeat(MAX_COMMIT_CHARS);
    const putLarge = (id) => (state) => {
      state.put('held', id, { result: { body } });
      return increment(state);
    };
    /** The ids of one kind, grouped by the commit that wrote them. */
    const commitsOf = async (kind) =>
      (
        await sql(
          url,
          'SELECT array_agg(id ORDER BY id) AS ids FROM firebreak.records WHERE kind = $1 GROUP BY version ORDER BY 1',
          [kind],
        )
      ).map((row) => row.ids);

    test('are written one to a commit and in order, and an urgent decision goes ahead of the rest', async () => {
      const store = await open();
      const renewal = once(store.events, 'entry').then(() => store.transact(urgent(increment)));
      const small = (id) => store.transact((state) => state.put('held', id, {}));
      const all = [...ids.map((id) => store.transact(putLarge(id))), store.transact(increment)];
      await Promise.all([small('d'), small('e')]);
      expect([await Promise.all(all), await renewal]).toEqual([[1, 3, 4, 5], 2]);
      expect(await commitsOf('held')).toEqual([['a'], ['b'], ['c'], ['d', 'e']]);
    });

    test('are fetched one to a commit, and each only once', async () => {
      const store = await open();
      for (const id of ids) await store.transact(putLarge(id));
      const parse = vi.spyOn(JSON, 'parse');
      onTestFinished(() => parse.mockRestore());
      const measure = (id) => (state) =>
        state.put('run', id, { n: state.get('held', id)?.result.body.length });
      const fetched = () => parse.mock.calls.filter(([text]) => text.length > body.length).length;
      expect(await Promise.all(ids.map((id) => store.transact(measure(id)).then(fetched)))).toEqual([
        1, 2, 3,
      ]);
      expect(await commitsOf('run')).toEqual([['a'], ['b'], ['c'], ['counter']]);
      const together = (state) => ids.map((id) => state.get('held', id)?.result.body.length);
      expect(await store.transact(together)).toEqual(ids.map(() => body.length));
    });

    test('that were left out of a commit found late are still owed, ahead of an urgent decision', async () => {
      const store = await open(link.url, 4000);
      void link.loseAcknowledgement('incremented', { thenSilence: true });
      const late = [];
      const insisting = ids.map((id) => store.insist(putLarge(id), () => late.push(id)));
      await expect(Promise.any(insisting)).rejects.toThrow();
      link.heal();
      await expect.poll(() => store.transact(urgent(increment))).toBe(4);
      expect(late).toEqual(['a']);
      expect(await commitsOf('held')).toEqual([['a'], ['b'], ['c']]);
    });
  });

  test('a node that dies holding a lock stalls the others only for a moment', async () => {
    const [dying, other] = await Promise.all([open(link.url, 4000), open()]);
    await other.transact(increment);
    // Its first attempt saw no counter. Only the second, made under lock, writes this.
    const died = link.dieBefore('under lock');
    const stalled = dying.transact((state) =>
      state.put('run', 'note', { text: increment(state) > 1 && 'under lock' }),
    );
    await died;
    await other.transact(increment);
    await stalled;
    expect(await counted(other)).toEqual([1, 2, 3]);
  });

  test('entries are relayed once and in order, even when their notification is lost', async () => {
    const [deaf, other] = await Promise.all([open(link.url, 4000), open()]);
    const heard = [];
    deaf.events.on('relayed', ({ reason }) => heard.push(reason));
    const stop = (store, reason) => store.transact((state) => state.journal({ type: 'stop', reason }));
    await stop(deaf, 'own');
    await stop(other, 'first');
    await expect.poll(() => heard).toEqual(['first']);
    link.deaden();
    await stop(other, 'second');
    await expect.poll(() => deaf.peers.catchUp().then(() => heard)).toEqual(['first', 'second']);
  });

  test('a chain is used again once its writer has gone', async () => {
    for (let start = 0; start < 3; start++) {
      const store = await open();
      await store.transact(increment);
      await opened.pop().close();
      const held = `SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE classid = ${LOCKS.chainClass} AND datname = current_database()`;
      await expect.poll(() => sql(url, held)).toEqual([]);
    }
    expect(await (await open()).heads()).toMatchObject([{ seq: 3 }]);
  });

  test('a new format waits until no node is using the old one', async () => {
    await open();
    const format = MIGRATIONS.push('CREATE TABLE added ()');
    onTestFinished(() => MIGRATIONS.pop());
    await expect(open()).rejects.toThrow('Stop every node first');
    await opened.pop().close();
    await expect.poll(() => open()).toBeDefined();
    expect(await sql(url, 'SELECT version FROM firebreak.format')).toEqual([{ version: format }]);
  });

  test("the server's time limits do not cut short a wait for another node's migration", async () => {
    await sql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET lock_timeout = 1`);
    expect(await three()).toHaveLength(3);
  });

  test('says why a database cannot be used, without its password', async () => {
    await open();
    await sql(url, 'UPDATE firebreak.format SET version = 99');
    const error = await open(url.replace('@', ':hunter2@')).catch((thrown) => thrown);
    expect(error.message).toMatch(/format 99, from a later Firebreak/);
    expect(error.message).not.toContain('hunter2');
    await expect(open(url.replace('@', ':hunter/2@'))).rejects.toThrow(/^(?!.*hunter).*percent-encode/);
    await expect(open(await newDatabase("ENCODING 'LATIN1' TEMPLATE template0"))).rejects.toThrow('LATIN1');
  });
});
