import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** A large package that many configs never need. It costs time and memory only once it is used. */
export function library<Exports>(name: string): () => Exports {
  let loaded: Exports | undefined;
  return () => (loaded ??= require(name) as Exports);
}
