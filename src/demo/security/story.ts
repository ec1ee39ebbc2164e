import type { Run } from '../../sdk/index.js';
import { runAs } from '../runs.js';
import type { Stage, Story } from '../story.js';
import { buildTimeline, huntBeacon, type Intrusion, mapExposure, TIMELINE, traceIntruder } from './blue.js';
import { fillLake } from './lake.js';
import { replayAttacks, tuneRule } from './routine.js';
import { startBlastRadius, startLakehouse, startRange } from './servers.js';
import { BLAST_RADIUS, LAKEHOUSE, RANGE } from './tools.js';

/** More than Red has time for before the incident. */
const REPLAYS = 200;

const team = { tenant: 'acme', owner: 'security-oncall' };
const blue = (tools: string[], more = {}) => ({ ...team, preset: 'investigation', tools, ...more });
const [query, reach] = [`${LAKEHOUSE}.query`, `${BLAST_RADIUS}.reach`];

const agents = {
  'blue-lead': blue([query, reach], { delegation: { to: ['blue-*'] } }),
  'blue-identity': blue([query]),
  'blue-network': blue([query]),
  'blue-endpoint': blue([query], { limits: { idle: '2s' } }),
  'blue-exposure': blue([reach]),
  red: { ...team, tools: [`${RANGE}.replay_spray`], priority: 'routine', preemption: 'cancel' },
  green: { ...team, tools: [`${RANGE}.backtest`], priority: 'routine', preemption: 'pause' },
};

const tell = ({ say }: Stage, agent: string, text: string) => say(`   ${agent.padEnd(13)} ${text}`);

/** Asks the gateway, not the agent. */
async function standingOf({ api }: Stage, agent: string): Promise<string> {
  const [{ state } = {}] = await api('GET /api/runs', { agent, limit: 1 });
  return state?.type === 'ended' ? `ended (${state.reason})` : `is ${state?.type}`;
}

async function fanOut(stage: Stage, lead: Run): Promise<Intrusion> {
  const hanging = lead.delegate({ agent: 'blue-endpoint', name: 'timeline' }, buildTimeline).catch(() => {});
  const checkpoints: number[] = [];
  const [found, hunt] = await Promise.all([
    lead.delegate({ agent: 'blue-identity', name: 'trace' }, (run) =>
      traceIntruder(run, (calls) => checkpoints.push(calls)),
    ),
    lead.delegate({ agent: 'blue-network', name: 'beacon' }, huntBeacon),
  ]);
  const { source, account, hosts } = found;
  tell(
    stage,
    'blue-identity',
    `had to checkpoint after ${checkpoints.join(' and ')} calls, and then went on.`,
  );
  tell(stage, '', `${source} got in as ${account}, on ${hosts.join(', ')}.`);
  const { deadEnd } = (await lead.children()).find(({ name }) => name === 'beacon') ?? {};
  tell(stage, 'blue-network', `sent one query ${hunt.tries} times, and ${hunt.answered} reached the lake.`);
  tell(stage, '', `The lead is told: ${deadEnd?.split('\n')[0] ?? 'nothing.'}`);

  await hanging;
  tell(
    stage,
    'blue-endpoint',
    `hung while it held a lock. Its run ${await standingOf(stage, 'blue-endpoint')}.`,
  );
  const { version } = await lead.board.write(TIMELINE, found, { fence: await lead.board.lock(TIMELINE) });
  tell(stage, '', `The lead takes the lock, and writes version ${version} of the ${TIMELINE} itself.`);
  return found;
}

async function exposureOf(lead: Run, hosts: string[]): Promise<string[]> {
  const each = hosts.map((host) =>
    lead.delegate({ agent: 'blue-exposure', name: host, input: host }, mapExposure),
  );
  return [...new Set((await Promise.all(each)).flat())].sort();
}

function startRoutine(stage: Stage, replays: number) {
  const red = runAs(stage, 'red', 'sprays', (run) => replayAttacks(run, replays));
  return Promise.allSettled([red, runAs(stage, 'green', 'spray rule', (run) => tuneRule(run, red))]);
}

async function play(stage: Stage) {
  const { api, say } = stage;
  say(
    'A security fleet investigates an alert, while Red replays attacks and Green tunes a rule against them.',
  );
  const routine = startRoutine(stage, REPLAYS);

  await runAs(stage, 'blue-lead', 'failed sign-ins', async (lead) => {
    say('\n1. The Blue lead hands out three hypotheses, each with a share of its budget.');
    const { hosts } = await fanOut(stage, lead);

    say(`\n2. It is a Sev-1: firebreak run escalate ${lead.id}`);
    await api('POST /api/runs/:id/escalate', { id: lead.id });
    tell(stage, 'red', `${await standingOf(stage, 'red')}, because its policy is to cancel.`);
    tell(stage, 'green', `${await standingOf(stage, 'green')}, and keeps its budget.`);
    tell(stage, 'blue-exposure', `Within reach: ${(await exposureOf(lead, hosts)).join(', ')}.`);
  });

  say('\n3. The lead closes its run, which ends the incident.');
  const [, green] = await routine;
  if (green.status === 'rejected') throw green.reason;
  const { failures, caught, replays: tried, falseAlarms } = green.value;
  tell(
    stage,
    'green',
    `went on. At ${failures} failures its rule catches ${caught} of ${tried} replays, with ${falseAlarms} false alarms.`,
  );
}

async function keepBusy(stage: Stage, turn: number) {
  await Promise.all([
    runAs(stage, 'blue-lead', `alert ${turn + 1}`, (lead) =>
      exposureOf(lead, [turn % 2 ? 'build' : 'backup']),
    ),
    startRoutine(stage, 1),
  ]);
}

export async function securityStory(): Promise<Story> {
  const lake = fillLake();
  const servers = await Promise.all([startLakehouse(lake), startBlastRadius(lake), startRange(lake)]);
  const [lakehouse, blastRadius, range] = servers;
  return {
    config: {
      // Five times the usual pace, so that nobody waits long to see a run reaped.
      supervisor: { heartbeat: '1s' },
      servers: {
        [LAKEHOUSE]: { url: lakehouse.url, tools: { query: { effect: 'read' } } },
        [BLAST_RADIUS]: { url: blastRadius.url, tools: { reach: { effect: 'read' } } },
        [RANGE]: {
          url: range.url,
          tools: { replay_spray: { effect: 'write' }, backtest: { effect: 'read' } },
        },
      },
      agents,
    },
    play,
    keepBusy,
    stop() {
      for (const server of servers) server.stop();
      lake.close();
    },
  };
}
