// What the loop rules can tell from the text of a shell command.
import { evenlySpaced } from '../shell.js';
import { MAX_TEXT } from './words.js';

const SLEEP = /^\s*sleep [\d.]+[smh]?\s*(?:&&|;|$)/;
const CHANGE_OF_FOLDER = /^\s*cd \S+\s*&&/;
const READ = new RegExp(
  `^\\s*(?:${[
    'find|grep|rg|ls|cat|head|tail|wc|sort|du|diff|stat|echo|df|free|ps|uptime|date',
    'kubectl (?:get|top|describe|logs)|docker (?:ps|logs|stats|inspect)|git (?:status|log|diff|show)',
  ].join('|')})(?:\\s|$)`,
);
const WRITE =
  /(?<!2)>|\s-delete\b|&&|\n|(?<!\\);|\b(?:rm|rmdir|mv|cp|ln|tee|touch|mkdir|chmod|chown|sed|tar|gzip|git|kubectl|docker|kill|sh|bash)\b/;
/** Whether these write depends on the program that they are given to. */
const WRITING_OPTION = /\bsort [^|]*?(?<= )-o\b| -i\b(?<!grep -i)/;

const tidy = (command: string) => evenlySpaced(command).replace(/ ?(?<!\\);$/, '');

export const isShellWait = (command: string) => SLEEP.test(tidy(command));

export function isShellRead(command: string): boolean {
  if (command.length > MAX_TEXT) return false;
  const rest = tidy(command).replace(SLEEP, '').replace(CHANGE_OF_FOLDER, '');
  return (
    rest === '' || (READ.test(rest) && !WRITE.test(rest.replace(READ, ' ')) && !WRITING_OPTION.test(rest))
  );
}

const OPERAND = /"[^"]*"|'[^']*'|(?<=[\s=])[^\s|&;<>'"-][^\s|&;<>]*/g;

/** The command less its operands. One form with other operands is a sweep, where a retry changes the form. */
export const formOf = (command: string) => command.replace(OPERAND, '_').replace(/_(?: _)+/g, '_');
