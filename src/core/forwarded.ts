import type { Ticket } from './call.js';
import { canonical } from './json.js';

/** The arguments that the server gets: the agent's own text, with the injected ones added. */
export function forwardedArguments({ call: { argsText, args }, injected }: Ticket): string {
  if (Object.keys(injected).length === 0) return argsText;
  const added = canonical(injected).slice(1, -1);
  return Object.keys(args).length === 0 ? `{${added}}` : `${argsText.slice(0, -1)},${added}}`;
}
