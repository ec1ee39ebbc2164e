// An incident as `incident show`, the console and the exported report present it.
import type { Effect } from '../core/effects.js';
import type { Policy } from '../core/policy.js';
import { quarantineScope } from '../core/stops.js';
import type { Gateway } from '../gateway/gateway.js';
import type { Journaled } from '../store/journal-row.js';
import { revisionsBy } from './board.js';
import { type Incident, type IncidentEvent, spanOf } from './incidents.js';
import { snapshotsOf } from './preserve.js';
import { mayStand, provenByTwins } from './rollback/doubt.js';
import { stepOf } from './rollback/plan.js';
import { planSelection } from './rollback/selection.js';
import { effectsOfRuns, type Scope, traceScope } from './scope.js';

interface Moment extends IncidentEvent {
  agent?: string;
  run?: string;
  call?: string;
}

const MAX_MOMENTS = 2000;

function tell({ type, target, effect, code, rule, count, reason, details }: Journaled): string | undefined {
  const why = [code, rule].filter(Boolean).join(': ');
  if (type === 'admitted') return effect === 'read' ? undefined : `Called ${target}.`;
  if (type === 'refused') return `Refused ${target} (${why})${count ? `, ${count} more times` : ''}.`;
  if (type === 'flagged') return `Flagged: it ${reason}.`;
  if (type === 'run_halted') return `Halted (${why}).`;
  if (type === 'board_written') return `Wrote ${details?.key} on the blackboard.`;
  if (type === 'undo_settled') return `Undo of ${target}: ${details?.state}.`;
  return undefined;
}

/** The incident's own events are always there. Of a very long rest, the start and the end are. */
function timelineOf({ events }: Incident, { runs, edges }: Scope) {
  const agents = new Map(runs.map(({ run }) => [run.id, run.agent]));
  const deeds = runs.flatMap(({ entries }) =>
    entries.flatMap((entry): Moment[] => {
      const { at, type, agent, run, call, by } = entry;
      const text = tell(entry);
      return text ? [{ at, type, agent, run, call, by, text }] : [];
    }),
  );
  const spread = edges.map(({ at, from, to, via, what }): Moment => {
    const text = `Took in ${what ?? `the ${via === 'result' ? 'result' : 'task'}`} from ${agents.get(from)}.`;
    return { at, type: 'reached', agent: agents.get(to), run: to, text };
  });
  const inOrder = (moments: Moment[]) => moments.sort((a, b) => a.at - b.at);
  const rest = inOrder([...deeds, ...spread]);
  const omitted = rest.splice(MAX_MOMENTS / 2, Math.max(0, rest.length - MAX_MOMENTS)).length;
  return { timeline: inOrder([...rest, ...events]), momentsOmitted: omitted };
}

const distinct = (names: (string | undefined)[]) => [...new Set(names.flatMap((name) => name ?? []))].sort();

function whomToNotify(policy: Policy, { runs }: Scope, effects: Effect[]) {
  return {
    tenants: distinct(runs.map(({ run }) => run.tenant)),
    owners: distinct(runs.map(({ run }) => policy.agents.get(run.agent)?.owner)),
    recipients: distinct(effects.flatMap(({ recipients = [] }) => recipients)),
  };
}

/** `withPlan` adds the rollback plan, which would cost a second trace if it were asked for apart. */
export async function viewIncident(
  { store, policy }: Gateway,
  incident: Incident,
  traced?: Scope,
  withPlan = false,
) {
  const { id, agent, tenant } = incident;
  const span = spanOf(incident);
  const selection = { incident: id, until: store.now() };
  const scope = traced ?? (await traceScope(store, span));
  const own = scope.runs.flatMap(({ depth, entries }) => (depth === 0 ? entries : []));
  const [all, revisions, snapshots, probation, rollbacks] = await Promise.all([
    effectsOfRuns(store, scope.runs),
    revisionsBy(store, own, span),
    snapshotsOf(store, id),
    store.get('probation', quarantineScope(agent, tenant)),
    store.list('rollback', { where: { 'selection.incident': id } }),
  ]);
  const proven = provenByTwins(all);
  const effects = all.filter(mayStand).map((effect) => ({ effect, step: stepOf(policy, effect, proven) }));
  const sent = effects.flatMap(({ effect, step }) => (step.isUnsent ? [] : effect));
  const depths = new Map(scope.runs.map(({ run, depth }) => [run.id, depth]));
  const [ownEffects, downstream] = [
    all.filter(({ run }) => !depths.get(run)),
    all.filter(({ run }) => depths.get(run)),
  ];
  const { events: _, dueAt: __, ...facts } = incident;
  return {
    ...facts,
    ...timelineOf(incident, scope),
    /** The nodes and edges of the graph. */
    runs: scope.runs.map(({ run, depth, since }) => {
      const { id, name, agent, tenant, state } = run;
      return { id, name, agent, tenant, state: state.type, depth, since };
    }),
    edges: scope.edges,
    isWhole: scope.isWhole,
    /** The agents that took in its output, directly or not. */
    consumers: distinct(scope.runs.map(({ run, depth }) => (depth > 0 ? run.agent : undefined))),
    /** Newest first. Those with a depth above 0 are a consumer's, made after it was reached. */
    effects: effects.map(({ effect, step }) => ({
      ...step,
      outcome: step.isUnsent ? ('unsent' as const) : effect.outcome,
      depth: depths.get(effect.run) ?? 0,
    })),
    notify: whomToNotify(policy, scope, sent),
    blackboard: revisions.map(({ board, key, version, run, at, value, untrusted = false }) => {
      return { board, key, version, run, at, value: value && policy.excerpt(value), untrusted };
    }),
    snapshots: snapshots.map(({ kind, name, at }) => ({ kind, name, at })),
    plan: withPlan ? planSelection(policy, selection, ownEffects, downstream) : undefined,
    rollbacks,
    probation: probation?.incident === id ? probation : undefined,
  };
}

export type IncidentView = Awaited<ReturnType<typeof viewIncident>>;
