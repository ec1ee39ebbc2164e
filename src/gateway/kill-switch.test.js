import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { loadConfig } from '../config/load.js';
import { actorFor, callBy, enter, policyFor } from '../recovery/drill/cast.js';
import { openSqliteStore } from '../store/sqlite/store.js';
import { Gateway } from './gateway.js';
import { resumeScope, stopScope } from './kill-switch.js';

let folder;
let gateway;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'firebreak-'));
  const path = join(folder, 'firebreak.yaml');
  writeFileSync(path, 'store: data\n');
  gateway = new Gateway(loadConfig(path), openSqliteStore(join(folder, 'data')));
});

afterEach(async () => {
  await gateway.store.close();
  rmSync(folder, { recursive: true });
});

const stop = (reason) => stopScope(gateway, 'global', 'operator', reason);
const reasonInForce = () => gateway.decide((state) => state.get('stop', 'global')?.reason);

test('a stop goes ahead of the decisions that were waiting', async () => {
  const [seen] = await Promise.all([reasonInForce(), stop('urgent')]);
  expect(seen).toBe('urgent');
});

test('a resume that was waiting does not lift a later stop', async () => {
  await stop('earlier');
  await Promise.all([resumeScope(gateway, 'global', 'operator', 'mended'), stop('later')]);
  expect(await reasonInForce()).toBe('later');
});

test.each([
  ['real', 1],
  ['_drill', 0],
])('a stop that overtakes a result of the agent %s leaves %i for an operator', async (name, kept) => {
  const actor = actorFor('drill', name);
  const policy = policyFor(gateway.policy, [actor]);
  await gateway.decide((state) => enter(state, actor));
  const tool = {
    dispatch(_, report) {
      report({ type: 'result', result: { status: 'ok', body: '{}' } });
      void stop('overtaking');
      return { stage: 'sent', cancel() {} };
    },
  };
  const { refusal } = await gateway.propose(callBy(actor, policy), tool, policy).answer;
  expect(refusal.code).toBe('stopped');
  expect(await gateway.store.list('held')).toHaveLength(kept);
});
