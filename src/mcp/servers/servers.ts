import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { ServerSettings } from '../../config/servers.js';
import type { Entry } from '../../core/entry.js';
import type { Gateway } from '../../gateway/gateway.js';
import { mayLogIn } from '../login/advice.js';
import { LoginTokens } from '../login/tokens.js';
import { TOOLS_CHANGED } from '../protocol.js';
import { clientCredentials } from './client-credentials.js';
import { releaseWithheld } from './drift.js';
import { type Announcement, Server } from './server.js';

/** The settings that a process or session is made from. A change to any other keeps it. */
const connectionSettings = (settings: ServerSettings) => {
  const { url, transport, headers, oauth, command, args, env, cwd, era, isolation } = settings;
  return { url, transport, headers, oauth, command, args, env, cwd, era, isolation };
};

/** Every MCP server in the config. None waits for another. */
export class Servers {
  readonly events = new EventEmitter<{ announcement: [Announcement] }>();
  /** Longest first, so that the first whose name begins a joined name is the likeliest. */
  names: string[] = [];
  readonly #byName = new Map<string, Server>();
  readonly #leaving = new Set<Server>();

  constructor(
    private readonly gateway: Gateway,
    private readonly secret: string,
  ) {
    this.#applyConfig();
    gateway.events.on('reloaded', () => this.#applyConfig());
    const hear = ({ type, run, target = '', details }: Entry) => {
      if (type === 'logged_in' || type === 'logged_out') this.#applyConfig(details?.server);
      if (type === 'run_ended' && run) for (const server of this.all) server.release(run);
      if (type === 'tool_accepted') this.#releaseWithheld(this.get(target.slice(0, target.indexOf('.'))));
    };
    gateway.events.on('news', hear);
  }

  get all(): Server[] {
    return [...this.#byName.values()];
  }

  get(name: string): Server | undefined {
    return this.#byName.get(name);
  }

  /** `stale` names a server to connect to afresh, because its sessions belong to an earlier sign-in. */
  #applyConfig(stale?: unknown): void {
    const configured = new Map(Object.entries(this.gateway.config.settings.servers));
    const announce = (announcement: Announcement) => this.events.emit('announcement', announcement);
    for (const [name, server] of this.#byName) {
      const settings = configured.get(name);
      // Manifests and contracts shape the lists too.
      announce({ server: name, method: TOOLS_CHANGED });
      server.announcePromptsAndResources();
      if (
        settings &&
        name !== stale &&
        isDeepStrictEqual(connectionSettings(settings), connectionSettings(server.settings))
      ) {
        this.#releaseWithheld(server);
        continue;
      }
      this.#byName.delete(name);
      this.#leaving.add(server);
      void server.close(true).then(() => this.#leaving.delete(server));
    }
    for (const [name, settings] of configured) {
      if (this.#byName.has(name)) continue;
      const { url = '', oauth } = settings;
      const tokens = mayLogIn(settings)
        ? new LoginTokens(this.gateway, this.secret, name, url)
        : oauth && clientCredentials(name, oauth, url);
      this.#byName.set(name, new Server(name, settings, this.gateway, announce, tokens));
    }
    this.names = [...configured.keys()].sort((a, b) => b.length - a.length);
  }

  #releaseWithheld(server?: Server): void {
    if (!server) return;
    const announce = () => this.events.emit('announcement', { server: server.name, method: TOOLS_CHANGED });
    const releases = server.catalogues.map((catalogue) => releaseWithheld(this.gateway, catalogue));
    void this.gateway.jobs.run(Promise.all(releases).then(announce));
  }

  async close(): Promise<void> {
    await Promise.all([...this.all, ...this.#leaving].map((server) => server.close(false)));
  }
}
