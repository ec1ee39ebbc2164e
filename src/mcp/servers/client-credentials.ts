import type { ServerSettings } from '../../config/servers.js';
import { SECOND } from '../../core/units.js';
import { log, messageOf } from '../../gateway/log.js';
import type { Tokens } from './endpoint.js';

const TIMEOUT_MS = 10 * SECOND;
/** A token is renewed after this share of its life, so that it does not expire on the way. */
export const USED_SHARE = 0.9;

type OAuth = NonNullable<ServerSettings['oauth']>;

/** A secret goes to the token endpoint and nowhere else. */
export const oauthFetch = (url: string | URL, init?: RequestInit) =>
  fetch(url, { ...init, redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS) });

/** What an authorization server is told of a server's URL. The rest may hold a secret, or is barred by RFC 8707. */
export const resourceOf = (url: string) => url.replace(/[?#].*/s, '').replace(/\/\/[^/]*@/, '//');

async function fetchAccessToken({ tokenUrl, ...client }: OAuth, url: string) {
  // Loaded on demand: most gateways never need the SDK.
  const { ClientCredentialsProvider, fetchToken } = await import('@modelcontextprotocol/client');
  const issuer = new URL(tokenUrl).origin;
  return fetchToken(new ClientCredentialsProvider({ ...client, expectedIssuer: issuer }), issuer, {
    metadata: {
      issuer,
      token_endpoint: tokenUrl,
      authorization_endpoint: tokenUrl,
      response_types_supported: [],
    },
    resource: resourceOf(url),
    fetchFn: oauthFetch,
  });
}

export function clientCredentials(server: string, oauth: OAuth, url: string): Tokens {
  let known: { token: string; renewAt: number } | undefined;
  let fetching: Promise<string> | undefined;

  async function renew(): Promise<string> {
    try {
      const { access_token: token, expires_in: seconds = Infinity } = await fetchAccessToken(oauth, url);
      known = { token, renewAt: performance.now() + seconds * SECOND * USED_SHARE };
      return token;
    } catch (error) {
      log(
        `Server ${server}: no OAuth token: ${messageOf(error).replaceAll(oauth.clientSecret, '[redacted]')}`,
      );
      throw new Error('the gateway could not get an OAuth token for it');
    } finally {
      fetching = undefined;
    }
  }

  return {
    current: async () => (known && performance.now() < known.renewAt ? known.token : (fetching ??= renew())),
    reject(token) {
      if (known?.token === token) known = undefined;
    },
    latest: () => known?.token,
  };
}
