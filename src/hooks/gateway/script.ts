// Takes a shell script apart as far as the guard needs: roughly, and in time that grows as the text does.
import { evenlySpaced } from '../../core/shell.js';

/** What a command only writes down, such as a commit's message, or says that it leaves out. */
const PROSE = /\s(?:-a?m|--message|--title|--body)[ =](?:'[^']*'|"(?:[^"$`\\]|\\.)*")|\s--exclude=[\w.*/-]+/g;
/** A document that `cat` is given. The rest of its first line says where it goes. */
const DOCUMENT =
  /(?<!<)<<(?=-? ?['"]?\w)(?<=\bcat\b[^\n|]{0,200})-? ?(['"]?)([\w-]{1,64})(?![\w-])\1([^\n|]{0,200})(?=\n)([^]*?)(?:\n\t*\2(?![^\r\n)])|$)/g;
const SEARCH_PATTERN = /['"](?<=\b(?:e?grep|rg) [^\n;&|'"]{0,200}.)(?:(?<=')[^']*'|(?<=")[^"$`]*")/g;
const SEPARATORS = /[;&|()`\n]/;
const REDIRECTION = /(?:(?<= )\d|&)?(?:>>?|(?<!<)<(?!<))&? ?[^\s;&|()`<>]*/g;
/** Words that only start the command that follows them: options, variables, times, signals and keywords. */
const PRELUDE = /^(?:-.*|\w+=.*|[\d.]*\d[smh]?|KILL|TERM|INT|[!{]|if|then|elif|else|do|while|until)$/;
const LAUNCHER =
  /(?:^|\/)(?:sudo|env|command|exec|eval|time|timeout|nohup|nice|xargs|(?:ba|z|da)?sh|node|npx|npm|pnpm|yarn|bunx?|dlx)$/;
const USER_OPTION = /^(?:-u|--user)$/;

export function withoutProse(script: string): string {
  // Unless its marker is quoted, the shell runs the commands that a document substitutes.
  const bare = script.replace(DOCUMENT, (all, quote: string, _, rest: string, text: string) =>
    quote || !/[$`]/.test(text) ? rest : all,
  );
  return evenlySpaced(bare)
    .replace(PROSE, '')
    .replace(SEARCH_PATTERN, (pattern) => pattern.split(SEPARATORS).join(' '));
}

export const wordsIn = (text: string): string[] => text.replace(/["'\\]/g, '').match(/[^\s<>;&|()`]+/g) ?? [];

function fromProgram(words: string[]): string[] {
  const start = words.findIndex(
    (word, index) => !PRELUDE.test(word) && !LAUNCHER.test(word) && !USER_OPTION.test(words[index - 1] ?? ''),
  );
  return start === -1 ? [] : words.slice(start);
}

/** Each command as its program and arguments. */
export const commandsIn = (script: string): string[][] =>
  script.replace(REDIRECTION, ' ').split(SEPARATORS).map(wordsIn).map(fromProgram);
