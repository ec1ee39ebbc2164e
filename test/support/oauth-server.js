// A hosted MCP server behind the SDK's own authorization server. Its refresh tokens work once.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request as forward } from 'node:http';
import { text } from 'node:stream/consumers';
import {
  InvalidGrantError,
  InvalidTokenError,
  ServerError,
} from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import {
  createOAuthMetadata,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthRouter,
} from '@modelcontextprotocol/sdk/server/auth/router.js';
import express from 'express';
import { CLI } from './launch.js';

export async function startOAuthServer(toolServer) {
  const app = express();
  const listener = app.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const url = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);
  const [clients, codes] = [new Map(), new Map()];
  const hosted = {
    url: url.href,
    /** Each is valid until it is deleted. */
    accessTokens: new Set(),
    refreshTokens: new Set(),
    /** Every token ever made, and every request to authorize and to refresh. */
    issued: [],
    authorizations: [],
    refreshes: 0,
    lifeSeconds: 3600,
    consents: true,
    /** Merged into the authorization server's metadata, and into its answer to the browser. */
    metadata: {},
    answer: {},
    hasResourceMetadata: true,
    /** While it is set, every token lacks this scope. */
    wantedScope: undefined,
    isDown: false,
    stop: () => listener.close().closeAllConnections(),
  };

  function issue() {
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    hosted.accessTokens.add(access_token);
    hosted.refreshTokens.add(refresh_token);
    hosted.issued.push(access_token, refresh_token);
    return { access_token, refresh_token, token_type: 'Bearer', expires_in: hosted.lifeSeconds };
  }

  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client) && client,
    },
    async authorize(_, request, response) {
      hosted.authorizations.push(request);
      const code = randomUUID();
      codes.set(code, request.codeChallenge);
      const answer = hosted.consents ? { code } : { error: 'access_denied' };
      response.redirect(
        `${request.redirectUri}?${new URLSearchParams({ ...answer, ...hosted.answer, state: request.state })}`,
      );
    },
    challengeForAuthorizationCode: async (_, code) => codes.get(code),
    exchangeAuthorizationCode: async () => issue(),
    async exchangeRefreshToken(_, token) {
      if (hosted.isDown) throw new ServerError('try later');
      hosted.refreshes++;
      if (!hosted.refreshTokens.delete(token)) throw new InvalidGrantError('unknown refresh token');
      return issue();
    },
    async verifyAccessToken(token) {
      if (!hosted.accessTokens.has(token)) throw new InvalidTokenError('unknown token');
      return { token, clientId: '', scopes: [], expiresAt: Infinity };
    },
  };

  const unlimited = { rateLimit: false };
  const metadata = createOAuthMetadata({
    provider,
    issuerUrl: new URL(url.origin),
    scopesSupported: ['notes'],
  });
  app.get('/.well-known/oauth-authorization-server', (_, response) =>
    response.json({ ...metadata, ...hosted.metadata }),
  );
  app.use('/.well-known/oauth-protected-resource', (_, response, next) =>
    hosted.hasResourceMetadata ? next() : response.sendStatus(404),
  );
  app.use(
    mcpAuthRouter({
      provider,
      issuerUrl: new URL(url.origin),
      resourceServerUrl: url,
      scopesSupported: ['notes'],
      tokenOptions: unlimited,
    }),
  );
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(url);
  const guard = (...request) => {
    const requiredScopes = hosted.wantedScope ? [hosted.wantedScope] : [];
    return requireBearerAuth({ verifier: provider, resourceMetadataUrl, requiredScopes })(...request);
  };
  app.all('/mcp', guard, (request, response) => {
    const { method, headers } = request;
    const upstream = forward(toolServer.url, { method, headers }, (answer) =>
      answer
        .on('error', () => response.destroy())
        .pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(upstream.on('error', () => response.destroy()));
  });
  return hosted;
}

/** Runs `firebreak login`, and plays the browser. `detour` is given the link first. */
export async function logIn(gateway, server, detour) {
  let link;
  const onStderr = async (printed) => {
    if (link) return;
    [link] = /^http.*(?=\n)/m.exec(printed) ?? [];
    if (!link) return;
    await detour?.(new URL(link));
    await fetch(link);
  };
  const child = spawn(process.execPath, [CLI, 'login', server, '--no-browser'], {
    env: { FIREBREAK_ADMIN_URL: gateway.adminUrl, FIREBREAK_ADMIN_TOKEN: gateway.token },
  });
  let stderr = '';
  child.stderr.on('data', (chunk) => void onStderr((stderr += chunk)));
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  return { stdout, stderr, code };
}
