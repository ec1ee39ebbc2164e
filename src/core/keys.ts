import type { Bounds } from './fleet/rules.js';
import { callRoll } from './nodes.js';
import type { Agent, Policy } from './policy.js';
import { CommandError } from './refusal.js';
import type { State } from './state.js';
import { DAY } from './units.js';

/** What an operator may do. Each level includes those before it. */
export const ACCESS_LEVELS = ['viewer', 'approver', 'admin'] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

/** Stored under the hash of the secret, which itself is never stored. */
export interface Key {
  id: string;
  hash: string;
  role: 'agent' | 'operator';
  /** The agent's or the operator's name. */
  holder: string;
  access?: Access;
  /** Set on a run-scoped key, which ends with that run. */
  run?: string;
  /** The hash of the key that opened that run. Revoking it revokes this one. */
  issuer?: string;
  /** Set on a key that JWTs stand on: their `sub`. */
  subject?: string;
  bounds?: Bounds;
  tenant?: string;
  createdAt: number;
  expiresAt?: number;
  revokedAt?: number;
  dueAt?: number;
}

/** A dead key is kept this long, so that its holder is told why it no longer works. */
export const DEAD_KEY_KEPT_MS = 30 * DAY;

export const keyIdOf = (hash: string) => `key_${hash.slice(0, 12)}`;

/** The agent as this key may act for it. */
export function agentOf(policy: Policy, { holder, bounds }: Key): Agent | undefined {
  const agent = policy.agents.get(holder);
  return agent && bounds ? policy.narrow(agent, bounds) : agent;
}

/** A revocation finds run keys by listing them, so the issuer stands for one that it has missed. */
const eitherIsRevoked = (key?: Pick<Key, 'revokedAt'>, issuer?: Key) =>
  (key?.revokedAt ?? issuer?.revokedAt) !== undefined;

/** Why a key does not work, or nothing if it does. */
export function keyProblem(
  key: Pick<Key, 'revokedAt' | 'expiresAt'> | undefined,
  now: number,
  issuer?: Key,
): string | undefined {
  if (!key) return 'is not known to this gateway';
  if (eitherIsRevoked(key, issuer)) return 'has been revoked';
  if (key.expiresAt !== undefined && now >= key.expiresAt) return 'has expired';
  return undefined;
}

export const issuerOf = (state: State, key?: Key) => (key?.issuer ? state.get('key', key.issuer) : undefined);

/** For work that is already admitted, which a key's expiry does not end. */
export function isRevoked(state: State, hash: string): boolean {
  const key = state.get('key', hash);
  return eitherIsRevoked(key, issuerOf(state, key));
}

export type KeyGrant = Pick<
  Key,
  'hash' | 'role' | 'holder' | 'access' | 'run' | 'issuer' | 'subject' | 'bounds' | 'tenant'
> & {
  ttlMs: number;
};

declare module './state.js' {
  interface Records {
    /** By agent: the keys that operators have issued to it, so that one commit can revoke them all. */
    keyring: { keys: Pick<Key, 'hash' | 'expiresAt'>[] };
  }
}

function addToKeyring(state: State, { holder, hash, expiresAt }: Key): void {
  const live = state.get('keyring', holder)?.keys.filter((key) => !keyProblem(key, state.now)) ?? [];
  state.put('keyring', holder, { keys: [...live, { hash, expiresAt }] });
}

/** Gives how many were still in force. */
export function revokeKeyring(state: State, agent: string, by: string): number {
  const keys = state.get('keyring', agent)?.keys ?? [];
  const live = keys.filter(({ hash }) => !keyProblem(state.get('key', hash), state.now));
  for (const { hash } of live) revokeKey(state, hash, by);
  state.remove('keyring', agent);
  return live.length;
}

export function createKey(state: State, { ttlMs, ...grant }: KeyGrant, by?: string): Key {
  const expiresAt = ttlMs === Infinity ? undefined : state.now + ttlMs;
  const dueAt = expiresAt && expiresAt + DEAD_KEY_KEPT_MS;
  const key: Key = { id: keyIdOf(grant.hash), ...grant, createdAt: state.now, expiresAt, dueAt };
  state.put('key', key.hash, key);
  if (key.role === 'agent' && !key.run && !key.subject) addToKeyring(state, key);
  state.journal({ type: 'key_created', ...describe(key), by });
  // A run's key that a power cut loses takes its run with it, and nothing has been done with either.
  if (!key.run) state.sync();
  return key;
}

export function revokeKey(state: State, hash: string, by: string): Key {
  const key = state.get('key', hash);
  if (!key) throw new CommandError('not_found', 'There is no such key. See `firebreak key list`.');
  if (key.revokedAt !== undefined) return key;
  const revoked = { ...key, revokedAt: state.now, dueAt: state.now + DEAD_KEY_KEPT_MS };
  state.put('key', hash, revoked);
  callRoll(state);
  state.journal({ type: 'key_revoked', ...describe(key), by });
  state.sync();
  return revoked;
}

const describe = (key: Key) => ({
  scope: `key:${key.id}`,
  agent: key.role === 'agent' ? key.holder : undefined,
  tenant: key.tenant,
  run: key.run,
  details: { role: key.role, holder: key.holder, subject: key.subject, expiresAt: key.expiresAt },
});
