import { once } from 'node:events';
import { resolve } from 'node:path';
import { Worker } from 'node:worker_threads';
import { closest } from 'fastest-levenshtein';
import type { z } from 'zod';
import { digest } from '../core/hash.js';
import type { Policy } from '../core/policy.js';
import { compilePolicy } from './compile.js';
import { ConfigError, type ConfigFile, placeIn, readConfigFile, substitute } from './file.js';
import { readKeptSecrets, secretsFileIn } from './kept-secrets.js';
import { homeNamed, homeOf } from './locate.js';
import { type Settings, settingsSchema } from './schema.js';
import { findSecrets, scrubber } from './secrets.js';

export interface Compiled {
  settings: Settings;
  policy: Policy;
  /** Removes the upstream credentials from text that is on its way to an agent. */
  scrub(text: string): string;
}

export interface Config extends Compiled {
  path: string;
  /** The folder of the gateway's own files. */
  home: string;
  /** A hash of what the file says, comments and layout aside. */
  version: string;
}

const MAX_PROBLEMS_SHOWN = 10;

/** Words zod's issues so that each says how to fix the mistake. */
const explain: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject).shape);
    return issue.keys
      .map((key) => `unknown key "${key}". Did you mean "${closest(key, known)}"?`)
      .join(' Also ');
  }
  if (issue.code === 'invalid_key') return issue.issues[0]?.message;
  if (issue.code === 'invalid_value')
    return `expected ${issue.values.join(' or ')}, not ${JSON.stringify(issue.input)}`;
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'this is required';
  const shapes: Record<string, string> = {
    array: 'a list, such as [a, b]',
    boolean: 'true or false',
    string: 'text',
  };
  return `expected ${shapes[issue.expected] ?? 'indented `key: value` lines'}`;
};

/** Checks and compiles settings given as plain data, in the shape of the file. */
export function compileConfig(
  data: unknown,
  placeOf: (keys: PropertyKey[]) => string = () => 'config',
  variables = {},
): Compiled {
  const { data: settings, error } = settingsSchema.safeParse(data, { error: explain });
  if (error) {
    const problems = error.issues.slice(0, MAX_PROBLEMS_SHOWN).map((issue) => {
      const path =
        issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
      return [placeOf(path), issue.path.join('.'), issue.message].filter(Boolean).join(': ');
    });
    throw new ConfigError(problems.join('\n'));
  }
  const scrub = scrubber(findSecrets(settings, variables));
  return { settings, policy: compilePolicy(settings, scrub), scrub };
}

/** `unset` stands in for variables that are not set, for commands that contact no server. */
export function configFrom(file: ConfigFile, unset?: string): Config {
  const { path, data } = file;
  const placeOf = (keys: PropertyKey[]) => placeIn(file, keys);
  const variables: Record<string, string> = {};
  const home = homeNamed(path, (key) => (data as Record<string, unknown>)[key]);
  const kept = readKeptSecrets(home);

  function fill(value: unknown, keys: string[]): unknown {
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...keys, String(index)]));
    if (typeof value === 'object' && value !== null) {
      // A heading with nothing under it is as good as none.
      const entries = Object.entries(value).filter(([, item]) => item !== null || keys.length > 0);
      return Object.fromEntries(entries.map(([key, item]) => [key, fill(item, [...keys, key])]));
    }
    if (typeof value !== 'string') return value;
    return substitute(value, (name, fallback) => {
      const found =
        process.env[name] ||
        (keys[0] === 'store' || keys[0] === 'home' ? fallback : (kept.get(name) ?? fallback ?? unset));
      if (found !== undefined) return (variables[name] = found);
      throw new ConfigError(
        `${placeOf(keys)}: ${keys.join('.')}: ${name} is not set. Export it, or write \${${name}:-default}.` +
          (keys[0] === 'store' ? '' : ` It can also be kept in ${secretsFileIn(home)}.`),
      );
    });
  }

  const compiled = compileConfig(fill(data, []), placeOf, variables);
  const version = digest(JSON.stringify(data)).slice(0, 12);
  return { ...compiled, path: resolve(path), home: homeOf(path, compiled.settings), version };
}

export const loadConfig = (path: string) => configFrom(readConfigFile(path));

// No server is contacted, so their secrets need not be set in this shell. A URL passes wherever one may stand.
export const loadConfigOffline = (path: string) => configFrom(readConfigFile(path), 'http://unset.invalid');

// Named from the package root, because a worker cannot load TypeScript when this runs from source.
const WORKER = new URL('../../dist/config/worker.js', import.meta.url);

/** For a gateway at work. Parsing takes most of the time, so another thread does it. */
export async function loadConfigAside(path: string): Promise<Config> {
  const worker = new Worker(WORKER, { workerData: path, execArgv: [] });
  const [reply] = (await once(worker, 'message')) as [ConfigFile | string];
  if (typeof reply === 'string') throw new ConfigError(reply);
  return configFrom(reply);
}
