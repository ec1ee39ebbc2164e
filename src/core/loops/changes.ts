// What a call with no contract is likely to do, going by its tool's name and its text.
import type { Call } from '../call.js';
import { SQL_READ } from './question.js';
import { isShellRead, isShellWait } from './shell.js';
import { MAX_TEXT } from './words.js';

const anyOf = (words: string) => `(?:${words.replaceAll(' ', '|')})`;
const READS = anyOf('get list read search find describe show count check view inspect lookup');
const WRITES = anyOf(
  'create add insert put post send set update edit write save delete remove move rename assign append upload ' +
    'close cancel enable disable grant revoke mark upsert submit publish replace subscribe change toggle reset ' +
    'increment clear',
);
const STATES = anyOf('status state stats metrics health depth usage progress count logs');

// These are matched against a name in snake case. A verb may follow a prefix, as in `jira_get_issue`.
const FIRST_VERB = new RegExp(`(?:^|_)(?:(${READS})|${WRITES})(?:_|$)`);
const STATE_NAME = new RegExp(`^(?:[a-z]+_)?${STATES}$`);
const ALSO_WRITES = new RegExp(`_(?:or|and|in$|out$|${WRITES})(?:_|$)`);
const ASKING_TOOL = /(?:^|_)(?:search|find|query|get|list|lookup|fetch|read|grep|glob)(?![a-z])/;
const WAITING_TOOL = /(?:^|_)(?:wait|sleep)(?:_for)?$/;

const MAX_ARGUMENTS = 64;
const ASKING_ARGUMENTS = ['query', 'q', 'question'];
const WRITE_QUERY =
  /^\s*(?:mutation\b|(?:create|merge)\s+\(|(?:grant|revoke)\s[\w,\s]+\son\s+\S+\s+(?:to|from)\s)|\b(?:(?:insert|replace|merge)\s+into|delete\s+from|update\s+\S+\s+set|(?:create|alter|drop|truncate)\s+(?:table|index|view))\b/i;

export interface Conduct {
  /** A write beyond doubt, so that any success is a receipt. */
  writes: boolean;
  /** Declared a read, or says in so many words that it only reads. */
  reads: boolean;
  /** Likely to change something. With no contract this is a guess, which only decides how results are weighed. */
  mayChange: boolean;
  /** It only lets time pass. */
  waits?: true;
}

const READ: Conduct = { writes: false, reads: true, mayChange: false };
const WAIT: Conduct = { ...READ, waits: true };
const WRITE: Conduct = { writes: true, reads: false, mayChange: true };

const guesses = new WeakMap<Call, Conduct>();

export function conductOf(call: Call): Conduct {
  const { effect } = call.contract;
  if (effect !== 'undeclared') return effect === 'read' ? READ : WRITE;
  let conduct = guesses.get(call);
  if (!conduct) guesses.set(call, (conduct = guess(call)));
  return conduct;
}

function guess({ name: given, args }: Call): Conduct {
  const name = given.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[./-]/g, '_').toLowerCase();
  const texts = Object.values(args)
    .slice(0, MAX_ARGUMENTS)
    .flatMap((each) => (typeof each === 'string' ? each.slice(0, MAX_TEXT) : []));
  const verb = FIRST_VERB.exec(name);
  if ((verb && !verb[1]) || texts.some((text) => WRITE_QUERY.test(text))) return WRITE;

  const { command, sql = args.query } = args;
  if (typeof command === 'string') {
    if (isShellRead(command)) return isShellWait(command) ? WAIT : READ;
  } else if (WAITING_TOOL.test(name)) return WAIT;
  else if (verb ? !ALSO_WRITES.test(name) : STATE_NAME.test(name)) return READ;
  else if (typeof sql === 'string' && SQL_READ.test(sql.slice(0, MAX_TEXT))) return READ;

  const asks =
    ASKING_TOOL.test(name) ||
    ASKING_ARGUMENTS.some((each) => each in args) ||
    texts.some((text) => SQL_READ.test(text) || isShellRead(text));
  return { writes: false, reads: false, mayChange: !asks };
}
