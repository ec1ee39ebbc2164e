// Red and Green: work that is useful, and never urgent.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../../sdk/index.js';
import { using } from '../runs.js';
import type { ScriptedClient } from '../scripted-client.js';
import { RANGE } from './tools.js';

type Backtest = Record<'failures' | 'replays' | 'caught' | 'falseAlarms', number>;

const PAUSE_MS = 300;

/** Takes its time, and waits out a preemption. */
async function patiently<Data>(
  run: Run,
  range: ScriptedClient,
  tool: string,
  failures: number,
): Promise<Data> {
  await sleep(PAUSE_MS);
  await run.running();
  const reply = await range.call<Data>(tool, { failures, trial: run.id });
  if (reply.refusal?.code === 'paused') return patiently(run, range, tool, failures);
  if (!reply.ok) throw new Error(reply.text);
  return reply.data();
}

export const replayAttacks = (run: Run, count: number) =>
  using(run, RANGE, async (range) => {
    for (let n = 0; n < count; n++) await patiently(run, range, 'replay_spray', 5 + 5 * n);
  });

/** Raises a rule's threshold until no colleague trips it, and tries it a last time when Red is done. */
export const tuneRule = (run: Run, red: Promise<unknown>) =>
  using(run, RANGE, async (range) => {
    const backtest = (failures: number) => patiently<Backtest>(run, range, 'backtest', failures);
    let failures = 3;
    while ((await backtest(failures)).falseAlarms > 0) failures += 3;
    await Promise.allSettled([red]);
    return backtest(failures);
  });
