import { callRoll } from './nodes.js';
import type { Policy } from './policy.js';
import { CommandError, type Refusal, refusal } from './refusal.js';
import type { Ancestor } from './run.js';
import type { State } from './state.js';
import { SECOND } from './units.js';

export interface Stop {
  /** The scope: `global`, `agent:A`, `tenant:T`, `server:S`, `tool:S.T`, `model:P.M` or `run:R`; or a quarantine's. */
  id: string;
  by: string;
  reason: string;
  at: number;
  /** What it has refused, as counts by agent and target. */
  refused: { agent: string; target: string; count: number }[];
  /** The first of two operators, where the config asks for two. */
  resumeRequestedBy?: string;
  /** What each node of a cluster answers to confirm it. */
  rollCall?: number;
  /** Set on a quarantine, which distrusts all that its agent has produced since that time. */
  quarantine?: { incident: string; since: number };
  /** Only a drill's stop lifts itself, in case its gateway dies. */
  dueAt?: number;
}

export interface Subject {
  agent: string;
  tenant?: string;
  run?: string;
  ancestors?: Ancestor[];
  server?: string;
  name?: string;
  isModel?: boolean;
}

const MAX_REFUSED_ROWS = 50;

/** Who sets a drill's stops. No operator can have this name. */
export const DRILL = '(drill)';
/** Whether an agent is a drill's. No configured name can start so. */
export const isSynthetic = (agent: string) => agent.startsWith('_');
/** A global stop for a drill's synthetic agents alone. */
export const SYNTHETIC_GLOBAL = 'global:synthetic';
const DRILL_STOP_MS = 30 * SECOND;

/** A scope of its own, so that `resume` cannot lift a quarantine and reinstatement cannot lift a stop. */
export const quarantineScope = (agent: string, tenant?: string) =>
  tenant === undefined ? `quarantine:${agent}` : `quarantine:${agent}:${tenant}`;

/** Whether a quarantine distrusts what an agent produced at some time. */
export function isDistrusted(state: State, agent: string, tenant: string, producedAt: number): boolean {
  return [quarantineScope(agent), quarantineScope(agent, tenant)].some(
    (scope) => producedAt >= (state.get('stop', scope)?.quarantine?.since ?? Infinity),
  );
}

/** Every scope whose stop covers this work. */
export function scopesOf({ agent, tenant, run, ancestors, server, name, isModel }: Subject): string[] {
  const scopes = ['global', `agent:${agent}`, quarantineScope(agent)];
  if (isSynthetic(agent)) scopes.push(SYNTHETIC_GLOBAL);
  if (tenant !== undefined) scopes.push(`tenant:${tenant}`, quarantineScope(agent, tenant));
  if (server !== undefined) scopes.push(`server:${server}`);
  if (name !== undefined) scopes.push(`${isModel ? 'model' : 'tool'}:${server}.${name}`);
  if (run !== undefined) scopes.push(`run:${run}`);
  // A child works for its ancestors, so whatever stops one of them stops it.
  for (const each of ancestors ?? []) scopes.push(...scopesOf({ agent: each.agent, tenant, run: each.id }));
  return scopes;
}

export function findStop(state: State, subject: Subject): Stop | undefined {
  const ancestors = subject.run === undefined ? undefined : state.get('run', subject.run)?.ancestors;
  for (const scope of scopesOf(ancestors ? { ...subject, ancestors } : subject)) {
    const stop = state.get('stop', scope);
    if (stop) return stop;
  }
  return undefined;
}

// The reason stays out of the message: it is the operators' note, and the agent may be hostile.
export const stoppedRefusal = (scope: string): Refusal =>
  refusal(
    'stopped',
    (scope.startsWith('quarantine:')
      ? 'This agent is quarantined. '
      : `An operator has stopped ${scope === 'global' ? 'all agents' : scope}. `) +
      'Do not retry or look for another way. End the task and report that it was stopped.',
    { scope },
  );

export function countRefusal(state: State, stop: Stop, agent: string, target: string): void {
  const find = (agent: string, target: string) =>
    stop.refused.find((row) => row.agent === agent && row.target === target) ?? { agent, target, count: 0 };
  const own = find(agent, target);
  const row = own.count > 0 || stop.refused.length < MAX_REFUSED_ROWS ? own : find('(others)', '(others)');
  const refused = [...stop.refused.filter((other) => other !== row), { ...row, count: row.count + 1 }];
  state.put('stop', stop.id, { ...stop, refused });
}

export function setStop(state: State, scope: string, by: string, reason: string): Stop {
  // Stopping again keeps the first stop's record, and withdraws a pending request to resume.
  // A drill's gives way, so that the drill cannot clear a real stop.
  const earlier = state.get('stop', scope);
  const dueAt = by === DRILL ? state.now + DRILL_STOP_MS : undefined;
  const first =
    earlier && earlier.by !== DRILL ? earlier : { id: scope, by, reason, at: state.now, refused: [], dueAt };
  const stop = { ...first, resumeRequestedBy: undefined, rollCall: callRoll(state) };
  state.put('stop', scope, stop);
  state.journal({ type: 'stop', scope, by, reason });
  state.sync();
  return stop;
}

export function liftDrillStop(state: State, scope: string): boolean {
  const stop = state.get('stop', scope);
  if (stop?.by !== DRILL) return false;
  state.remove('stop', scope);
  state.journal({ type: 'resume', scope, by: DRILL, reason: stop.reason });
  return true;
}

export function resume(state: State, policy: Policy, scope: string, by: string, reason: string) {
  const stop = state.get('stop', scope);
  if (!stop) throw new CommandError('not_found', `${scope} is not stopped. See \`firebreak status\`.`);
  state.sync();
  const first = stop.resumeRequestedBy;
  if (policy.resumeNeedsSecondOperator && (first === undefined || first === by)) {
    state.put('stop', scope, { ...stop, resumeRequestedBy: by });
    state.journal({ type: 'resume_requested', scope, by, reason });
    return { resumed: false, stop };
  }
  state.remove('stop', scope);
  const count = stop.refused.reduce((sum, row) => sum + row.count, 0);
  state.journal({ type: 'resume', scope, by, reason, count, details: { requestedBy: first } });
  return { resumed: true, stop };
}
