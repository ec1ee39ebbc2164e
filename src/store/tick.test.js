import { expect, test } from 'vitest';
import { callsPrepared, socketsRead } from './tick.js';

test('what a tick has read is prepared in time for its commit, however many steps that takes', async () => {
  const order = [];
  const committing = callsPrepared().then(() => order.push('commit'));
  const calls = [1, 50].map(async (steps) => {
    await socketsRead();
    for (let step = 0; step < steps; step++) await Promise.resolve();
    order.push(`prepared in ${steps}`);
  });
  await Promise.all([committing, ...calls]);
  expect(order).toEqual(['prepared in 1', 'prepared in 50', 'commit']);
});

test('one commit after another leaves the event loop its turn', async () => {
  await callsPrepared();
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));
  await callsPrepared();
  expect(hasTurned).toBe(true);
});
