import { z } from 'zod';
import { moment } from '../../config/values.js';
import { CommandError } from '../../core/refusal.js';
import { requireRun } from '../../core/runs.js';
import { HOUR } from '../../core/units.js';
import { Signer } from '../../journal/signing.js';
import { bundleOf } from '../../recovery/evidence/bundle.js';
import {
  closeIncident,
  type Incident,
  noteEvent,
  type Opening,
  openIncident,
  requireIncident,
} from '../../recovery/incidents.js';
import { snapshotsOf } from '../../recovery/preserve.js';
import { viewIncident } from '../../recovery/view.js';
import { operation, page, reason, type Services } from '../operation.js';
import { findRunId, requireKnown, resolveScope } from './scopes.js';

/** How far back doubt reaches when nothing says when the trouble began. */
export const DEFAULT_DOUBT_MS = HOUR;

export const since = moment.refine((at) => at <= Date.now(), 'expected a time that has passed');
const incident = z.string().describe("An incident's id, or an agent's name for its latest incident.");

export async function findIncident({ gateway: { store } }: Services, name: string): Promise<Incident> {
  const found =
    (await store.get('incident', name)) ??
    (await store.list('incident', { where: { agent: name }, limit: 1 }))[0];
  if (!found)
    throw new CommandError('not_found', `There is no incident ${name}. See \`firebreak incident list\`.`);
  return found;
}

export const summaryOf = ({ events: _, dueAt: __, ...facts }: Incident) => facts;

type Subject = Partial<Record<'agent' | 'tenant' | 'run' | 'alert', string>>;

async function resolveSubject(services: Services, given: Subject): Promise<Omit<Opening, 'by' | 'reason'>> {
  const { gateway } = services;
  const alert = given.alert === undefined ? undefined : await gateway.store.get('alert', given.alert);
  if (given.alert !== undefined && !alert)
    throw new CommandError('not_found', `There is no alert ${given.alert}. See \`firebreak alerts\`.`);
  const runName = given.run ?? (given.agent ? undefined : alert?.affected.run);
  if (runName !== undefined) {
    const id = await findRunId(services, runName);
    const { agent, tenant, startedAt } = await gateway.decide((state) => requireRun(state, id));
    return { agent, tenant, run: id, since: startedAt };
  }
  const agent = given.agent ?? (alert?.affected.agents.length === 1 ? alert.affected.agents[0] : undefined);
  if (agent === undefined)
    throw new CommandError('invalid', 'Name the agent or the run that the incident is about.');
  requireKnown('agent', agent, [...gateway.policy.agents.keys()]);
  if (given.tenant !== undefined) await resolveScope(services, `tenant:${given.tenant}`);
  return {
    agent,
    tenant: given.tenant ?? alert?.affected.tenant,
    since: (alert?.at ?? gateway.store.now()) - DEFAULT_DOUBT_MS,
  };
}

export const incidentOperations = {
  'GET /api/incidents': operation({
    summary: 'Lists incidents, newest first.',
    input: z.strictObject({
      state: z.enum(['open', 'quarantined', 'closed']).optional(),
      agent: z.string().optional(),
      ...page,
    }),
    handle: async ({ before, limit, ...where }, { gateway }) =>
      (await gateway.store.list('incident', { where, before, limit })).map(summaryOf),
  }),

  'POST /api/incidents': operation({
    summary: 'Opens an incident about an agent, a run or an alert. It stops nothing.',
    input: z.strictObject({
      agent: z.string().optional(),
      tenant: z.string().optional().describe("Only this tenant's runs."),
      run: z.string().optional(),
      alert: z.string().optional().describe("An alert's id, which supplies its run or agent."),
      since: since.optional().describe("When the trouble began. Default: the run's start, or an hour back."),
      reason,
    }),
    async handle(input, context) {
      const subject = await resolveSubject(context, input);
      const opening = {
        ...subject,
        since: input.since ?? subject.since,
        by: context.by,
        reason: input.reason,
      };
      return summaryOf(await context.gateway.decide((state) => openIncident(state, opening)));
    },
  }),

  'GET /api/incidents/:id': operation({
    summary:
      'Gives an incident with its timeline, effects, whom to notify, and the graph of runs that it reached.',
    input: z.strictObject({
      id: incident,
      plan: z
        .stringbool()
        .default(false)
        .describe('Also its rollback plan, as planning it now would give it.'),
    }),
    handle: async ({ id, plan }, context) =>
      viewIncident(context.gateway, await findIncident(context, id), undefined, plan),
  }),

  'POST /api/incidents/:id/export': operation({
    summary: 'Gives the files of a signed evidence bundle, by name.',
    input: z.strictObject({ id: incident }),
    async handle(input, context) {
      const { gateway, secret, by } = context;
      const { id } = await findIncident(context, input.id);
      const noted = await gateway.decide((state) =>
        noteEvent(state, id, { type: 'evidence_exported', by }, 'Evidence exported.'),
      );
      return { id, files: await bundleOf(gateway, new Signer(secret), noted, by) };
    },
  }),

  'POST /api/incidents/:id/close': operation({
    summary: 'Closes an incident that has no quarantine. Reinstatement closes one that has.',
    input: z.strictObject({ id: incident, reason }),
    async handle(input, context) {
      const { id, agent } = await findIncident(context, input.id);
      const snapshots = (await snapshotsOf(context.gateway.store, id)).map((snapshot) => snapshot.id);
      return context.gateway.decide((state, policy) => {
        if (requireIncident(state, id).state === 'quarantined')
          throw new CommandError(
            'conflict',
            `${agent} is still quarantined. \`firebreak reinstate\` closes ${id}.`,
          );
        return summaryOf(closeIncident(state, policy, id, snapshots, context.by, input.reason));
      });
    },
  }),
};
