import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{src,test}/**/*.test.js'],
    // The tests often wait for timers and processes, so one file more than there are cores keeps them all busy.
    maxWorkers: availableParallelism() + 1,
    // Most of the suite's time goes on starting gateways and commands.
    env: { NODE_COMPILE_CACHE: `${import.meta.dirname}/node_modules/.cache/node` },
    // Generous, because they only end a test that is stuck. No test asserts on speed.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
