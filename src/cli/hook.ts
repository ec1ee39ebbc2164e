// `firebreak hook HOST`. It runs twice for every tool call, so it imports next to nothing.
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import type { HostName } from '../config/hooks.js';
import type { Refusal } from '../core/refusal.js';
import { SECOND } from '../core/units.js';
import { findPresence, secretFromEnvironment } from '../gateway/home.js';
import { messageOf } from '../gateway/log.js';
import { FORMATS, HOST_TIMEOUT_SECONDS, hostNamed, type Payload } from '../hooks/host/formats.js';
import { readLink } from '../hooks/host/link.js';
import type { ToolUse, Verdict } from '../hooks/message.js';
import { exchange, urlFromEnvironment } from './exchange.js';

const SILENCE_MS = 5 * SECOND;
const DEADLINE_MS = (HOST_TIMEOUT_SECONDS - 10) * SECOND;
const REPORTED_END_LENGTH = 32_768;
/** Every host reads this exit status as a denial, and most read any other failure as consent. */
const BLOCK = 2;

const OPTIONS = { link: { type: 'string' }, config: { type: 'string', short: 'c' } } as const;
type Options = { link?: string; config?: string };

/** MCP tools meet the gateway on their own route. Cursor also runs Claude Code's hooks, in a format of its own. */
const isOthers = (host: HostName, { tool_name, mcp_context, cursor_version }: Payload) =>
  /^(mcp__|MCP:)/.test(tool_name) ||
  Boolean(mcp_context) ||
  (host === 'claude-code' && Boolean(cursor_version));

function argumentsOf({ tool_input: input = {} }: Payload): ToolUse['args'] {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return { input };
  // A command's caption is reworded on every try, and changes nothing that runs.
  return 'command' in input ? { ...input, description: undefined } : { ...input };
}

function reportOf(host: HostName, payload: Payload): ToolUse['report'] {
  const { text, failed } = FORMATS[host].report(payload);
  const isLong = text.length > 2 * REPORTED_END_LENGTH;
  const kept = isLong ? `${text.slice(0, REPORTED_END_LENGTH)}…${text.slice(-REPORTED_END_LENGTH)}` : text;
  return { text: kept.toWellFormed(), failed };
}

async function ask(
  host: HostName,
  options: Options,
  payload: Payload,
  report?: ToolUse['report'],
): Promise<Verdict> {
  const link = options.link === undefined ? undefined : readLink(options.link);
  // Under `firebreak exec`, the run's own key and gateway come first. Any other in the shell may be another agent's.
  const isLinked = link !== undefined && !process.env.FIREBREAK_RUN;
  const key = isLinked ? link.key : (secretFromEnvironment('FIREBREAK_KEY') ?? link?.key);
  const install = `\`firebreak hook install ${host}\``;
  if (!key) throw new Error(`This hook has no key. Run ${install}, or set FIREBREAK_KEY.`);
  const config = link?.config ?? resolve(options.config ?? process.env.FIREBREAK_CONFIG ?? 'firebreak.yaml');
  const remote = (!isLinked && urlFromEnvironment()) || link?.url;
  const local = remote
    ? undefined
    : findPresence(link?.home ?? (await import('../config/locate.js')).locateHome(config));
  const start = `Start it with \`firebreak serve${remote ? '' : ` -c ${config}`}\`.`;
  const url = remote ?? local?.url;
  if (!url) throw new Error(`The gateway is not running. ${start}`);

  const guarded = link && options.link ? [link.settings, dirname(dirname(options.link))] : [];
  const use: ToolUse = {
    host,
    tool: payload.tool_name,
    args: argumentsOf(payload),
    session: payload.conversation_id ?? payload.session_id,
    turn: payload.prompt_id ?? payload.turn_id ?? payload.generation_id,
    subagent: payload.agent_id,
    use: payload.tool_use_id,
    run: process.env.FIREBREAK_RUN,
    place: { cwd: payload.cwd || process.cwd(), home: homedir(), guarded },
    report,
  };
  try {
    return (await exchange(
      { url, token: key, cert: local?.cert, silenceMs: SILENCE_MS },
      { method: 'POST', path: '/v1/hooks', body: JSON.stringify(use) },
    )) as Verdict;
  } catch (error) {
    const { status } = error as { status?: number };
    const fix = status === undefined ? `. ${start}` : status === 401 ? ` Run ${install} again.` : '';
    throw new Error(messageOf(error) + fix);
  }
}

const isFinal = ({ code, scope = '' }: Refusal) => code === 'stopped' && !/^(tool|server):/.test(scope);

/** What to print for one event. It throws if the tool must not run and the gateway has not said why. */
async function answer(host: HostName, options: Options, input: string): Promise<object | undefined> {
  const format = FORMATS[host];
  const payload = JSON.parse(input.trimStart()) as Payload;
  const event = payload.hook_event_name;
  if (isOthers(host, payload)) return format.allow;
  if (!format.events.includes(event))
    throw new Error(`${host} sent the event ${event}, and not ${format.events.join(' or ')}.`);
  if (event === format.events[0]) {
    const { refusal } = await ask(host, options, payload);
    return refusal ? format.deny(`Firebreak: ${refusal.message}`, isFinal(refusal)) : format.allow;
  }
  // The tool has run. Hiding its result for want of a gateway would only have it run again.
  const { refusal, notes = [] } = await ask(host, options, payload, reportOf(host, payload)).catch(
    (): Verdict => ({}),
  );
  if (refusal) return format.withhold(`Firebreak: ${refusal.message}`, payload);
  return notes.length > 0 ? format.note(event, `Firebreak: ${notes.join('\n')}`) : format.allow && {};
}

export async function runHook(argv: string[]): Promise<void> {
  let host: HostName | undefined;
  const block = (error: unknown) => {
    const reason = `Firebreak could not check this call, so it was not made. Tell the user: ${messageOf(error)}`;
    process.exitCode = BLOCK;
    process.stderr.write(`${reason}\n`);
    process.stdout.write(host ? JSON.stringify(FORMATS[host].deny(reason, false)) : '', () => process.exit());
  };
  setTimeout(block, DEADLINE_MS, 'The gateway took too long.').unref();
  try {
    const { values, positionals } = parseArgs({ args: argv, options: OPTIONS, allowPositionals: true });
    host = hostNamed(positionals[0] ?? '');
    const output = await answer(host, values, await text(process.stdin));
    if (output) process.stdout.write(JSON.stringify(output));
  } catch (error) {
    block(error);
  }
}
