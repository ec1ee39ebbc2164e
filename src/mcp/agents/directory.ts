import { splitTarget } from '../../config/agents.js';
import { BUILT_IN } from '../../core/fleet/rules.js';
import { type Members, membersOf, objectText, withMembers } from '../../core/json-text.js';
import type { Contract } from '../../core/policy.js';
import { SECOND } from '../../core/units.js';
import type { Gateway } from '../../gateway/gateway.js';
import { isStopped } from '../../gateway/kill-switch.js';
import { within } from '../../gateway/within.js';
import { CODES, RpcError } from '../jsonrpc.js';
import { couldBelongTo, joinedName } from '../names.js';
import type { Era, ListName } from '../protocol.js';
import type { Listed } from '../servers/query.js';
import { ownerOf, type Server } from '../servers/server.js';
import type { Servers } from '../servers/servers.js';
import type { Tool } from '../servers/tool.js';
import type { Incoming, Origin } from './incoming.js';
import type { OwnCatalogue } from './own-tools.js';

/** Some clients allow five seconds to connect and list, so no list waits longer than this for a server. */
const LIST_WAIT_MS = 3 * SECOND;
/** A call waits longer for a server that is starting. */
const CALL_WAIT_MS = 30 * SECOND;

/** The arguments that the gateway sets, and so hides from the model. */
export const hiddenArguments = ({ inject, idempotencyKey }: Contract) =>
  idempotencyKey ? [...Object.keys(inject), idempotencyKey] : Object.keys(inject);

const ownerIn = ({ caller }: Origin) => ownerOf(caller.agent.name, caller.tenant);

/** What each agent may see, and which server a name or URI leads to. */
export class Directory {
  readonly #definitions = new WeakMap<Tool, Map<string, string>>();

  constructor(
    private readonly gateway: Gateway,
    private readonly servers: Servers,
    readonly own: OwnCatalogue,
  ) {}

  serversFor({ caller, server: only }: Origin): Server[] {
    return this.servers.all.filter(({ name }) => (only ?? name) === name && caller.agent.mayUse(name));
  }

  contractOf(server: string, name: string, tool?: Tool): Contract {
    const { policy, settings } = this.gateway.config;
    return policy.contract(
      server,
      name,
      settings.servers[server]?.trustAnnotations ? tool?.hints : undefined,
    );
  }

  async listTools(incoming: Incoming): Promise<string[]> {
    const owner = ownerIn(incoming);
    const lists = this.serversFor(incoming).map(async (server) => {
      const waitMs = server.catalogueFor(owner) ? SECOND / 2 : LIST_WAIT_MS;
      const catalogue = await server.freshCatalogueFor(owner, waitMs);
      const tools = (incoming.server ? catalogue?.tools : catalogue?.joined(this.servers.names)) ?? [];
      const definitions = [...tools]
        .filter(
          ([, tool]) =>
            !tool.defect && !tool.isWithheld && incoming.caller.agent.mayCall(server.name, tool.name),
        )
        .map(([name, tool]) =>
          this.#definition(tool, name, this.contractOf(server.name, tool.name, tool), incoming.era),
        );
      return [...definitions, ...this.#decoys(incoming, server.name, new Map(tools))];
    });
    const own = [...(this.own.at(incoming) ?? [])]
      .filter(([, tool]) => incoming.caller.agent.mayCall(BUILT_IN, tool.name))
      .map(([name, tool]) =>
        this.#definition(tool, name, this.contractOf(BUILT_IN, tool.name), incoming.era),
      );
    return [...(await Promise.all(lists)).flat(), ...own];
  }

  /** A decoy that has the name of a real tool keeps that tool's definition. */
  #decoys(origin: Origin, server: string, real: Map<string, Tool>): string[] {
    return [...(this.gateway.policy.canaries?.decoys ?? [])].flatMap(([target, description]) => {
      const [owner, tool] = splitTarget(target);
      const name = origin.server ? tool : joinedName(server, tool, this.servers.names);
      if (owner !== server || real.has(name)) return [];
      return JSON.stringify({ name, description, inputSchema: { type: 'object', properties: {} } });
    });
  }

