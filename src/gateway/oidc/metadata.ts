// How an MCP client finds the issuer: protected-resource metadata, by RFC 9728.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { OidcSettings } from '../../config/oidc.js';
import type { Gateway } from '../gateway.js';
import { sendJson } from '../http.js';

export const METADATA_PATH = '/.well-known/oauth-protected-resource';

function metadataOf({ agents }: OidcSettings) {
  const resource = agents?.resource ?? agents?.audience ?? '';
  const url = /^https?:/.test(resource) && URL.parse(resource);
  if (!agents || !url) return undefined;
  const document = {
    resource,
    authorization_servers: [agents.issuer],
    scopes_supported: agents.scopes,
    bearer_methods_supported: ['header'],
    resource_name: 'Firebreak',
  };
  return { url: new URL(METADATA_PATH + url.pathname.replace(/\/$/, ''), url), document };
}

/** What a 401 or 403 to an agent adds to `WWW-Authenticate`. */
export function discoveryParameters(oidc: OidcSettings): string[] {
  const metadata = metadataOf(oidc);
  if (!metadata) return [];
  const scope = metadata.document.scopes_supported?.join(' ');
  return [`resource_metadata="${metadata.url.href}"`, ...(scope ? [`scope="${scope}"`] : [])];
}

export function serveMetadata(gateway: Gateway, { url }: IncomingMessage, response: ServerResponse): void {
  const metadata = metadataOf(gateway.config.settings.oidc);
  if (metadata && metadata.url.pathname === url)
    return sendJson(response, 200, JSON.stringify(metadata.document));
  const message = metadata ? `The metadata is at ${metadata.url.href}.` : 'This gateway publishes no issuer.';
  sendJson(response, 404, JSON.stringify({ error: { message } }));
}
