import { LRUCache } from 'lru-cache';
import type { IssuerSettings, OidcSettings } from '../../config/oidc.js';
import { sha256 } from '../../core/hash.js';
import type { Key } from '../../core/keys.js';
import { enrol, type TokenGrant } from '../../core/subjects.js';
import { SECOND } from '../../core/units.js';
import type { Gateway } from '../gateway.js';
import { HttpError } from '../http.js';
import { newSecret } from '../ids.js';
import { agentGrant, NoGrant, operatorGrant } from './grants.js';
import { BadToken, type Claims, Issuer } from './issuer.js';
import { discoveryParameters } from './metadata.js';

const MAX_REMEMBERED = 20_000;

interface Verified {
  hash: string;
  expiresAt: number;
}

/** One listener's JWTs under one config. Each is verified once, and after that costs what a key does. */
class Tokens {
  readonly #issuer: Issuer;
  readonly #verified = new LRUCache<string, Promise<Verified>>({ max: MAX_REMEMBERED });

  constructor(
    private readonly gateway: Gateway,
    private readonly role: Key['role'],
    private readonly oidc: OidcSettings,
    settings: IssuerSettings,
  ) {
    this.#issuer = new Issuer(settings);
  }

  async keyOf(token: string): Promise<Key | undefined> {
    const id = sha256(token);
    let verified = this.#verified.get(id);
    if (!verified) {
      this.#verified.set(id, (verified = this.#verify(token)));
      verified.catch(() => this.#verified.delete(id));
    }
    const { hash, expiresAt } = await verified;
    const key = await this.gateway.store.get('key', hash);
    return key && { ...key, expiresAt };
  }

  async #verify(token: string): Promise<Verified> {
    const { gateway } = this;
    const claims = await this.#issuer.verify(token, gateway.store.now());
    const [issuedAt, expiresAt] = [Math.floor(claims.iat * SECOND), Math.floor(claims.exp * SECOND)];
    if (gateway.store.now() >= expiresAt) throw new BadToken('has expired');
    const grant = this.#grantOf(claims);
    // Nobody is given this secret, so only a token leads to the key.
    const newHash = sha256(newSecret('fbk'));
    const enrolled = await gateway.decide((state) => enrol(state, { grant, issuedAt, expiresAt }, newHash));
    if ('problem' in enrolled) throw new BadToken(enrolled.problem);
    return { hash: enrolled.hash, expiresAt };
  }

  #grantOf(claims: Claims): TokenGrant {
    const { gateway, oidc, role } = this;
    try {
      return role === 'agent' ? agentGrant(claims, oidc, gateway.policy) : operatorGrant(claims, oidc);
    } catch (error) {
      if (!(error instanceof NoGrant)) throw error;
      // By RFC 6750. It sends an MCP client back to the issuer for the scopes that it lacks.
      const discovery = role === 'agent' ? discoveryParameters(oidc) : [];
      const challenge = ['Bearer realm="firebreak"', 'error="insufficient_scope"', ...discovery].join(', ');
      throw new HttpError(403, error.message, { 'www-authenticate': challenge });
    }
  }
}

/** A reload brings new settings, and so every token is judged afresh. */
const bySettings = new WeakMap<IssuerSettings, Tokens>();

/** Unset if this role takes no JWTs. */
export function tokensOf(gateway: Gateway, role: Key['role']): Tokens | undefined {
  const { oidc } = gateway.config.settings;
  const settings = oidc[`${role}s`];
  if (settings && !bySettings.has(settings))
    bySettings.set(settings, new Tokens(gateway, role, oidc, settings));
  return settings && bySettings.get(settings);
}
