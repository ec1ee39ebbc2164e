// A verified JWT stands on a key record, so whatever binds a key binds it. A subject's renewed tokens share one.
import { digest } from './hash.js';
import { createKey, DEAD_KEY_KEPT_MS, type Key } from './keys.js';
import { CommandError } from './refusal.js';
import type { State } from './state.js';
import { quarantineScope } from './stops.js';
import { SECOND } from './units.js';

/** What the config makes of a token's claims. */
export type TokenGrant = Pick<Key, 'role' | 'holder' | 'access' | 'tenant'> & { subject: string };

export interface Token {
  grant: TokenGrant;
  issuedAt: number;
  expiresAt: number;
}

export interface SubjectRecords {
  /** By grant: the key that its tokens stand on. One for `everyGrantOf` a subject has only a `notBefore`. */
  enrolment: { key?: string; lastIssuedAt?: number; notBefore: number; dueAt: number };
  /** By subject. Revoking its tokens alone would only send it to the issuer for more. */
  bar: { subject: string; by: string; at: number };
}

const everyGrantOf = (subject: string) => `subject:${subject}`;

/** Gives the hash of the token's key, which is `newHash` if it needs a new one, or why it may have none. */
export function enrol(state: State, token: Token, newHash: string): { hash: string } | { problem: string } {
  const { role, subject, holder, access, tenant } = token.grant;
  if (state.get('bar', subject)) return { problem: 'is of a subject whose key has been revoked' };
  const quarantines = role === 'agent' ? [quarantineScope(holder), quarantineScope(holder, tenant)] : [];
  if (quarantines.some((scope) => state.get('stop', scope))) return { problem: 'is of a quarantined agent' };

  const id = digest(JSON.stringify([role, subject, holder, access, tenant]));
  const known = state.get('enrolment', id);
  const old = known?.key === undefined ? undefined : state.get('key', known.key);
  // The issuer's clock may run ahead, so a token that was seen is dead whatever time it bears.
  const notBefore =
    known && old?.revokedAt !== undefined
      ? Math.max(old.revokedAt, (known.lastIssuedAt ?? 0) + 1)
      : (known?.notBefore ?? 0);
  const restoredAt = state.get('enrolment', everyGrantOf(subject))?.notBefore ?? 0;
  if (token.issuedAt < Math.max(notBefore, restoredAt)) return { problem: 'has been revoked' };

  const key =
    old && old.revokedAt === undefined
      ? old
      : createKey(state, { ...token.grant, hash: newHash, ttlMs: token.expiresAt - state.now });
  const expiresAt = Math.max(key.expiresAt ?? 0, token.expiresAt);
  const dueAt = expiresAt + DEAD_KEY_KEPT_MS;
  const lastIssuedAt = Math.max(known?.lastIssuedAt ?? 0, token.issuedAt);
  state.put('key', key.hash, { ...key, expiresAt, dueAt });
  state.put('enrolment', id, { key: key.hash, lastIssuedAt, notBefore, dueAt });
  return { hash: key.hash };
}

export function barSubject(state: State, subject: string, by: string): void {
  if (state.get('bar', subject)) return;
  state.put('bar', subject, { subject, by, at: state.now });
  state.journal({ type: 'subject_barred', by, details: { subject } });
  state.sync();
}

export function restoreSubject(state: State, subject: string, by: string): void {
  if (!state.get('bar', subject))
    throw new CommandError(
      'not_found',
      `The subject ${subject} is not barred. See \`firebreak key barred\`.`,
    );
  state.remove('bar', subject);
  // Whoever had stolen its secret could fetch tokens until now. They tell time in whole seconds.
  const notBefore = state.now - (state.now % SECOND);
  state.put('enrolment', everyGrantOf(subject), { notBefore, dueAt: state.now + DEAD_KEY_KEPT_MS });
  state.journal({ type: 'subject_restored', by, details: { subject } });
  state.sync();
}
