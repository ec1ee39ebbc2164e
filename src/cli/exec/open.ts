// Opens the run that `exec` supervises, and works out the program's environment.
import { existsSync, readFileSync } from 'node:fs';
import type { OperatorRoutes, OutputOf } from '../../api/client.js';
import type { Priority } from '../../core/fleet/rules.js';
import { parseExact } from '../../core/json.js';
import { secretFromEnvironment } from '../../gateway/home.js';
import { messageOf } from '../../gateway/log.js';
import type { Send } from '../../sdk/send.js';
import { isPlainUrl, isSecretName } from '../../setup/import/plain.js';
import { ask, type Options } from '../command.js';
import { channelTo, findLocalGateway } from '../connection.js';
import { urlFromEnvironment } from '../exchange.js';

export interface ExecOptions
  extends Options,
    Partial<Record<'agent' | 'tenant' | 'name' | 'input' | 'notBefore' | 'share' | 'tools', string>> {
  priority?: Priority;
}

export interface Opened {
  id: string;
  send: Send;
  env: NodeJS.ProcessEnv;
}

type Grant = OutputOf<OperatorRoutes, 'POST /api/runs'>;

const CONTROLS = /^FIREBREAK_(ADMIN_|SECRET|CLIENT_SECRET|KEY_FILE$|INPUT$)/;

function parseInput(text: string) {
  try {
    return parseExact(text);
  } catch (error) {
    throw new Error(`--input is not JSON: ${messageOf(error)}`);
  }
}

async function locate(config: string): Promise<{ url: string; cert?: string }> {
  const url = urlFromEnvironment();
  if (url) return { url };
  const { presence } = await findLocalGateway(config);
  if (presence) return presence;
  throw new Error(
    'No gateway is running with this config. Start it with `firebreak serve`, or set FIREBREAK_URL.',
  );
}

/** The shell that starts an agent often holds the operator's token and upstream credentials. It gets neither. */
function inherited(config: string): NodeJS.ProcessEnv {
  const named: string[] = existsSync(config)
    ? (readFileSync(config, 'utf8').match(/(?<=\$\{)\w+/g) ?? [])
    : [];
  // A database's URL holds its password, and a webhook's is one.
  const isCredential = (name: string, value = '') =>
    named.includes(name) && (isSecretName(name) || (value.includes('://') && !isPlainUrl(value)));
  return Object.fromEntries(
    Object.entries(process.env).filter(([name, value]) => !CONTROLS.test(name) && !isCredential(name, value)),
  );
}

/** With no provider for an API its SDK is still sent to the gateway, which refuses, so that no call goes around it. */
const modelVariables = (url: string, { key, providers }: Grant) => ({
  OPENAI_BASE_URL: `${url}/models/${providers.openai ?? 'openai'}/v1`,
  OPENAI_API_KEY: key,
  ANTHROPIC_BASE_URL: `${url}/models/${providers.anthropic ?? 'anthropic'}`,
  ANTHROPIC_API_KEY: key,
  ANTHROPIC_AUTH_TOKEN: undefined,
});

export async function openRun(options: ExecOptions): Promise<Opened> {
  const { config, agent, tenant, name, priority, notBefore, share } = options;
  const input = options.input === undefined ? undefined : parseInput(options.input);
  const tools = options.tools?.split(',').map((glob) => glob.trim());
  const request = { agent, tenant, name, priority, notBefore, share, input, tools, supervised: true };
  const ownKey = secretFromEnvironment('FIREBREAK_KEY');
  if (!ownKey && !agent) throw new Error('Name the agent with --agent, or set FIREBREAK_KEY.');
  const { url, cert } = await locate(config);
  const grant = ownKey
    ? ((await channelTo(url, ownKey, cert).send('POST /v1/runs', request)) as Grant)
    : await ask(options)('POST /api/runs', { ...request, agent: agent as string });
  const channel = channelTo(url, grant.key, cert);
  const env = {
    ...inherited(config),
    ...modelVariables(url, grant),
    FIREBREAK_URL: url,
    // A rollout may have given the run to another version than was asked for.
    FIREBREAK_AGENT: grant.agent,
    FIREBREAK_RUN: grant.id,
    FIREBREAK_KEY: grant.key,
    FIREBREAK_INPUT: options.input,
  };
  return { id: grant.id, send: ((route, body, signal) => channel.send(route, body, signal)) as Send, env };
}
