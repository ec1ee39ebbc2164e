// What each host sends to a hook, what it wants back, and where it keeps its hooks.
import type { HostName } from '../../config/hooks.js';
import type { ToolUse } from '../message.js';
import { standIn } from './stand-in.js';

/** The fields that any of the hosts sends. */
export interface Payload {
  hook_event_name: string;
  tool_name: string;
  tool_input?: unknown;
  tool_use_id?: string;
  cwd?: string;
  session_id?: string;
  conversation_id?: string;
  agent_id?: string;
  prompt_id?: string;
  turn_id?: string;
  generation_id?: string;
  tool_response?: unknown;
  tool_output?: unknown;
  error?: unknown;
  error_message?: unknown;
  mcp_context?: unknown;
  cursor_version?: string;
}

export interface Format {
  /** From the project's folder, and from the user's home. */
  settings: { project: string; user: string };
  /** The event before a tool, then those after it. */
  events: [before: string, ...after: string[]];
  /** One element of an event's list in the settings. */
  entry: (command: string, event: string) => object;
  report(payload: Payload): NonNullable<ToolUse['report']>;
  /** Most hosts would take a spoken "allow" as leave to skip their own prompt. */
  allow?: object;
  /** `isFinal`: nothing that the agent could try next would be allowed. */
  deny(reason: string, isFinal: boolean): object;
  /** Keeps a result from the model, as far as the host can. */
  withhold(reason: string, payload: Payload): object;
  note(event: string, text: string): object;
}

/** Longer than the gateway holds a call for an approval. A host that gave up first would run the tool. */
export const HOST_TIMEOUT_SECONDS = 90;

const textOf = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value ?? ''));
const halt = (stopReason: string, isFinal = true) => isFinal && { continue: false, stopReason };
/** Without `onFailure`, these hosts run the tool if its hook cannot start or times out. */
const blockingEntry = (command: string, event: string) => {
  const onFailure = event === 'PreToolUse' ? 'block' : undefined;
  return { hooks: [{ type: 'command', command, timeout: HOST_TIMEOUT_SECONDS, onFailure }] };
};
const addContext = (hookEventName: string, additionalContext: string) => ({
  hookSpecificOutput: { hookEventName, additionalContext },
});
const denyPermission = (permissionDecisionReason: string) => ({
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason },
});

export const FORMATS: Record<HostName, Format> = {
  'claude-code': {
    settings: { project: '.claude/settings.local.json', user: '.claude/settings.json' },
    events: ['PreToolUse', 'PostToolUse', 'PostToolUseFailure'],
    entry: blockingEntry,
    report({ tool_response, error }) {
      if (error !== undefined) return { text: textOf(error), failed: true };
      const { stdout, stderr, filePath, originalFile } = Object(tool_response) as Record<string, unknown>;
      if (typeof stdout === 'string') return { text: stdout + textOf(stderr ?? ''), failed: false };
      // An edit's response holds the whole file, of which the model sees nothing.
      return {
        text: originalFile === undefined ? textOf(tool_response) : `Updated ${textOf(filePath)}`,
        failed: false,
      };
    },
    deny: (reason, isFinal) => ({ ...denyPermission(reason), ...halt(reason, isFinal) }),
    withhold(reason, { hook_event_name: event, tool_name, tool_response }) {
      // After a failure it neither replaces the error nor ends the turn, so the model can only be told.
      if (event !== 'PostToolUse') return addContext(event, reason);
      const updatedToolOutput = standIn(tool_name, tool_response, reason);
      return {
        hookSpecificOutput: { hookEventName: event, updatedToolOutput },
        // A later turn reads this, and would otherwise take an emptied search for one that found nothing.
        ...halt(`${reason} The tool ran, and its result was replaced with a blank.`),
      };
    },
    note: addContext,
  },

  'gemini-cli': {
    settings: { project: '.gemini/settings.json', user: '.gemini/settings.json' },
    events: ['BeforeTool', 'AfterTool'],
    entry: (command) => ({ hooks: [{ type: 'command', command, timeout: HOST_TIMEOUT_SECONDS * 1000 }] }),
    report({ tool_response }) {
      const { llmContent, error } = Object(tool_response) as Record<string, unknown>;
      // Every command has a process group of its own, which would make the same output look new.
      const text = textOf(llmContent).replace(/^(<\/?untrusted_context>|Process Group PGID: \d+)$\n?/gm, '');
      return { text, failed: Boolean(error) || /^Exit Code: [1-9]\d*$/m.test(text) };
    },
    deny: (reason, isFinal) => ({ decision: 'deny', reason, ...halt(reason, isFinal) }),
    withhold: (reason) => ({ decision: 'deny', reason }),
    note: addContext,
  },

  codex: {
    settings: { project: '.codex/hooks.json', user: '.codex/hooks.json' },
    events: ['PreToolUse', 'PostToolUse'],
    entry: blockingEntry,
    report: ({ tool_response }) => ({ text: textOf(tool_response), failed: false }),
    deny: denyPermission,
    withhold: (reason) => ({ decision: 'block', reason }),
    note: addContext,
  },

  cursor: {
    settings: { project: '.cursor/hooks.json', user: '.cursor/hooks.json' },
    events: ['preToolUse', 'postToolUse', 'postToolUseFailure'],
    entry: (command) => ({ command, timeout: HOST_TIMEOUT_SECONDS, failClosed: true }),
    report: ({ tool_output, error_message }) => ({
      text: textOf(error_message ?? tool_output),
      failed: error_message !== undefined,
    }),
    // Under `failClosed`, silence is a failure.
    allow: { permission: 'allow' },
    deny: (reason) => ({ permission: 'deny', user_message: reason, agent_message: reason }),
    // It lets a hook replace the results of MCP tools only.
    withhold: (reason) => ({ additional_context: reason }),
    note: (_, text) => ({ additional_context: text }),
  },
};

const SHORT_NAMES = new Map([
  ['claude', 'claude-code'],
  ['gemini', 'gemini-cli'],
]);

export function hostNamed(given: string): HostName {
  const name = SHORT_NAMES.get(given) ?? given;
  if (Object.hasOwn(FORMATS, name)) return name as HostName;
  throw new Error(`There is no host ${given}. The hosts are ${Object.keys(FORMATS).join(', ')}.`);
}
