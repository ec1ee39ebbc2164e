import { setTimeout as sleep } from 'node:timers/promises';
import type { State } from '../../core/state.js';
import { SECOND } from '../../core/units.js';
import type { Gateway } from '../../gateway/gateway.js';
import { log } from '../../gateway/log.js';
import { oauthFetch } from '../servers/client-credentials.js';
import type { Tokens } from '../servers/endpoint.js';
import { loginAdvice } from './advice.js';
import { type Grant, type Login, lifeOf, sealerFor } from './records.js';

/** Longer than a request to the authorization server may take. */
const CLAIM_MS = 15 * SECOND;
const POLL_MS = 100;
const RETRY_MS = 5 * SECOND;
/** The authorization server has ended the sign-in. Any other error may pass. */
const FINAL_ERRORS = new Set(['invalid_grant', 'invalid_client', 'unauthorized_client']);

async function refreshed(grant: Grant, refreshToken: string): Promise<Grant> {
  const { refreshAuthorization } = await import('@modelcontextprotocol/client');
  const { authorizationServerUrl, metadata, client: clientInformation, resource } = grant;
  const request = { metadata, clientInformation, refreshToken, resource, fetchFn: oauthFetch };
  return { ...grant, tokens: await refreshAuthorization(authorizationServerUrl, request) };
}

/** The access tokens of a server that an operator has signed in to, or may yet. */
export class LoginTokens implements Tokens {
  isAbsent = false;
  readonly whenRefused: string;
  readonly #sealer: ReturnType<typeof sealerFor>;
  #known?: { token: string; until: number };
  #rejected?: string;
  #loading?: Promise<string | undefined>;

  constructor(
    private readonly gateway: Gateway,
    secret: string,
    private readonly server: string,
    url: string,
  ) {
    this.#sealer = sealerFor(secret, url);
    this.whenRefused = `it answered HTTP 401, refusing the gateway's credentials. If it signs in by browser, ${loginAdvice(server)}`;
  }

  /** A wider scope takes a person's consent, so the gateway cannot step up by itself. */
  whenForbidden(challenge: string): string | undefined {
    if (!/\berror="?insufficient_scope/.test(challenge)) return undefined;
    const [, scope] = /\bscope="([\w:./ -]{1,200})"/.exec(challenge) ?? [];
    const lacking = scope ? `the scope "${scope}"` : 'a scope';
    return `it wants ${lacking}, which its sign-in lacks. With --scope naming both the old and the new, ${loginAdvice(this.server)}`;
  }

  async current(): Promise<string | undefined> {
    if (this.#known && Date.now() < this.#known.until) return this.#known.token;
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  reject(token: string): void {
    if (this.#known?.token !== token) return;
    this.#rejected = token;
    this.#known.until = 0;
  }

  latest(): string | undefined {
    return this.#known?.token;
  }

  async #load(): Promise<string | undefined> {
    for (;;) {
      const login = await this.gateway.store.get('login', this.server);
      this.isAbsent = !login;
      if (!login) return undefined;
      const grant = this.#sealer.open(login.sealed);
      if (!grant) throw new Error(`its sign-in has expired, so ${loginAdvice(this.server)}`);
      const token = grant.tokens.access_token;
      const goodUntil = token === this.#rejected ? 0 : (login.expiresAt ?? Infinity);
      const renewAt = Math.min(goodUntil, (grant.tokens.refresh_token && login.renewAt) || Infinity);
      const keep = (until: number) => (this.#known = { token, until }).token;
      if (Date.now() < renewAt) return keep(renewAt);

      const claimed = await this.#change(login, (state, { claimedUntil = 0 }) =>
        state.now < claimedUntil ? undefined : { claimedUntil: state.now + CLAIM_MS },
      );
      if (!claimed) await sleep(POLL_MS);
      else if (await this.#refresh(login, grant)) this.#rejected = undefined;
      else if (Date.now() < goodUntil) return keep(Math.min(goodUntil, Date.now() + RETRY_MS));
      else throw new Error('the gateway could not refresh its sign-in');
    }
  }

  /** Says whether the authorization server gave an answer, be it new tokens or the end of the sign-in. */
  async #refresh(login: Login, grant: Grant): Promise<boolean> {
    const { refresh_token: refreshToken } = grant.tokens;
    let renewed: Grant | undefined;
    try {
      if (refreshToken) renewed = await refreshed(grant, refreshToken);
    } catch (error) {
      // Only its code: the message may quote the request.
      const { name, code = name } = error as NodeJS.ErrnoException;
      log(`Server ${this.server}: its sign-in was not refreshed (${code}).`);
      if (!FINAL_ERRORS.has(code))
        return this.#change(login, () => ({ claimedUntil: undefined })).then(() => false);
    }
    const sealed = renewed && this.#sealer.seal(renewed);
    await this.#change(login, (state) => {
      if (!renewed)
        state.journal({
          type: 'login_expired',
          target: `${this.server}.*`,
          details: { server: this.server },
        });
      state.sync();
      return { sealed, claimedUntil: undefined, ...(renewed && lifeOf(renewed.tokens, state.now)) };
    });
    return true;
  }

  /** Changes the record unless its grant has been replaced meanwhile. It insists: new tokens exist nowhere else. */
  #change(
    { id, sealed }: Login,
    changes: (state: State, login: Login) => Partial<Login> | undefined,
  ): Promise<boolean> {
    return this.gateway.store.insist((state) => {
      const login = state.get('login', id);
      const changed = login && login.sealed === sealed ? changes(state, login) : undefined;
      if (login && changed) state.put('login', id, { ...login, ...changed });
      return changed !== undefined;
    });
  }
}
