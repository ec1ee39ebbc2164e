// The parts of a result that differ from call to call and say nothing new.
import type { Call } from '../call.js';
import { conductOf } from './changes.js';
import { SQL_READ } from './question.js';
import { MAX_TEXT } from './words.js';

const VALUE = /\\?"?[:= ]{1,9}\\?"?[\w.:+-]{0,64}\d[\w.:+-]*/.source;

const anyOf = (...parts: (string | RegExp)[]) =>
  `(?:${parts.map((part) => (typeof part === 'string' ? part : part.source)).join('|')})`;

const LABEL = anyOf(
  /(?:request|req|trace|span|correlation|query|search|call)[ _-]?id|nonce|timestamp|ts/,
  /(?:took|elapsed|duration|(?:execution|query|processing|elapsed)[ _]?time)(?:_?ms)?/,
);
/** How long the call itself took. A countdown ("done in 90 seconds") is a figure. */
const ELAPSED = /(?:\d+\.\d+ ?(?:m?s|sec|seconds)|\d+ ?ms)\b/.source;

// These are tried only where a word starts, which halves the search.
const WORD_STAMP = anyOf(
  `(?<!\\.)${LABEL}${VALUE}`,
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/,
  /(?:\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d)?|\d\d?:\d\d:\d\d)(?:[.,]\d+)?z?/,
  /\d+ ?(?:s|secs?|seconds?|m|mins?|minutes?) ago\b/,
  `(?:in |time: +)${ELAPSED}`,
  // Unix time in milliseconds.
  /1[6-9]\d{11}\b/,
  // Any long token in which letters and digits alternate.
  /(?=\w{8})\w{0,40}?\d[a-z]{1,12}\d\w*/,
);

export const STAMP = new RegExp(
  anyOf(
    `\\b(?=\\w)${WORD_STAMP}`,
    `[(\\t]${ELAPSED}`,
    /ed in \d+ ?(?:s|sec|seconds)\b/,
    // Unix time in seconds, under a name that says so.
    /(?:_at|time|now|updated)\\?"?[:= ]{1,3}1[6-9]\d{8}(?:\.\d+)?\b/,
  ),
  'gi',
);

const MAX_ECHOES = 16;

const escaped = (text: string) => JSON.stringify(text).slice(1, -1);

/**
 * Many tools quote the question, which would make each wording's answer look new. Its figures stay, as a
 * figure may be all that tells two honest answers apart.
 */
export function withoutEchoes(call: Call, text: string): string {
  if (conductOf(call).mayChange) return text;
  let rest = text;
  for (const asked of Object.values(call.args).slice(0, MAX_ECHOES)) {
    if (typeof asked !== 'string' || asked.length > MAX_TEXT || !asked.includes(' ')) continue;
    for (const echo of [asked, escaped(asked)])
      rest = rest.replaceAll(echo, () => `#${SQL_READ.test(asked) ? '' : asked.replace(/\D/g, '')}`);
  }
  return rest;
}
