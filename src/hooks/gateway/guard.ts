// Keeps a coding agent's hands off the controls. It reads text and runs nothing, so it is a best effort.
import { basename, join, resolve, sep } from 'node:path';
import { type Refusal, refusal } from '../../core/refusal.js';
import type { ToolUse } from '../message.js';
import { commandsIn, withoutProse, wordsIn } from './script.js';

export interface Controls {
  /** Files and folders. */
  paths: string[];
  /** The admin listener's. */
  port: number;
}

const PATH_ARGUMENT = /(^|_)(paths?|files?|directory|include)$/;
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
const SECRET_VARIABLE = /(?:\$\{?|\bprintenv )FIREBREAK_(ADMIN_TOKEN|SECRET)/;
const PROGRAM = /(?:^|\/)firebreak(?:@[^/]*|\/dist\/cli\/main\.js)?$/;
const HARMLESS = new Set([undefined, 'help', '--help', '-h', '--version', '-V', 'connect', 'replay']);

/** Of a command, or of the paths that a call names. Linux passes a shell no longer command than 128 KB. */
const MAX_LENGTH = 256 * 1024;

const runsOperatorCommand = ([program = '', command]: string[]) =>
  PROGRAM.test(program) && !HARMLESS.has(command);

/** What a command removes or moves away, and with it all that lies inside. */
function carriedOff([program = '', ...rest]: string[]): string[] {
  if (basename(program) === 'rm') return rest;
  return basename(program) === 'mv' ? rest.slice(0, -1) : [];
}

/** The parts of a call's arguments that say what it reaches. */
function reachOf({ tool, args }: ToolUse) {
  const texts = (isWanted: (key: string) => boolean) =>
    Object.entries(args).flatMap(([key, value]) =>
      isWanted(key) ? [value].flat().filter((each) => typeof each === 'string') : [],
    );
  const script = texts((key) => key === 'command' || key === 'chars').join(' ');
  const patched = Array.from(script.matchAll(PATCHED_FILE), ([, file = '']) => file.trim());
  return {
    script: tool === 'apply_patch' ? '' : script,
    files: [...texts((key) => PATH_ARGUMENT.test(key)), ...patched],
    urls: texts((key) => key === 'url'),
  };
}

function findTrespass(
  { script, files, urls }: ReturnType<typeof reachOf>,
  place: ToolUse['place'],
  { paths, port }: Controls,
): string | undefined {
  const shell = withoutProse(script);
  const commands = commandsIn(shell);
  if (commands.some(runsOperatorCommand)) return "runs one of Firebreak's operator commands";
  if (SECRET_VARIABLE.test(shell)) return "reads one of Firebreak's secrets";
  const admin = new RegExp(`(?:localhost|127\\.0\\.0\\.1|0\\.0\\.0\\.0|\\[::1\\]):${port}(?!\\d)`, 'i');
  if ([shell, ...urls].some((text) => admin.test(text))) return "reaches Firebreak's operator API";

  const named = [...files, ...wordsIn(shell).flatMap((word) => word.split('='))];
  const guarded = [...paths, ...place.guarded];
  const names = new Set(
    guarded.map((path) => basename(path)).filter((name) => name.startsWith('firebreak.')),
  );
  const pathOf = (name: string) =>
    resolve(
      place.cwd,
      name.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => place.home),
    );
  // After a `cd`, a relative name says nothing of which folder it is.
  const hasMoved = /\b(?:cd|pushd) /.test(shell);
  const isPlaced = (name: string) => /^[/~$]/.test(name) || !hasMoved;
  const emptied = [...new Set(commands.flatMap(carriedOff))].find(
    (name) => isPlaced(name) && guarded.some((each) => each.startsWith(join(pathOf(name), sep))),
  );
  if (emptied) return `removes ${emptied.slice(0, 200)}, which holds Firebreak's own files`;
  const touched = [...new Set(named)].find((name) => {
    const path = pathOf(name);
    // A command may have changed folder first, so a name that is Firebreak's own counts wherever it stands.
    return (
      (shell !== '' && names.has(name)) ||
      guarded.some((each) => path === each || path.startsWith(each + sep))
    );
  });
  return touched && `touches ${touched.slice(0, 200)}, which is one of Firebreak's own files`;
}

export function guardControls(use: ToolUse, controls: Controls): Refusal | undefined {
  const reach = reachOf(use);
  if (reach.script.length + reach.files.join().length > MAX_LENGTH) {
    const message = `This call's command and paths are over ${MAX_LENGTH / 1024} KB, which is too long to check. Split it, or write long text with a file tool.`;
    return refusal('invalid_arguments', message, { rule: 'controls' });
  }
  const trespass = findTrespass(reach, use.place, controls);
  if (!trespass) return undefined;
  const message = `This call ${trespass}. That is for operators alone. Do not look for another way; ask the user to do it.`;
  return refusal('not_allowed', message, { rule: 'controls' });
}
