import type { IncomingHttpHeaders } from 'node:http';
import { sha256 } from '../core/hash.js';
import { agentOf, type Key, keyProblem } from '../core/keys.js';
import type { Agent } from '../core/policy.js';
import type { Gateway } from './gateway.js';
import { HttpError } from './http.js';
import { BadToken } from './oidc/issuer.js';
import { discoveryParameters } from './oidc/metadata.js';
import { tokensOf } from './oidc/tokens.js';

/** Who is calling. Admission checks the key again, against the state that it commits with. */
export interface Caller {
  key: Key;
  agent: Agent;
  /** Unset for a service key, which only opens runs. */
  tenant?: string;
}

export function secretIn(headers: IncomingHttpHeaders): string | undefined {
  const apiKey = headers['x-api-key'];
  return (
    /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ??
    (typeof apiKey === 'string' ? apiKey : undefined)
  );
}

/** A JSON object in base64url, and a dot. */
const JWT_START = /^e[wy][\w-]+\./;
const CREDENTIALS = { agent: 'agent key', operator: 'operator token' };

/** By RFC 6750, a request that brought nothing is told of no error. */
function unauthorized(gateway: Gateway, role: Key['role'], message: string, hasSecret = true) {
  const parameters = [
    'realm="firebreak"',
    ...(hasSecret ? ['error="invalid_token"'] : []),
    ...(role === 'agent' ? discoveryParameters(gateway.config.settings.oidc) : []),
  ];
  return new HttpError(401, message, { 'www-authenticate': `Bearer ${parameters.join(', ')}` });
}

function findKey(gateway: Gateway, secret: string, role: Key['role']): Promise<Key | undefined> {
  const tokens = JWT_START.test(secret) && tokensOf(gateway, role);
  if (!tokens) return gateway.store.get('key', sha256(secret));
  return tokens.keyOf(secret).catch((error) => {
    throw error instanceof BadToken ? unauthorized(gateway, role, `This token ${error.message}.`) : error;
  });
}

export async function authenticate(
  gateway: Gateway,
  secret: string | undefined,
  role: Key['role'],
): Promise<Key> {
  const what = CREDENTIALS[role];
  if (!secret) throw unauthorized(gateway, role, `Send an ${what} as "Authorization: Bearer KEY".`, false);
  const key = await findKey(gateway, secret, role);
  const issuer = key?.issuer ? await gateway.store.get('key', key.issuer) : undefined;
  const problem = keyProblem(key, gateway.store.now(), issuer);
  if (!key || problem) throw unauthorized(gateway, role, `This ${what} ${problem}.`);
  if (key.role !== role)
    throw unauthorized(gateway, role, `This listener takes an ${what}, and that is not one.`);
  return key;
}

export async function identifyAgent(gateway: Gateway, secret: string | undefined): Promise<Caller> {
  const key = await authenticate(gateway, secret, 'agent');
  const agent = agentOf(gateway.policy, key);
  if (!agent)
    throw unauthorized(gateway, 'agent', `This key's agent, ${key.holder}, is no longer in the config.`);
  return { key, agent, tenant: key.tenant ?? agent.tenant };
}
