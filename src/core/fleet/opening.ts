// Opens runs through the run API: roots, and children by delegation.

import { identify, type Refused, takeRunToken } from '../entrance.js';
import { journalOnce } from '../flood.js';
import { canonical, type Json } from '../json.js';
import { createKey } from '../keys.js';
import type { Agent, Policy } from '../policy.js';
import { versionFor } from '../ramp.js';
import { type Refusal, refusal } from '../refusal.js';
import { openRun, pausedRefusal, type Run, updateRun } from '../runs.js';
import type { State } from '../state.js';
import { findStop, stoppedRefusal } from '../stops.js';
import { SECOND } from '../units.js';
import { grantLease } from './leases.js';
import { invalid, type Opener, type Plan, planChild, planRoot, type RunRequest } from './plans.js';
import { lend } from './shares.js';
import { countOf, hasRoom, rootOf } from './slots.js';

/** The whole queue holds this many tenants' worth. */
const QUEUE_TENANTS = 10;

function inputRefusal({ name, fleet }: Agent, input: Json = null): Refusal | undefined {
  const fault = fleet.checkInput?.(JSON.parse(canonical(input)) as Json);
  if (!fault) return undefined;
  const parameter = ['input', fault.path.slice(0, 100)].filter(Boolean).join('.');
  const message = `\`${parameter}\` ${fault.problem}, by the schema of ${name}. Fix that and try again.`;
  return refusal('invalid_arguments', message, { rule: 'schema', parameter });
}

/** Whether the run starts at once, waits its turn, or finds the queue full. */
function placeOf(state: State, policy: Policy, { opening, parent }: Plan): 'running' | 'queued' | Refusal {
  const { priority = 'normal', tenant } = opening;
  if (!opening.isSupervised)
    return hasRoom(state, policy, { ...opening, priority }) ? 'running' : pausedRefusal('preempted');
  const { queue } = policy.supervisor;
  const queued = countOf(state, 'queued');
  const isFull = countOf(state, `queued:${tenant}`) >= queue || queued >= queue * QUEUE_TENANTS;
  // A slot that has just come free belongs to those who are waiting for it.
  const goesFirst = queued === 0 || isFull || parent !== undefined || priority === 'critical';
  if (goesFirst && hasRoom(state, policy, { ...opening, priority }, parent)) return 'running';
  if (!isFull) return 'queued';
  const message = 'Every slot is taken and the queue is full, so no run was opened. Try again later.';
  return refusal('overloaded', message, { rule: 'queue', retryAfterMs: 5 * SECOND });
}

function adopt(state: State, parent: Run, child: Run): void {
  const familyOf = (id: string) => state.get('family', id) ?? { children: [], descendants: 0 };
  updateRun(state, parent.id, lend(parent, child.share));
  const own = familyOf(parent.id);
  state.put('family', parent.id, { ...own, children: [...own.children, child.id] });
  const root = rootOf(parent).id;
  state.put('family', root, { ...familyOf(root), descendants: familyOf(root).descendants + 1 });
}

/** Opens a run for one tenant, with a key that works for it alone. An agent's key opens a root, and a run's a child. */
export function openScopedRun(state: State, policy: Policy, request: RunRequest & { keyHash: string }) {
  const identity = identify(state, policy, request.keyHash);
  if ('refusal' in identity) return identity;
  const { key, agent } = identity;
  const plan = key.run ? planChild(state, policy, key, request) : planRoot(key, agent, request);
  const outcome = carryOut(state, policy, plan, key, request);
  if ('refusal' in outcome) {
    const { code, rule, scope } = outcome.refusal;
    const entry = {
      type: 'run_refused',
      agent: agent.name,
      tenant: key.tenant ?? agent.tenant,
      run: key.run,
      code,
      rule,
      scope,
    } as const;
    journalOnce(state, `run_refused:${code}:${rule}:${key.run ?? agent.name}`, () => entry);
  }
  return outcome;
}

/** An operator opens a root for an agent, under the same rules. */
export function openForOperator(state: State, policy: Policy, request: RunRequest, by: string) {
  const agent = policy.agents.get(request.agent ?? '');
  if (!agent) return invalid(`There is no agent ${request.agent}.`);
  const opener = { holder: agent.name };
  return carryOut(state, policy, planRoot(opener, agent, request), opener, request, by);
}

function carryOut(
  state: State,
  policy: Policy,
  plan: Plan | Refused,
  key: Opener,
  request: RunRequest,
  by?: string,
): { run: Run } | Refused {
  if ('refusal' in plan) return plan;
  const { agent, opening, parent, bounds } = plan;
  const { tenant } = opening;
  const stop = findStop(state, { agent: agent.name, tenant });
  if (stop) return { refusal: stoppedRefusal(stop.id) };
  const misfit = (parent || request.input !== undefined) && inputRefusal(agent, request.input);
  const place = misfit || placeOf(state, policy, plan);
  if (typeof place !== 'string') return { refusal: place };
  const limited = takeRunToken(state, agent, tenant);
  if (limited) return { refusal: limited };

  const version = versionFor(state, policy, agent.name, tenant);
  const run = openRun(state, { ...opening, agent: version }, place);
  if (place === 'queued') state.sync();
  if (parent) adopt(state, parent, run);
  if (run.isSupervised) grantLease(state, policy, run);
  const input = request.input === undefined ? undefined : canonical(request.input);
  state.put('task', run.id, { keyHash: request.runKeyHash, opener: key.holder, input });
  createKey(
    state,
    {
      hash: request.runKeyHash,
      role: 'agent',
      holder: version,
      run: run.id,
      issuer: key.issuer ?? key.hash,
      tenant,
      bounds,
      ttlMs: (key.expiresAt ?? Infinity) - state.now,
    },
    by,
  );
  return { run };
}
