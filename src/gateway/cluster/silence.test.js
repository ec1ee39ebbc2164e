import { expect, test } from 'vitest';
import { Silence } from './silence.js';

test('a node is silent only once the same renewal has been seen for a whole lease', () => {
  const silence = new Silence();
  const node = { id: 'node_a', seenAt: 5, leaseMs: 3000 };
  expect(silence.outlastsLease(node, 1e9)).toBe(false);
  for (const at of [0, 1000, 2000]) silence.note([node], at);
  expect([2999, 3000].map((at) => silence.outlastsLease(node, at))).toEqual([false, true]);

  const renewed = { ...node, seenAt: 6 };
  expect(silence.outlastsLease(renewed, 3000)).toBe(false);
  silence.note([renewed], 3000);
  expect([5999, 6000].map((at) => silence.outlastsLease(renewed, at))).toEqual([false, true]);
});
