import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { isAlias, isScalar, parseDocument } from 'yaml';
import { digest } from '../core/hash.js';
import { readConfigText, substitute } from './file.js';
import { stateFolder } from './state-folder.js';

export const resolveFrom = (configPath: string, path: string) =>
  resolve(dirname(configPath), path.replace(/^~(?=\/|$)/, homedir()));

export const isDatabaseUrl = (store?: string): store is `postgres${string}` =>
  /^postgres(ql)?:/.test(store ?? '');

/** The folder of a gateway's own files: its SQLite store, first operator token and signing secret. */
export function homeOf(configPath: string, { store, home }: { store?: string; home?: string } = {}): string {
  if (store !== undefined && !isDatabaseUrl(store)) return resolveFrom(configPath, store);
  if (home !== undefined) return resolveFrom(configPath, home);
  const real = realpathSync(configPath);
  return join(stateFolder(), `${basename(dirname(real))}-${digest(real).slice(0, 8)}`);
}

/** The home that a file's settings name, before its variables are filled in. */
export function homeNamed(configPath: string, settingAt: (key: string) => unknown): string {
  const [store, home] = ['store', 'home'].map((key) => {
    const text = settingAt(key);
    if (typeof text !== 'string') return undefined;
    return substitute(text, (name, fallback = '') => process.env[name] || fallback) || undefined;
  });
  return homeOf(configPath, { store, home });
}

/** A heading at the margin, other than `store` and `home`. */
const OTHER_SECTION = /^(?!store:|home:)\w+:/;
/** An alias may point into any section, and between braces the margin means nothing. */
const NEEDS_THE_REST = /^(?:[^#\n]*\s)?[*{]/m;

/** Parses only `store` and `home`, so that no long or half-edited file and no unset secret holds up a stop. */
export function locateHome(configPath: string): string {
  const text = readConfigText(configPath);
  const own = text
    .split(/^(?=[^\s#])/m)
    .filter((section) => !OTHER_SECTION.test(section))
    .join('');
  const document = parseDocument(NEEDS_THE_REST.test(own) ? text : own, { uniqueKeys: false });
  return homeNamed(configPath, (key) => {
    const written = document.get(key, true);
    const node = isAlias(written) ? written.resolve(document) : written;
    return isScalar(node) && node.value !== null && node.source;
  });
}
