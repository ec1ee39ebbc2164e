import { z } from 'zod';
import { HOST_NAMES } from '../../config/hooks.js';
import { duration, name } from '../../config/values.js';
import { sha256 } from '../../core/hash.js';
import { ACCESS_LEVELS, createKey, type Key, keyProblem, revokeKey } from '../../core/keys.js';
import { CommandError } from '../../core/refusal.js';
import { barSubject, restoreSubject } from '../../core/subjects.js';
import { awaitNodes, confirmed } from '../../gateway/cluster/nodes.js';
import { FIRST_OPERATOR } from '../../gateway/first-start.js';
import { newSecret } from '../../gateway/ids.js';
import { nothing, type OperatorContext, operation } from '../operation.js';
import { requireKnown } from './scopes.js';

export const ttl = duration
  .refine((ms) => ms > 0, 'expected a time above zero')
  .prefault('30d')
  .describe('How long it works, or `unlimited`.');

function view({ hash: _, dueAt: __, ...key }: Key) {
  const state = key.revokedAt ? 'revoked' : keyProblem(key, Date.now()) ? 'expired' : 'active';
  return { ...key, state };
}

async function issue(
  { gateway, by }: OperatorContext,
  grant: Pick<Key, 'role' | 'holder' | 'access'>,
  ttlMs: number,
) {
  const secret = newSecret(grant.role === 'agent' ? 'fbk' : 'fbo');
  const key = await gateway.decide((state) =>
    createKey(state, { ...grant, hash: sha256(secret), ttlMs }, by),
  );
  return { ...view(key), key: secret };
}

export const keyOperations = {
  'GET /api/keys': operation({
    summary: "Lists agents' keys and operators' tokens, without their secrets. Run-scoped keys are left out.",
    input: nothing,
    async handle(_, { gateway }) {
      const keys = await gateway.store.list('key', { where: { run: null } });
      return keys.sort((a, b) => a.createdAt - b.createdAt).map(view);
    },
  }),

  'GET /api/keys/barred': operation({
    summary: 'Lists the subjects whose JWTs are refused because a key of theirs was revoked.',
    input: nothing,
    handle: (_, { gateway }) => gateway.store.list('bar'),
  }),

  'POST /api/keys/restore': operation({
    summary: "Lets a barred subject's new JWTs in again. Its revoked ones stay dead.",
    input: z.strictObject({ subject: z.string().trim().describe("The tokens' `sub`.") }),
    handle: ({ subject }, { gateway, by }) => gateway.decide((state) => restoreSubject(state, subject, by)),
  }),

  'POST /api/keys': operation({
    summary: 'Makes a key for an agent. Its secret is shown only here.',
    input: z.strictObject({ agent: z.string(), ttl }),
    handle(input, context) {
      requireKnown('agent', input.agent, [...context.gateway.policy.agents.keys()]);
      return issue(context, { role: 'agent', holder: input.agent }, input.ttl);
    },
  }),

  'POST /api/hooks': operation({
    summary: "Makes a key for a coding agent's hook, for the agent whose manifest lists that host's tools.",
    input: z.strictObject({ host: z.enum(HOST_NAMES), agent: z.string().optional(), ttl }),
    handle(input, context) {
      const { host, agent } = input;
      const { agents } = context.gateway.policy;
      if (agent !== undefined) requireKnown('agent', agent, [...agents.keys()]);
      const able = [...agents.values()].filter(
        (each) => each.mayUse(host) && each.name === (agent ?? each.name),
      );
      const [holder, ...others] = able.map(({ name }) => name);
      if (!holder) {
        const lines = `agents:\n  ${agent ?? 'coder'}: { preset: coding, tools: [${host}.*] }`;
        throw new CommandError(
          'invalid',
          `No manifest${agent ? ` of ${agent}` : ''} lists the tools of ${host}. Add this to the config, and reload:\n${lines}`,
        );
      }
      if (others.length > 0)
        throw new CommandError('invalid', `Choose with --agent: ${[holder, ...others].join(', ')}.`);
      return issue(context, { role: 'agent', holder }, input.ttl);
    },
  }),

  'POST /api/operators': operation({
    summary: 'Makes a token for a named operator. Its secret is shown only here.',
    input: z.strictObject({
      name: z
        .union([name, z.email()])
        .refine((given) => given !== FIRST_OPERATOR, 'that is the name of the first token'),
      access: z.enum(ACCESS_LEVELS).default('admin'),
      ttl,
    }),
    handle: (input, context) =>
      issue(context, { role: 'operator', holder: input.name, access: input.access }, input.ttl),
  }),

  'POST /api/keys/revoke': operation({
    summary:
      "Revokes a key and the run keys made with it, cutting their calls and streams; or all of an agent's.",
    input: z.strictObject({
      key: z.string().trim().describe("A key's id, the key itself, an agent's name, or a JWT's subject."),
    }),
    async handle({ key: given }, { gateway, by }) {
      const all = await gateway.store.list('key');
      const hash = sha256(given);
      const named = all.filter(
        (key) =>
          key.id === given ||
          key.hash === hash ||
          key.subject === given ||
          (key.role === 'agent' && key.holder === given),
      );
      if (named.length === 0)
        throw new CommandError('not_found', 'There is no such key. See `firebreak key list`.');
      const subjects = new Set(named.flatMap((key) => key.subject ?? []));
      const hashes = new Set(named.map((key) => key.hash));
      for (const key of all) if (key.subject !== undefined && subjects.has(key.subject)) hashes.add(key.hash);
      for (const key of all) if (key.issuer && hashes.has(key.issuer)) hashes.add(key.hash);
      const revoked = await gateway.store.insist((state) => {
        for (const subject of subjects) barSubject(state, subject, by);
        return [...hashes].map((each) => revokeKey(state, each, by));
      });
      // These were made between the list and that commit. Revoking them too cuts their calls and streams.
      const late = (await gateway.store.list('key', { where: { revokedAt: null } })).filter(
        ({ issuer, subject }) => hashes.has(issuer ?? '') || subjects.has(subject ?? ''),
      );
      revoked.push(
        ...(await gateway.store.insist((state) => late.map(({ hash }) => revokeKey(state, hash, by)))),
      );
      confirmed('The revocation', await awaitNodes(gateway));
      return revoked.map(view);
    },
  }),
};
