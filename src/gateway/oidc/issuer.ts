import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import { type IssuerSettings, trustedUrl } from '../../config/oidc.js';
import { DEAD_KEY_KEPT_MS } from '../../core/keys.js';
import { formatDuration, SECOND } from '../../core/units.js';
import { HttpError } from '../http.js';
import { messageOf } from '../log.js';

export type Claims = JWTPayload & Required<Pick<JWTPayload, 'sub' | 'iat' | 'exp'>>;

/** Completes the sentence "This token …". */
export class BadToken extends Error {}

const TIMEOUT_MS = 5 * SECOND;
/** For a token that seems to come from the future. Expiry gets none: the token's key enforces it. */
const CLOCK_TOLERANCE = '30s';
export const MAX_NAME_LENGTH = 255;

async function findKeys({ issuer, jwks }: IssuerSettings): Promise<string> {
  if (jwks) return jwks;
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const response = await fetch(url, { redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`its discovery document gave status ${response.status}`);
  const { data, error } = z
    .object({ issuer: z.literal(issuer), jwks_uri: trustedUrl })
    .safeParse(await response.json());
  if (error) throw new Error(`its discovery document does not fit. ${z.prettifyError(error)}`);
  return data.jwks_uri;
}

/** Nothing is fetched before the first token comes, so a gateway starts while its issuer is down. */
export class Issuer {
  #keys?: Promise<JWTVerifyGetKey>;

  constructor(private readonly settings: IssuerSettings) {}

  async verify(token: string, now: number): Promise<Claims> {
    const { errors, jwtVerify } = await import('jose');
    const { issuer, audience } = this.settings;
    const terms = {
      issuer,
      audience,
      requiredClaims: ['sub', 'iat', 'exp'],
      currentDate: new Date(now),
      // This is what makes `iat` be checked. A token from the future would outlive its revocation.
      maxTokenAge: DEAD_KEY_KEPT_MS / SECOND,
      clockTolerance: CLOCK_TOLERANCE,
    };
    const { payload } = await jwtVerify<Claims>(token, this.#keyFor, terms).catch((error) => {
      if (error instanceof HttpError) throw error;
      throw new BadToken(
        error instanceof errors.JWTExpired ? 'has expired' : `is not valid: ${messageOf(error)}`,
      );
    });
    if (typeof payload.sub !== 'string' || !payload.sub || payload.sub.length > MAX_NAME_LENGTH)
      throw new BadToken(`has a "sub" that is not text of 1 to ${MAX_NAME_LENGTH} characters`);
    // It would outlive the memory of its revocation.
    if ((payload.exp - payload.iat) * SECOND > DEAD_KEY_KEPT_MS)
      throw new BadToken(`lasts longer than ${formatDuration(DEAD_KEY_KEPT_MS)}`);
    return payload;
  }

  readonly #keyFor: JWTVerifyGetKey = async (header, token) => {
    const { createRemoteJWKSet, errors } = await import('jose');
    this.#keys ??= findKeys(this.settings).then(
      (url) => createRemoteJWKSet(new URL(url), { timeoutDuration: TIMEOUT_MS }),
      (error) => {
        this.#keys = undefined;
        throw error;
      },
    );
    try {
      return await (await this.#keys)(header, token);
    } catch (error) {
      const faultsOfToken = [
        errors.JWKSNoMatchingKey,
        errors.JWKSMultipleMatchingKeys,
        errors.JOSENotSupported,
      ];
      if (faultsOfToken.some((kind) => error instanceof kind)) throw error;
      const cause = messageOf((error as Error).cause ?? error);
      throw new HttpError(503, `Cannot get the keys of the issuer ${this.settings.issuer}: ${cause}`);
    }
  };
}
