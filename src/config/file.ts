import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';

/** A mistake in what the user wrote. Its message names the file, the line and the fix. */
export class ConfigError extends Error {}

/** Plain data, so that it can pass between threads. */
export interface ConfigFile {
  path: string;
  data: unknown;
  /** The line of each setting, by the keys that lead to it. */
  lines: Map<string, number>;
}

export function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA')
      throw new ConfigError(`${path} is not UTF-8. Save it as UTF-8.`);
    throw new ConfigError(
      code === 'ENOENT' ? `There is no file ${path}.` : `Cannot read ${path}: ${message}`,
    );
  }
}

/** The cause of a syntax error that comes of copying from a web page, where the parser's own words would not help. */
export function pasteMistake(path: string, text: string, offset: number): string | undefined {
  const lines = text.split('\n');
  const failing = text.slice(0, offset).split('\n').length - 1;
  for (const index of [failing, failing - 1]) {
    const [line = '', place] = [lines[index], `${path}:${index + 1}`];
    if (/^\s*```/.test(line)) return `${place}: this is a Markdown fence. Remove the lines with \`\`\`.`;
    if (line.includes('\u00a0'))
      return `${place}: this line has a non-breaking space. Type a plain one in its place.`;
  }
  return undefined;
}

/** The parser allows 100, which a fleet of agents that share their settings soon passes. */
const MAX_ALIAS_USES = 100_000;

const SYNTAX_FIXES: Partial<Record<string, string>> = {
  TAB_AS_INDENT: ' Indent with spaces.',
  BAD_ALIAS: ' Put quotes around a value that starts with *.',
  BLOCK_AS_IMPLICIT_KEY: ' Check the indentation, and put quotes around a value that holds ": ".',
};

export function readConfigText(path: string): string {
  if (existsSync(path)) return readText(path).replace(/\r\n?/g, '\n');
  throw new ConfigError(
    `There is no config at ${resolve(path)}. Name one with -c FILE, or run \`firebreak init\`.`,
  );
}

const keyOf = (keys: PropertyKey[]) => JSON.stringify(keys.map(String));

export function readConfigFile(path: string): ConfigFile {
  const text = readConfigText(path);
  const lineCounter = new LineCounter();
  // The parser's own search for repeated keys compares every pair.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    throw new ConfigError(
      pasteMistake(path, text, error.pos[0]) ??
        `${path}:${lineAt(error.pos[0])}: ${error.message}.${SYNTAX_FIXES[error.code] ?? ''}`,
    );
  }

  const lines = new Map<string, number>();
  function enter(start: unknown, keys: PropertyKey[]): void {
    const line = lineAt(isNode(start) ? start.range?.[0] : 0);
    if (lines.has(keyOf(keys)))
      throw new ConfigError(`${path}:${line}: ${keys.join('.')} is set twice. Remove one of the two.`);
    lines.set(keyOf(keys), line);
  }
  function walk(node: unknown, keys: PropertyKey[], anchors: string[]): void {
    if (isAlias(node) && anchors.includes(node.source))
      throw new ConfigError(
        `${path}:${lineAt(node.range?.[0])}: *${node.source} stands inside what it names.`,
      );
    const around = isNode(node) && node.anchor ? [...anchors, node.anchor] : anchors;
    // YAML would turn `007` into 7 and round a long id; as text, the schema reads it as written.
    if (isScalar(node) && typeof node.value === 'number' && /^0\d|^\d{16,}$/.test(node.source ?? ''))
      node.value = node.source;
    if (isSeq(node)) {
      node.items.forEach((item, index) => {
        enter(item, [...keys, index]);
        walk(item, [...keys, index], around);
      });
    }
    if (!isMap(node)) return;
    node.items.forEach(({ key, value }, index) => {
      walk(key, keys, around);
      // `<<` is a symbol here, and may stand more than once.
      const name = isScalar(key) && typeof key.value !== 'symbol' ? String(key.value) : `<<${index}`;
      enter(key, [...keys, name]);
      walk(value, [...keys, name], around);
    });
  }
  walk(document.contents, [], []);

  try {
    return { path, data: document.toJS({ maxAliasCount: MAX_ALIAS_USES }) ?? {}, lines };
  } catch (error) {
    throw new ConfigError(`${path}: ${(error as Error).message}.${SYNTAX_FIXES.BAD_ALIAS}`);
  }
}

/** `file:line` of the setting with these keys, or of the nearest one above it. */
export function placeIn(file: ConfigFile, keys: PropertyKey[]): string {
  const line = keys.length === 0 ? 1 : file.lines.get(keyOf(keys));
  return line === undefined ? placeIn(file, keys.slice(0, -1)) : `${file.path}:${line}`;
}

const REFERENCE = /\$(\$?)\{(\w+)(?::-([^}]*))?\}/g;

/** Fills in `${NAME}` and `${NAME:-default}`; `$${NAME}` stays as `${NAME}`. */
export const substitute = (text: string, lookUp: (name: string, fallback?: string) => string): string =>
  text.replace(REFERENCE, (match, escaped: string, name: string, fallback?: string) =>
    escaped ? match.slice(1) : lookUp(name, fallback),
  );
