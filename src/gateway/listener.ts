import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { ConfigError } from '../config/file.js';
import { glob } from '../config/glob.js';
import { resolveFrom } from '../config/locate.js';
import { SECOND } from '../core/units.js';
import { socketsRead } from '../store/tick.js';
import type { Gateway } from './gateway.js';
import { type Handler, sendJson } from './http.js';
import { logBug, messageOf } from './log.js';

export interface Listener {
  url: string;
  /** Takes no new connections; those that are open go on. */
  drain(): void;
  close(): void;
}

/** A client gets this long to send its request. Answers may take as long as they need. */
const TIMEOUTS = {
  headersTimeout: 10 * SECOND,
  requestTimeout: 30 * SECOND,
  connectionsCheckingInterval: SECOND,
  // Longer than the idle time of common clients and load balancers, so that they close first.
  keepAliveTimeout: 95 * SECOND,
};
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;

/** Turns away web pages and DNS rebinding, which reach loopback through a browser. */
function foreignHeader({ headers: { host = '', origin } }: IncomingMessage, own: string, allowed: string[]) {
  const isKnown = (authority: string) => {
    if (LOOPBACK.test(authority)) return true;
    const name = authority.toLowerCase().replace(/:\d+$/, '');
    return [own, ...allowed].some((pattern) => [name, authority].some(glob(pattern.toLowerCase())));
  };
  if (!isKnown(host)) return 'Host';
  return origin === undefined || isKnown(URL.parse(origin)?.host ?? '') ? undefined : 'Origin';
}

async function isReady({ store, lease, isDraining }: Gateway): Promise<boolean> {
  if (store.problem || !lease.isHeld || isDraining) return false;
  // Keys are read by another connection than commits take, and it can recover later.
  const [read] = await Promise.allSettled([store.get('stop', 'global')]);
  return read.status === 'fulfilled';
}

/** Opens one of the two listeners, with the probes and the checks that they share. */
export async function listen(
  gateway: Gateway,
  which: 'listen' | 'admin',
  handler: Handler,
): Promise<Listener> {
  const { path, settings } = gateway.config;
  const { host, port } = settings[which];
  const own = host.includes(':') ? `[${host}]` : host;

  async function serve(request: IncomingMessage, response: http.ServerResponse) {
    await socketsRead();
    // Probes come by address, whatever the gateway is called, and reveal nothing.
    if (request.url === '/healthz') return sendJson(response, 200, '{"ok":true}');
    if (request.url === '/readyz') {
      const ok = await isReady(gateway);
      return sendJson(response, ok ? 200 : 503, JSON.stringify({ ok }));
    }
    const foreign = foreignHeader(request, own, gateway.config.settings.allowedHosts);
    const message = foreign && `The ${foreign} header names a host that is not in allowedHosts.`;
    if (message) return sendJson(response, 403, JSON.stringify({ error: { message } }));
    try {
      await handler(request, response);
    } catch (error) {
      logBug(error);
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, '{"error":{"message":"Internal error. The gateway has logged it."}}');
    }
  }

  try {
    const read = (file: string) => readFileSync(resolveFrom(path, file));
    const tls = settings.tls && { cert: read(settings.tls.cert), key: read(settings.tls.key) };
    const server = tls ? https.createServer({ ...TIMEOUTS, ...tls }) : http.createServer(TIMEOUTS);
    server.on('request', (request, response) => void serve(request, response));
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
    const reachable = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : own;
    return {
      url: `${tls ? 'https' : 'http'}://${reachable}:${(server.address() as AddressInfo).port}`,
      drain: () => void server.close(),
      close: () => server.close().closeAllConnections(),
    };
  } catch (error) {
    const fix = `Check \`${which}\`${settings.tls ? ' and `tls`' : ''} in ${path}.`;
    throw new ConfigError(`Cannot listen on ${own}:${port}: ${messageOf(error)}. ${fix}`);
  }
}
