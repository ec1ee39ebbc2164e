import { objectOr } from '../../core/json.js';
import type { OwnTools } from '../../gateway/dispatcher.js';
import type { Gateway } from '../../gateway/gateway.js';
import { CODES, RpcError } from '../jsonrpc.js';
import {
  type Era,
  IMPLEMENTATION,
  LISTS,
  type ListName,
  META,
  NEW_VERSION,
  OLD_VERSIONS,
} from '../protocol.js';
import { ownerOf } from '../servers/server.js';
import type { Servers } from '../servers/servers.js';
import { sendAnswer, sendResult } from './answers.js';
import { type Audience, sessionKey } from './audience.js';
import type { Calls } from './calls.js';
import { Directory } from './directory.js';
import { type Incoming, requireLogLevel, requireText } from './incoming.js';
import type { Outlet } from './outlet.js';
import { OwnCatalogue } from './own-tools.js';
import {
  MAX_URI_LENGTH,
  type Proposed,
  proposeCompletion,
  proposePrompt,
  proposeResource,
  proposeToolCall,
} from './proposals.js';
import { newSessionId } from './sessions.js';
import { Subscriptions } from './subscriptions.js';

type Method = (incoming: Incoming, outlet: Outlet) => Promise<void> | void;

// The same for every agent, as servers come and go. Tasks are absent: their work would outlive budgets and stops.
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

/** Every method that an agent may call, by era. */
export function methodsOf(
  gateway: Gateway,
  servers: Servers,
  audience: Audience,
  calls: Calls,
  own: OwnTools,
): Record<Era, Map<string, Method>> {
  const directory = new Directory(gateway, servers, new OwnCatalogue(own));
  const subscriptions = new Subscriptions(gateway, directory, audience);
  const uriIn = ({ params }: Incoming) => requireText(params, 'uri', MAX_URI_LENGTH);

  const call =
    (propose: (directory: Directory, incoming: Incoming) => Promise<Proposed>): Method =>
    (incoming, outlet) =>
      calls.serve(incoming, outlet, () => propose(directory, incoming));

  // Every page is fetched from the servers, so agents get one page and no cursor.
  const list =
    (name: ListName): Method =>
    async (incoming, outlet) => {
      if (incoming.params.cursor) throw new RpcError(CODES.invalidParams, 'Invalid cursor');
      const items = await (name === 'tools' ? directory.listTools(incoming) : directory.list(incoming, name));
      sendResult(incoming, outlet, `{"${name}":[${items.join(',')}]}`);
    };

  function introduce(incoming: Incoming) {
    const guides = directory.serversFor(incoming).filter(({ instructions }) => instructions);
    const texts = guides.map(({ name, instructions }) =>
      incoming.server ? instructions : `# ${name}\n${instructions}`,
    );
    return { capabilities: CAPABILITIES, instructions: texts.join('\n\n') || undefined };
  }

  const both: Record<string, Method> = {
    'tools/call': call(proposeToolCall),
    'prompts/get': call(proposePrompt),
    'resources/read': call((_, incoming) =>
      proposeResource(directory, incoming, 'resource', uriIn(incoming)),
    ),
    'completion/complete': call(proposeCompletion),
    ...Object.fromEntries(
      Object.entries(LISTS).map(([name, { method }]) => [method, list(name as ListName)]),
    ),
  };

  const oldEra: Record<string, Method> = {
    initialize(incoming, outlet) {
      const { protocolVersion: asked, capabilities } = incoming.params;
      const protocolVersion = OLD_VERSIONS.find((version) => version === asked) ?? OLD_VERSIONS[0];
      const result = JSON.stringify({ protocolVersion, serverInfo: IMPLEMENTATION, ...introduce(incoming) });
      sendResult(incoming, outlet, result, {
        'mcp-session-id': newSessionId(incoming.caller, objectOr(capabilities)),
      });
    },
    ping: (incoming, outlet) => sendResult(incoming, outlet, '{}'),
    'logging/setLevel'(incoming, outlet) {
      const level = requireLogLevel(incoming.params.level);
      audience.join(sessionKey(incoming), incoming).logLevel = level;
      const owner = ownerOf(incoming.caller.agent.name, incoming.caller.tenant);
      const links = directory
        .serversFor(incoming)
        .flatMap((server) => server.links.filter((link) => link.owner === owner));
      for (const link of links) void link.watches.lowerLogLevel(level);
      sendResult(incoming, outlet, '{}');
    },
    async 'resources/subscribe'(incoming, outlet) {
      const uri = uriIn(incoming);
      audience.join(sessionKey(incoming), incoming);
      sendAnswer(incoming, outlet, await subscriptions.watch(incoming, sessionKey(incoming), uri));
    },
    'resources/unsubscribe'(incoming, outlet) {
      subscriptions.unwatch(sessionKey(incoming), uriIn(incoming));
      sendResult(incoming, outlet, '{}');
    },
  };

  const newEra: Record<string, Method> = {
    'server/discover'(incoming, outlet) {
      const supportedVersions = [NEW_VERSION, ...OLD_VERSIONS];
      const result = {
        supportedVersions,
        ...introduce(incoming),
        _meta: { [META.serverInfo]: IMPLEMENTATION },
      };
      sendResult(incoming, outlet, JSON.stringify(result));
    },
    'subscriptions/listen': (incoming, outlet) => subscriptions.listen(incoming, outlet),
  };

  return {
    old: new Map(Object.entries({ ...both, ...oldEra })),
    new: new Map(Object.entries({ ...both, ...newEra })),
  };
}
