import { serverBreakerId } from '../../core/breaker.js';
import { listNodes, listStops } from '../../gateway/cluster/nodes.js';
import type { Gateway } from '../../gateway/gateway.js';
import { version } from '../../gateway/version.js';
import { nothing, operation, type Services } from '../operation.js';
import { pendingApprovals } from './approvals.js';
import { today } from './budgets.js';
import { summaryOf } from './incidents.js';

/** Of each kind of thing that waits for a person, this many are listed. */
const MAX_LISTED = 50;

async function agentsOf(gateway: Gateway) {
  const counts = new Map<string, Record<string, number>>();
  for (const { agent, state, count } of await gateway.store.count('liveRun', ['agent', 'state']))
    counts.set(agent, { ...counts.get(agent), [state]: count });
  return Promise.all(
    [...gateway.policy.agents.values()].map(async ({ name, owner, tenant, mode, daily }) => ({
      id: name,
      owner,
      tenant,
      mode,
      /** Its runs that have not ended, by state. */
      runs: counts.get(name) ?? {},
      today: await today(gateway, `agent:${name}`, daily),
    })),
  );
}

async function stuckRuns({ store }: Gateway) {
  const stuck = await store.list('liveRun', { where: { standing: 'stuck' }, limit: MAX_LISTED });
  return (await Promise.all(stuck.map(({ id }) => store.get('run', id)))).flatMap((run) => run ?? []);
}

const serversOf = ({ live }: Services, tripped: Set<string>) =>
  (live?.servers.all ?? []).map(({ name, problem, catalogues }) => ({
    id: name,
    state: problem || tripped.has(serverBreakerId(name)) ? 'down' : catalogues.length > 0 ? 'up' : 'starting',
    problem,
  }));

export const statusOperations = {
  'GET /api/status': operation({
    summary:
      'Gives the state of the fleet: what is stopped, failing or waiting, and what each agent is doing.',
    input: nothing,
    async handle(_, context) {
      const { gateway, live } = context;
      const { store } = gateway;
      const [
        stops,
        agents,
        stuck,
        breakers,
        unknownEffects,
        withheld,
        approvals,
        kept,
        incidents,
        nodes,
        probations,
      ] = await Promise.all([
        listStops(gateway),
        agentsOf(gateway),
        stuckRuns(gateway),
        store.list('breaker', { permanent: true }),
        store.list('effect', { permanent: true, where: { outcome: 'unknown' }, limit: MAX_LISTED }),
        store.list('held', { where: { state: 'withheld' }, limit: MAX_LISTED }),
        pendingApprovals(gateway, { limit: MAX_LISTED }),
        store.list('letter', { where: { state: 'kept' }, limit: MAX_LISTED }),
        store.list('incident', { permanent: true, limit: MAX_LISTED }),
        listNodes(gateway),
        store.list('probation'),
      ]);
      return {
        version,
        config: gateway.config.version,
        isRunning: live !== undefined,
        storeProblem: store.problem?.message,
        /** A list of what waits for a person may be cut short at this length. */
        maxListed: MAX_LISTED,
        callsInFlight: gateway.flights.size,
        nodes,
        stops,
        /** Those that are not closed. */
        incidents: incidents.map(summaryOf),
        probations,
        agents,
        servers: serversOf(context, new Set(breakers.map(({ id }) => id))),
        openCircuits: breakers.flatMap((breaker) => (breaker.state === 'closed' ? [] : [breaker])),
        stuckRuns: stuck,
        unknownEffects,
        approvals,
        keptMessages: kept.map(({ id, agent, tenant, effect, keptFor }) => ({
          id,
          agent,
          tenant,
          target: effect.target,
          keptFor,
        })),
        withheldResults: withheld.map(({ result: _, ...held }) => held),
      };
    },
  }),
};
