import { randomUUID } from 'node:crypto';
import type { Answer } from '../../core/call.js';
import { type JsonObject, objectOr } from '../../core/json.js';
import type { Dispatcher } from '../../gateway/dispatcher.js';
import type { Gateway } from '../../gateway/gateway.js';
import { messageOf } from '../../gateway/log.js';
import { CODES, notificationText, RpcError } from '../jsonrpc.js';
import { LIST_CHANGES, META } from '../protocol.js';
import { McpResult } from '../result.js';
import { errorOutcome, unreachable } from '../servers/exchange.js';
import { ownerOf, type Server } from '../servers/server.js';
import type { Audience, Hearer } from './audience.js';
import type { Directory } from './directory.js';
import { type Incoming, requireText } from './incoming.js';
import type { Outlet } from './outlet.js';
import { MAX_URI_LENGTH, proposeResource } from './proposals.js';

const MAX_WATCHES = 1000;
const DONE = new McpResult({ text: '{"result":{}}', value: { result: {} } });

/** Subscribing to a resource is a call like any other: it obeys stops and the manifest, and is journaled. */
export class Subscriptions {
  constructor(
    private readonly gateway: Gateway,
    private readonly directory: Directory,
    private readonly audience: Audience,
  ) {}

  async watch(incoming: Incoming, id: string, uri: string): Promise<Answer> {
    const hearer = this.audience.find(id) as Hearer;
    if (hearer.watches.size >= MAX_WATCHES)
      throw new RpcError(CODES.invalidParams, `A client may watch ${MAX_WATCHES} resources.`);
    const proposed = await proposeResource(this.directory, incoming, 'lookup', uri);
    const server = proposed.server as Server;
    const dispatcher: Dispatcher = {
      dispatch: ({ call, tenant, run }, report) => {
        let isCancelled = false;
        const subscribe = async () => {
          const link = server.linkFor(ownerOf(call.agent, tenant), run);
          const connection = await link.connect();
          if (isCancelled) return;
          const end = await link.watches.add(connection, uri);
          if (isCancelled || this.audience.find(id) !== hearer || hearer.watches.has(uri)) end();
          else hearer.watches.set(uri, { server: server.name, end });
        };
        subscribe().then(
          () => report({ type: 'result', result: DONE }),
          (error: unknown) =>
            report(
              error instanceof RpcError
                ? errorOutcome(error)
                : { type: 'unsent', refusal: unreachable(server.name, messageOf(error)) },
            ),
        );
        return { stage: 'sent', cancel: () => void (isCancelled = true) };
      },
    };
    return this.gateway.propose(proposed.call, dispatcher).answer;
  }

  unwatch(id: string, uri: string): void {
    const watches = this.audience.find(id)?.watches;
    watches?.get(uri)?.end();
    watches?.delete(uri);
  }

  /** New era. The acknowledgement names only what will be honoured. */
  async listen(incoming: Incoming, outlet: Outlet): Promise<void> {
    const asked = objectOr(incoming.params.notifications);
    const { resourceSubscriptions: uris = [] } = asked;
    if (!Array.isArray(uris) || uris.length > MAX_WATCHES) {
      throw new RpcError(
        CODES.invalidParams,
        `\`resourceSubscriptions\` must be a list of up to ${MAX_WATCHES} URIs.`,
      );
    }
    const checked = uris.map((uri) => requireText({ uri }, 'uri', MAX_URI_LENGTH));
    const id = randomUUID();
    const hearer = this.audience.join(id, incoming);
    outlet.onLeave(() => this.audience.forget(id));
    await Promise.allSettled(checked.map((uri) => this.watch(incoming, id, uri)));

    const flags = [...LIST_CHANGES.values()].filter((flag) => asked[flag] === true);
    const filter: JsonObject = Object.fromEntries(flags.map((flag) => [flag, true]));
    if (checked.length > 0) filter.resourceSubscriptions = [...hearer.watches.keys()];
    const params = `{"_meta":{"${META.subscriptionId}":${incoming.id}},"notifications":${JSON.stringify(filter)}}`;
    outlet.send(notificationText('notifications/subscriptions/acknowledged', params));
    Object.assign(hearer, { outlet, subscription: { id: incoming.id, filter } });
    if (!this.audience.find(id)) outlet.end();
  }
}
