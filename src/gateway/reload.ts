import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from '../config/file.js';
import { loadConfigAside } from '../config/load.js';
import type { Gateway } from './gateway.js';

const NEEDS_RESTART = ['listen', 'admin', 'tls', 'store', 'home', 'cluster'] as const;

const latest = new WeakMap<Gateway, Promise<unknown>>();

/** Puts the file's config in force, whole or not at all. Calls in flight finish under their own contracts. */
export function reload(gateway: Gateway, by: string) {
  // One at a time, or a slow reading of an older file could have the last word.
  const reloaded = Promise.allSettled([latest.get(gateway)]).then(() => readAndApply(gateway, by));
  latest.set(gateway, reloaded);
  return reloaded;
}

async function readAndApply(gateway: Gateway, by: string): Promise<{ version: string; changed: boolean }> {
  const old = gateway.config;
  const config = await loadConfigAside(old.path);
  const fixed = NEEDS_RESTART.filter((key) => !isDeepStrictEqual(config.settings[key], old.settings[key]));
  if (fixed.length > 0)
    throw new ConfigError(`${old.path}: a change to ${fixed.join(' and ')} needs a restart.`);
  await gateway.decide((state) =>
    state.journal({ type: 'reloaded', by, details: { from: old.version, to: config.version } }),
  );
  gateway.config = config;
  gateway.events.emit('reloaded');
  return { version: config.version, changed: config.version !== old.version };
}
