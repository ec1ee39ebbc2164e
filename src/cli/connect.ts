import { resolve } from 'node:path';
import type { Command } from 'commander';
import { linesIn } from '../core/lines.js';
import { findPresence, secretFromEnvironment } from '../gateway/home.js';
import { command, type Options } from './command.js';
import { findLocalGateway } from './connection.js';
import { urlFromEnvironment } from './exchange.js';

/** The gateway is looked for at the first message, so a client may start before it. */
async function locator({ config }: Options): Promise<() => string> {
  const given = urlFromEnvironment();
  if (given) return () => given;
  const { home } = await findLocalGateway(config);
  return () => {
    const url = findPresence(home)?.url;
    if (!url)
      throw new Error(`Firebreak is not running. Start it with \`firebreak serve -c ${resolve(config)}\`.`);
    return url;
  };
}

export function addConnectCommand(program: Command): void {
  command(
    program,
    'connect [server]',
    'Bridge stdio to the gateway, with the agent key in FIREBREAK_KEY',
  ).action(async (server: string | undefined, options: Options) => {
    const key = secretFromEnvironment('FIREBREAK_KEY');
    if (!key)
      throw new Error('Set FIREBREAK_KEY to an agent key. Make one with `firebreak key create AGENT`.');
    const [{ Bridge }, findGateway] = await Promise.all([import('../mcp/bridge.js'), locator(options)]);
    const bridge = new Bridge({
      key,
      run: process.env.FIREBREAK_RUN,
      locate: () => `${findGateway()}/mcp${server ? `/${encodeURIComponent(server)}` : ''}`,
      write: (line) => process.stdout.write(line),
    });
    for await (const line of linesIn(process.stdin.setEncoding('utf8'))) bridge.send(line);
    await bridge.close();
    process.stdout.write('', () => process.exit());
  });
}
