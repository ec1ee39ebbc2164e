// An old-era session id carries what the client declared, so an idle session costs nothing and survives a restart.

import { randomBytes } from 'node:crypto';
import { digest } from '../../core/hash.js';
import { isObject, type JsonObject, objectOr } from '../../core/json.js';
import type { Caller } from '../../gateway/identity.js';

const SESSION_ID = /^([\w-]{22})\.([fusr]{0,4})\.([\da-f]{12})$/;

// It needs no secret: a session only names one of the agent's own runs, as any agent may do anyway.
const seal = ({ key }: Caller, random: string) =>
  digest(`${key.holder}:${key.run ?? key.tenant}:${random}`).slice(0, 12);

export function newSessionId(caller: Caller, { elicitation, sampling, roots }: JsonObject): string {
  const { form, url } = objectOr(elicitation);
  const flags = { f: isObject(elicitation) && (form || !url), u: url, s: sampling, r: roots };
  const declared = Object.entries(flags).flatMap(([flag, isSet]) => (isSet ? [flag] : []));
  const random = randomBytes(16).toString('base64url');
  return `${random}.${declared.join('')}.${seal(caller, random)}`;
}

export function isSessionOf(caller: Caller, id: string): boolean {
  const [, random, , sealed] = SESSION_ID.exec(id) ?? [];
  return random !== undefined && sealed === seal(caller, random);
}

export function capabilitiesOf(id = ''): JsonObject {
  const flags = id.split('.')[1] ?? '';
  const declared = (flag: string, name: string) => (flags.includes(flag) ? { [name]: {} } : {});
  const elicitation = { ...declared('f', 'form'), ...declared('u', 'url') };
  return {
    ...(/[fu]/.test(flags) && { elicitation }),
    ...declared('s', 'sampling'),
    ...declared('r', 'roots'),
  } as JsonObject;
}
