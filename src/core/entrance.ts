import { type Call, targetOf } from './call.js';
import { isIncident } from './fleet/slots.js';
import { agentOf, issuerOf, type Key, keyProblem } from './keys.js';
import type { Agent, Policy } from './policy.js';
import { takeProbationPlace } from './ramp.js';
import { takeToken } from './rate.js';
import { type Refusal, refusal } from './refusal.js';
import {
  endedRefusal,
  findRun,
  openRun,
  pausedRefusal,
  type Run,
  runStateRefusal,
  updateRun,
} from './runs.js';
import type { State } from './state.js';
import { countRefusal, findStop, stoppedRefusal } from './stops.js';

export type Refused = { refusal: Refusal; tenant?: string; run?: string };

export const deadKeyRefusal = (problem: string): Refusal =>
  refusal('not_allowed', `This agent's key ${problem}. Do not retry; an operator must issue a new key.`, {
    rule: 'key',
  });

export function identify(
  state: State,
  policy: Policy,
  keyHash: string,
): { key: Key; agent: Agent } | Refused {
  const key = state.get('key', keyHash);
  const problem = keyProblem(key, state.now, issuerOf(state, key));
  const agent = key?.role === 'agent' ? agentOf(policy, key) : undefined;
  if (problem || !key || !agent)
    return { refusal: deadKeyRefusal(problem ?? 'belongs to no configured agent') };
  return { key, agent };
}

export const takeRunToken = (state: State, agent: Agent, tenant: string) =>
  takeToken(state, 'new runs', `${agent.name}:${tenant}`, agent.runRate) ??
  takeProbationPlace(state, agent.name, tenant);

/** The first checks of every call: key, stops, run state, rate. Gives the call's run, opened if it is new. */
export function enterRun(
  state: State,
  policy: Policy,
  call: Call,
  hasRateToken: boolean,
): { agent: Agent; run: Run } | Refused {
  const identity = identify(state, policy, call.keyHash);
  if ('refusal' in identity) return identity;
  const { key, agent } = identity;
  const tenant = key.tenant ?? agent.tenant;
  if (tenant === undefined) {
    const message =
      'This key serves many tenants and cannot make calls. Open a run with POST /v1/runs and use its key.';
    return { refusal: refusal('not_allowed', message, { rule: 'tenant' }) };
  }

  // JWTs can give one agent a key for each tenant, and no name may lead from one to another's run.
  const hint =
    key.run || tenant === agent.tenant
      ? call.run
      : { ...call.run, name: `${encodeURIComponent(tenant.toWellFormed())}/${call.run.name}` };
  const run = findRun(state, agent, key, hint);
  // Refused calls count as activity, so that an agent cannot wait out a halt while it keeps calling.
  if (run && run.activeAt !== state.now) updateRun(state, run.id, { activeAt: state.now });
  const refuse = (refusal: Refusal) => ({ refusal, tenant, run: run?.id });
  if (!agent.serves(tenant)) return refuse(unservedRefusal(tenant));
  if (key.run && !run) return refuse(endedRefusal('forgotten'));

  const stop = findStop(state, {
    agent: agent.name,
    tenant,
    run: run?.id,
    server: call.server,
    name: call.name,
    isModel: call.isModel,
  });
  if (stop) {
    countRefusal(state, stop, agent.name, targetOf(call));
    return refuse(stoppedRefusal(stop.id));
  }

  const blocked =
    (run && runStateRefusal(run)) ??
    // The scheduler preempts routine runs. This covers the moment before it has, and runs not yet opened.
    ((run ?? agent.fleet).priority === 'routine' && isIncident(state)
      ? pausedRefusal('preempted')
      : undefined) ??
    (hasRateToken ? undefined : takeToken(state, 'calls', `${agent.name}:${tenant}`, agent.rate)) ??
    (run ? undefined : takeRunToken(state, agent, tenant));
  if (blocked) return refuse(blocked);
  const id = call.id.replace(/^call/, 'run');
  return {
    agent,
    run: run ?? openRun(state, { id, agent: agent.name, tenant, priority: agent.fleet.priority, ...hint }),
  };
}

export const unservedRefusal = (tenant: string) =>
  refusal('not_allowed', `This agent does not serve the tenant ${JSON.stringify(tenant)}.`, {
    rule: 'tenant',
  });

/** The first checks of whatever a run does through the run API: the same as a call's. */
export function enterOwnRun(
  state: State,
  policy: Policy,
  keyHash: string,
): { agent: Agent; run: Run } | Refused {
  const identity = identify(state, policy, keyHash);
  if ('refusal' in identity) return identity;
  const { key, agent } = identity;
  if (!key.run) {
    const message = "This needs a run's key. Open a run with POST /v1/runs and use the key that it gives.";
    return { refusal: refusal('not_allowed', message, { rule: 'run' }) };
  }
  const run = state.get('run', key.run);
  if (!run) return { refusal: endedRefusal('forgotten') };
  const stop = findStop(state, { agent: agent.name, tenant: run.tenant, run: run.id });
  const blocked = stop
    ? stoppedRefusal(stop.id)
    : (runStateRefusal(run) ?? takeToken(state, 'calls', `${agent.name}:${run.tenant}`, agent.rate));
  return blocked ? { refusal: blocked } : { agent, run };
}
