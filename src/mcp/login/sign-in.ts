// The operator's half of a sign-in, on the machine that has the browser. The SDK does discovery, registration and PKCE.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  auth,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import { trustedUrl } from '../../config/oidc.js';
import { formatDuration, MINUTE, SECOND } from '../../core/units.js';
import { within } from '../../gateway/within.js';
import { resourceOf } from '../servers/client-credentials.js';
import type { Grant } from './records.js';

const PATIENCE_MS = 10 * MINUTE;
const TIMEOUT_MS = 30 * SECOND;

export interface SignIn {
  url: string;
  /** The loopback port that the browser returns to; 0 takes a free one. */
  port: number;
  scope?: string;
  /** For an authorization server that registers no clients itself. */
  client?: Grant['client'];
  visit: (page: URL) => Promise<void>;
}

const fetchFn = (url: string | URL, init?: RequestInit) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });

/** Where the server says its metadata is, and which scopes it wants. */
async function challengeOf(url: string) {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const response = await fetchFn(url, {
    method: 'POST',
    headers,
    body: '{"jsonrpc":"2.0","id":1,"method":"ping"}',
  });
  await response.body?.cancel();
  return { ...extractWWWAuthenticateParams(response), status: response.status };
}

/** MCP has clients make these checks, and the SDK leaves them out. */
async function discover(url: string) {
  const { status, scope, resourceMetadataUrl } = await challengeOf(url);
  const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn });
  const { authorizationServerUrl, authorizationServerMetadata: metadata } = found;
  if (!metadata)
    throw new Error(
      status === 401
        ? `its authorization server, ${authorizationServerUrl}, publishes no metadata`
        : 'it asks for no sign-in, and names no authorization server',
    );
  if (!metadata.code_challenge_methods_supported)
    throw new Error('its authorization server does not say that it supports PKCE');
  // This also keeps the desktop from handing the sign-in page to some program other than a browser.
  const { issuer, authorization_endpoint, token_endpoint, registration_endpoint } = metadata;
  const exposed = [issuer, authorization_endpoint, token_endpoint, registration_endpoint].find(
    (each) => each && !trustedUrl.safeParse(each).success,
  );
  if (exposed) throw new Error(`its authorization server uses ${exposed}, which is not an https:// URL`);
  // Where the server has no metadata of its own, the token must still be bound to it.
  const resourceMetadata = found.resourceMetadata ?? { resource: resourceOf(url) };
  return { discovery: { ...found, resourceMetadata }, metadata, wantedScope: scope };
}

/** Any page can send a browser here, so only an answer with this sign-in's `state` counts. */
async function listenForAnswer(port: number, state: string) {
  const server = createServer();
  const answer = new Promise<URLSearchParams>((resolve) =>
    server.on('request', (request, response) => {
      const query = URL.parse(request.url ?? '', 'http://127.0.0.1')?.searchParams;
      const isOurs = query?.get('state') === state;
      response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' });
      if (isOurs)
        response.end('Firebreak has the answer. Close this tab and return to the terminal.', () =>
          resolve(query),
        );
      else response.end('This is not the answer that Firebreak is waiting for.');
    }),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const redirectUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
  return { redirectUrl, answer, close: () => server.close().closeAllConnections() };
}

export async function signIn({ url, port, scope, client, visit }: SignIn): Promise<Grant> {
  const state = randomUUID();
  const { discovery, metadata, wantedScope } = await discover(url);
  const { redirectUrl, answer, close } = await listenForAnswer(port, state);
  const kept: Partial<Grant> & { verifier?: string } = { client };
  const provider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: 'Firebreak',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    // Its warnings are for those who write providers, and its errors are thrown too.
    sdkLogger: { warn() {} },
    state: () => state,
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => undefined,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier ?? '',
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => discovery,
    saveResourceUrl: (resource) => void (kept.resource = resource),
    redirectToAuthorization: visit,
  };

  try {
    const options = { serverUrl: url, scope: scope ?? wantedScope, fetchFn };
    await auth(provider, options);
    const query = await within(PATIENCE_MS, answer);
    if (!query) throw new Error(`nobody signed in within ${formatDuration(PATIENCE_MS)}`);
    const iss = query.get('iss') ?? undefined;
    // Not even an error is shown if another issuer may have written it.
    validateAuthorizationResponseIssuer({
      iss,
      expectedIssuer: metadata.issuer,
      issParameterSupported: metadata.authorization_response_iss_parameter_supported === true,
    });
    const authorizationCode = query.get('code');
    if (!authorizationCode)
      throw new Error(`the answer was ${query.get('error_description') ?? query.get('error') ?? 'empty'}`);
    await auth(provider, { ...options, authorizationCode, iss });
    return {
      authorizationServerUrl: discovery.authorizationServerUrl,
      metadata,
      resource: kept.resource,
      client: kept.client,
      tokens: kept.tokens,
    } as Grant;
  } finally {
    close();
  }
}
