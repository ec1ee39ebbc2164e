import { z } from 'zod';
import { confirmed, listStops } from '../../gateway/cluster/nodes.js';
import { resumeScope, stopScope } from '../../gateway/kill-switch.js';
import { nothing, operation, reason, type Services } from '../operation.js';
import { resolveScope, scope } from './scopes.js';

// A stop can outlive its name in the config, and must still be found.
const stoppedScope = async (services: Services, given: string) =>
  (await services.gateway.store.get('stop', given)) ? given : resolveScope(services, given);

export const stopOperations = {
  'GET /api/stops': operation({
    summary: 'Lists the stops in force, each with what it has refused.',
    input: nothing,
    handle: (_, { gateway }) => listStops(gateway),
  }),

  'GET /api/stop': operation({
    summary: 'Gives the stop on one scope, or null.',
    input: z.strictObject({ scope }),
    handle: async (input, context) => ({
      stop: (await context.gateway.store.get('stop', await stoppedScope(context, input.scope))) ?? null,
    }),
  }),

  'POST /api/stop': operation({
    summary:
      'Refuses new calls in a scope, cuts those in flight and keeps their results back. Fails if a node does not confirm.',
    input: z.strictObject({ scope, reason }),
    handle: async (input, context) =>
      confirmed(
        'The stop',
        await stopScope(context.gateway, await resolveScope(context, input.scope), context.by, input.reason),
      ),
  }),

  'POST /api/resume': operation({
    summary: 'Lifts a stop, or records the first of two operators where the config asks for two.',
    input: z.strictObject({ scope, reason }),
    handle: async (input, context) =>
      resumeScope(context.gateway, await stoppedScope(context, input.scope), context.by, input.reason),
  }),
};
