import { type JsonObject, objectOr, textOr } from '../../core/json.js';
import { type Reply, tokensIn } from './api.js';

/** Reads the usage of either OpenAI API, which differ in what they call input and output. */
export function readUsage(value: JsonObject, reply: Reply, inputName: string, outputName: string): void {
  const usage = objectOr(value.usage);
  const input = tokensIn(usage[inputName]);
  // A server that cannot count reports zeros.
  if (input === 0) return;
  const details = objectOr(usage[`${inputName}_details`]);
  const written = tokensIn(details.cache_write_tokens);
  const forLong = Math.min(written, tokensIn(objectOr(details.cache_write_tokens_details).ttl_12h_tokens));
  reply.model = textOr(value.model);
  reply.tier = textOr(value.service_tier);
  reply.usage = {
    input,
    // Some servers count reasoning only in the total.
    output: Math.max(tokensIn(usage[outputName]), tokensIn(usage.total_tokens) - input),
    cacheRead: tokensIn(details.cached_tokens),
    cacheWrite: written - forLong,
    cacheWrite1h: forLong,
  };
}

/** Pro mode makes several passes over the prompt, and bills them all. */
export const reasoningMode = ({ reasoning }: JsonObject): string[] =>
  (objectOr(reasoning).mode ?? 'standard') === 'standard' ? [] : ['reasoning_mode'];
