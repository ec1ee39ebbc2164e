import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { HostName } from '../config/hooks.js';
import { secretFromEnvironment } from '../gateway/home.js';
import type { Link } from '../hooks/host/link.js';
import { ask, change, type Options } from './command.js';
import { findLocalGateway } from './connection.js';
import { urlFromEnvironment } from './exchange.js';
import { show, warn } from './output.js';

type HookOptions = Options & { user?: boolean; agent?: string; ttl?: string };

const HOSTS = 'claude-code, gemini-cli, codex or cursor';
const USER_HELP = "the user's settings, for every project, and not this project's";

const NEXT_STEPS: Partial<Record<HostName, string>> = {
  codex: ' Codex skips a hook until you trust it: do that now, with /hooks.',
  'gemini-cli': " Gemini CLI runs a project's hooks only in a trusted folder.",
};

async function installationFor(given: string, { user = false }: HookOptions) {
  const [{ hostNamed }, { Installation }] = await Promise.all([
    import('../hooks/host/formats.js'),
    import('../hooks/host/install.js'),
  ]);
  const host = hostNamed(given);
  return { host, installation: new Installation(host, user) };
}

async function connect(host: HostName, options: HookOptions): Promise<Omit<Link, 'settings'>> {
  const url = urlFromEnvironment();
  const given = secretFromEnvironment('FIREBREAK_KEY');
  if (url && given) return { key: given, url };
  const local = url
    ? { url }
    : { home: (await findLocalGateway(options.config)).home, config: resolve(options.config) };
  const { key } = await ask(options)('POST /api/hooks', { host, agent: options.agent, ttl: options.ttl });
  return { key, ...local };
}

/** A key that came with a URL may be in use elsewhere. One that was made for the hook is not. */
async function revoke(link: Link | undefined, options: Options): Promise<void> {
  if (!link?.config) return;
  await ask({ ...options, config: link.config })('POST /api/keys/revoke', { key: link.key }).catch(
    (error: Error) => warn(`The hook's old key was not revoked: ${error.message}`),
  );
}

export function addHookCommands(program: Command): void {
  // `hook HOST` itself never gets here: main.ts runs it without loading commander.
  const hook = program
    .command('hook')
    .usage('<host> | install <host> | uninstall <host>')
    .description(
      `Govern a coding agent's built-in tools. The host is ${HOSTS}; \`hook HOST\` is what it runs`,
    );

  change(hook, 'install <host>', "Add the hook to the host's settings, with a key of its own")
    .option('--agent <name>', "default: the one agent whose manifest lists the host's tools")
    .option('--ttl <time>', 'how long its key works, or unlimited', '30d')
    .option('--user', USER_HELP)
    .action(async (given: string, options: HookOptions) => {
      const { host, installation } = await installationFor(given, options);
      const { link: earlier, settings } = installation;
      await installation.install(() => connect(host, options));
      await revoke(earlier, options);
      show(
        options,
        { host, settings },
        () => `Installed in ${settings}. Restart ${host} to load it.${NEXT_STEPS[host] ?? ''}`,
      );
    });

  change(hook, 'uninstall <host>', "Remove the hook from the host's settings, and revoke its key")
    .option('--user', USER_HELP)
    .action(async (given: string, options: HookOptions) => {
      const { host, installation } = await installationFor(given, options);
      const { link, settings } = installation;
      const removed = installation.uninstall();
      await revoke(link, options);
      show(options, { host, settings, removed }, () =>
        removed ? `Removed from ${settings}.` : `There was no hook in ${settings}.`,
      );
    });
}