  #definition(tool: Tool, name: string, contract: Contract, era: Era): string {
    const hidden = hiddenArguments(contract);
    const known = this.#definitions.get(tool) ?? new Map<string, string>();
    const key = `${era}:${name}:${hidden.join()}:${contract.holdMs}`;
    if (!known.has(key)) {
      const members: Members = membersOf(tool.text).set('name', JSON.stringify(name));
      if (hidden.length > 0) members.set('inputSchema', tool.inputSchemaWithout(hidden));
      // A held call is answered with a receipt, which clients would reject for not fitting the schema.
      if (contract.holdMs) members.delete('outputSchema');
      // The old era allows only objects here, and its clients reject the whole list otherwise.
      if (era === 'old' && membersOf(members.get('outputSchema') ?? '{}').get('type') !== '"object"')
        members.delete('outputSchema');
      this.#definitions.set(tool, known.set(key, objectText(members)));
    }
    return known.get(key) as string;
  }

  /** Prompts, resources or templates. What a server lists is its data, so a stop hides it. */
  async list(incoming: Incoming, list: Exclude<ListName, 'tools'>): Promise<string[]> {
    const { agent, tenant, key } = incoming.caller;
    const kind = list === 'prompts' ? 'prompt' : 'resource';
    const isHidden = ({ name: server }: Server) =>
      isStopped(this.gateway, { agent: agent.name, tenant, run: key.run, server });
    const servers = this.serversFor(incoming);
    const lists = servers.map(async (server) => {
      const items = (await isHidden(server)) ? [] : await this.#itemsOf(incoming, server, list);
      const rename = (item: Listed) =>
        withMembers(item.text, {
          name: JSON.stringify(joinedName(server.name, item.id, this.servers.names)),
        });
      return items
        .filter(({ id }) => agent.mayCall(server.name, `${kind}:${id}`))
        .map((item) => (kind === 'prompt' && !incoming.server ? rename(item) : item.text));
    });
    const fetched = await Promise.all(lists);
    // A stop may have come while a server was answering.
    const hidden = await Promise.all(servers.map(isHidden));
    return fetched.filter((_, index) => !hidden[index]).flat();
  }

  async #itemsOf(origin: Origin, server: Server, list: ListName): Promise<Listed[]> {
    // A server that has no such list need not be started for it.
    if (server.offers(list) === false) return [];
    const fetch = async () => server.linkFor(ownerIn(origin), origin.caller.key.run).list(list);
    return (await within(origin.server ? CALL_WAIT_MS : LIST_WAIT_MS, fetch())) ?? [];
  }

  #candidates({ server: only }: Origin, name: string): Server[] {
    const names = only ? [only] : this.servers.names.filter((server) => couldBelongTo(name, server));
    return names.map((each) => this.servers.get(each)).filter((server) => server !== undefined);
  }

  /** From the lists at hand, with no waiting. */
  knownTool(origin: Origin, name: string): { server: Server; tool: Tool } | undefined {
    for (const server of this.#candidates(origin, name)) {
      const catalogue = server.catalogueFor(ownerIn(origin));
      const tool = (origin.server ? catalogue?.tools : catalogue?.joined(this.servers.names))?.get(name);
      if (tool) return { server, tool };
    }
    return undefined;
  }

  /** Asks the servers again first. `isListed` is false if the likeliest server has never given its list. */
  async seekTool(
    origin: Origin,
    name: string,
  ): Promise<{ server?: Server; tool?: Tool; isListed?: boolean }> {
    const candidates = this.#candidates(origin, name);
    const owner = ownerIn(origin);
    const usable = candidates.filter((server) => origin.caller.agent.mayUse(server.name));
    await Promise.all(
      usable.map((server) =>
        server.freshCatalogueFor(owner, server.baseline ? LIST_WAIT_MS : CALL_WAIT_MS, SECOND),
      ),
    );
    const [server] = candidates;
    return this.knownTool(origin, name) ?? { server, isListed: server && !!server.catalogueFor(owner) };
  }

  async findPrompt(origin: Origin, joined: string): Promise<{ server: Server; name: string }> {
    const candidates = this.#candidates(origin, joined);
    for (const server of origin.server
      ? []
      : candidates.filter(({ name }) => origin.caller.agent.mayUse(name))) {
      const prompts = await this.#itemsOf(origin, server, 'prompts');
      const prompt = prompts.find(({ id }) => joinedName(server.name, id, this.servers.names) === joined);
      if (prompt) return { server, name: prompt.id };
    }
    const [server] = candidates;
    if (!server) throw new RpcError(CODES.invalidParams, `There is no prompt ${JSON.stringify(joined)}.`);
    return { server, name: origin.server ? joined : joined.slice(server.name.length + 1) };
  }

  /** URIs pass untouched, so the server is the one that lists the URI, or else has a template or scheme for it. */
  async findResource(origin: Incoming, uri: string): Promise<Server> {
    const named = origin.server && this.servers.get(origin.server);
    if (named) return named;
    const servers = this.serversFor(origin).filter((server) => server.offers('resources') !== false);
    if (servers.length === 1) return servers[0] as Server;
    const fits = await Promise.all(
      servers.map(async (server) => {
        const lists = await Promise.all([
          this.#itemsOf(origin, server, 'resources'),
          this.#itemsOf(origin, server, 'resourceTemplates'),
        ]);
        return { server, fit: lists.flat().reduce((best, { id }) => Math.max(best, fitOf(id, uri)), 0) };
      }),
    );
    const [best, second] = fits.filter(({ fit }) => fit > 0).sort((a, b) => b.fit - a.fit);
    if (!best) {
      const hasOwnCode = origin.era === 'old' && origin.method.startsWith('resources/');
      throw new RpcError(hasOwnCode ? CODES.resourceNotFound : CODES.invalidParams, 'Resource not found', {
        uri,
      });
    }
    if (best.fit !== second?.fit) return best.server;
    const [one, other] = [best, second].map(({ server }) => server.name);
    throw new RpcError(
      CODES.invalidParams,
      `Both ${one} and ${other} may have this resource. Read it through /mcp/${one} or /mcp/${other}.`,
      { uri },
    );
  }
}

function fitOf(listed: string, uri: string): number {
  if (listed === uri) return Infinity;
  const [fixed = ''] = listed.split('{');
  if (fixed !== listed && uri.startsWith(fixed)) return fixed.length + 1;
  return listed.split(':')[0] === uri.split(':')[0] ? 1 : 0;
}
