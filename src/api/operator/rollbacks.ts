import { z } from 'zod';
import { moment } from '../../config/values.js';
import { CommandError } from '../../core/refusal.js';
import { requireRun } from '../../core/runs.js';
import { newId } from '../../gateway/ids.js';
import { effectsIn, gather } from '../../recovery/history.js';
import { spanOf } from '../../recovery/incidents.js';
import { stepOf } from '../../recovery/rollback/plan.js';
import {
  cancelRollback,
  requireRollback,
  type Selection,
  startRollback,
} from '../../recovery/rollback/records.js';
import { settleReversal } from '../../recovery/rollback/reversal.js';
import { planSelection } from '../../recovery/rollback/selection.js';
import { effectsOfRuns, traceScope } from '../../recovery/scope.js';
import { operation, page, reason, requireLive, type Services } from '../operation.js';
import { findIncident } from './incidents.js';
import { findRunId, requireKnown } from './scopes.js';

const selectionSchema = z.strictObject({
  run: z.string().optional(),
  incident: z.string().optional(),
  agent: z.string().optional().describe('Needs `since`.'),
  since: moment.optional(),
  until: moment.optional().describe('Default: now.'),
  tenant: z.string().optional(),
  tool: z.string().optional().describe('`SERVER.TOOL`, or a glob.'),
  duplicates: z.boolean().optional().describe('Of identical writes for one tenant, all but the first.'),
  downstream: z.boolean().optional().describe('Also what other runs did after they took in its output.'),
});

/** Fixes every name and time, so that asking again selects the same effects. */
async function resolveSelection(services: Services, given: z.output<typeof selectionSchema>) {
  const { gateway } = services;
  if ([given.run, given.incident, given.agent].filter((each) => each !== undefined).length !== 1)
    throw new CommandError(
      'invalid',
      'Choose what to roll back: one of a run, an incident, or an agent with a time to go back to.',
    );
  const selection: Selection = { ...given, until: given.until ?? services.gateway.store.now() };
  if (given.incident !== undefined) {
    const incident = await findIncident(services, given.incident);
    return { selection: { ...selection, incident: incident.id }, span: spanOf(incident) };
  }
  if (given.run !== undefined) {
    const run = await findRunId(services, given.run);
    const { agent } = await gateway.decide((state) => requireRun(state, run));
    return { selection: { ...selection, run }, span: { agent, run, since: 0, until: Infinity } };
  }
  const { agent = '', since } = given;
  requireKnown('agent', agent, [...gateway.policy.agents.keys()]);
  if (since === undefined)
    throw new CommandError('invalid', `Say how far back to go for ${agent}, as in --since 2h.`);
  return { selection, span: { agent, since, until: Infinity } };
}

async function planFor(services: Services, given: z.output<typeof selectionSchema>) {
  const { store, policy } = services.gateway;
  const { selection, span } = await resolveSelection(services, given);
  const { since = 0, until } = selection;
  // An incident is traced in any case, so that its plan can say what the readers did.
  const traced =
    selection.downstream || selection.incident ? (await traceScope(store, span)).runs : undefined;
  const [own, others] = [
    (traced ?? []).filter(({ depth }) => depth === 0),
    (traced ?? []).filter(({ depth }) => depth > 0),
  ];
  const effects = traced
    ? await effectsOfRuns(store, selection.downstream ? traced : own)
    : await effectsIn(store, { ...span, since: Math.max(span.since, since), until });
  const downstream = selection.downstream ? [] : await effectsOfRuns(store, others);
  return planSelection(policy, selection, effects, downstream);
}

const id = z.string().describe("A rollback's id.");

export const rollbackOperations = {
  'POST /api/rollbacks/plan': operation({
    summary: 'Plans a rollback from the operation log, newest effect first. It changes nothing.',
    access: 'viewer',
    input: selectionSchema,
    handle: (input, context) => planFor(context, input),
  }),

  'POST /api/rollbacks': operation({
    summary:
      'Starts carrying out a plan, unless it would now make other calls than were shown. It goes on after a crash.',
    input: z.strictObject({
      plan: z.string().describe("The plan's `id`."),
      selection: selectionSchema.describe("The plan's `selection`."),
      reason: reason.optional(),
    }),
    async handle(input, context) {
      requireLive(context);
      const plan = await planFor(context, input.selection);
      if (plan.id !== input.plan)
        throw new CommandError(
          'conflict',
          'The plan has changed since it was shown, so nothing was undone. Look at the new one.',
        );
      const request = { id: newId('rb'), selection: plan.selection, by: context.by, reason: input.reason };
      return context.gateway.decide((state, policy) => startRollback(state, policy, request, plan));
    },
  }),

  'GET /api/rollbacks': operation({
    summary: 'Lists rollbacks with their progress, newest first.',
    input: z.strictObject(page),
    handle: (input, { gateway }) => gateway.store.list('rollback', input),
  }),

  'GET /api/rollbacks/:id': operation({
    summary: "Gives a rollback's progress: `next` of `total` undos have been dealt with.",
    input: z.strictObject({ id }),
    handle: (input, { gateway }) => gateway.decide((state) => requireRollback(state, input.id)),
  }),

  'GET /api/rollbacks/:id/steps': operation({
    summary: "Gives every step of a rollback's plan as it stands now.",
    input: z.strictObject({ id }),
    async handle(input, { gateway }) {
      const { store, policy } = gateway;
      const { id } = await gateway.decide((state) => requireRollback(state, input.id));
      const { shown = [], undo } = (await store.get('rollbackSteps', id)) ?? {};
      const planned = new Set(undo);
      return (await gather(shown, (each) => store.get('effect', each))).map((effect) =>
        stepOf(policy, effect, planned),
      );
    },
  }),

  'POST /api/rollbacks/:id/cancel': operation({
    summary: 'Ends a rollback after the undo that is under way.',
    input: z.strictObject({ id }),
    handle: (input, { gateway, by }) => gateway.decide((state) => cancelRollback(state, input.id, by)),
  }),

  'POST /api/effects/:id/reversal': operation({
    summary:
      'Records that an effect left for a person is `undone`, or `stands`, which lets a rollback try its undo again.',
    input: z.strictObject({ id: z.string(), state: z.enum(['undone', 'stands']), reason }),
    handle: ({ id, state: found, reason }, { gateway, by }) =>
      gateway.decide((state, policy) => {
        settleReversal(state, policy, id, found === 'undone', by, reason);
        return { id, state: found };
      }),
  }),
};
