import { membersOf, objectText } from '../../core/json-text.js';
import { type Era, IMPLEMENTATION, META, NEW_VERSION } from '../protocol.js';
import type { Request } from './requester.js';

const CLIENT_INFO = JSON.stringify(IMPLEMENTATION);
const ERA_KEYS = [META.protocolVersion, META.clientCapabilities, META.clientInfo, META.logLevel];

/**
 * A request's params as this server's era wants them. The request's id becomes its progress token, because
 * agents that share a connection may have chosen the same one.
 */
export function envelop({ params, requester, offersRoots, traceparent }: Request, id: number, era: Era) {
  const given = params.get('_meta');
  if (!given && !traceparent && era === 'old') return objectText(params);

  const meta = membersOf(given ?? '{}');
  if (meta.has('progressToken')) meta.set('progressToken', String(id));
  if (traceparent) meta.set('traceparent', JSON.stringify(traceparent));
  if (era === 'old') for (const key of ERA_KEYS) meta.delete(key);
  else {
    // Tasks would let work outlive budgets and stops, and no extension's methods are relayed.
    const { elicitation, sampling, roots } = requester?.capabilities ?? {};
    meta.set(META.protocolVersion, `"${NEW_VERSION}"`);
    meta.set(
      META.clientCapabilities,
      JSON.stringify({ elicitation, sampling, roots: offersRoots ? roots : undefined }),
    );
    if (!meta.has(META.clientInfo)) meta.set(META.clientInfo, CLIENT_INFO);
    if (requester?.logLevel) meta.set(META.logLevel, JSON.stringify(requester.logLevel));
  }
  const all = new Map(params).set('_meta', objectText(meta));
  if (meta.size === 0) all.delete('_meta');
  return objectText(all);
}
