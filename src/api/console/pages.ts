import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import type { MiddlewareHandler } from 'hono';
import type { App } from '../app.js';

const BUILT = fileURLToPath(new URL('../../console', import.meta.url));

const HEADERS = {
  // Only its own files, no inline code, no framing, and no way for a string to become markup.
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
};

const PAGES = ['runs', 'approvals', 'outbox', 'tools', 'incidents', 'journal', 'drills', 'nodes'];

function file(path: string, caching: string): MiddlewareHandler {
  const serve = serveStatic({ path, precompressed: true });
  return async (context, next) => {
    const response = await serve(context, next);
    for (const [name, value] of Object.entries({ ...HEADERS, 'cache-control': caching }))
      response?.headers.set(name, value);
    return response;
  };
}

/** The console's files hold no data, so they need no sign-in. An asset's name changes with its content. */
export function servePages(app: App): void {
  app.on('GET', ['/', ...PAGES.map((page) => `/${page}/*`)], file(join(BUILT, 'index.html'), 'no-cache'));
  const assets = join(BUILT, 'assets');
  app.get('/assets/:name{[\\w-]+\\.\\w+}', (context, next) =>
    file(join(assets, context.req.param('name')), 'max-age=31536000, immutable')(context, next),
  );
}
