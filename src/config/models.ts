import { z } from 'zod';
import { breakerSchema, contractSchema } from './contracts.js';
import { headersSchema } from './servers.js';
import { dollars, httpUrl, period, positiveCount, text } from './values.js';

const DEFAULT_URLS = { openai: 'https://api.openai.com/v1', anthropic: 'https://api.anthropic.com/v1' };

/** How Claude Code and Codex wait for a command or a subagent. */
const POLLS: Record<string, { poll: boolean }> = Object.fromEntries(
  ['BashOutput', 'TaskOutput', 'write_stdin', 'wait', 'wait_agent'].map((name) => [name, { poll: true }]),
);

const price = dollars.refine(Number.isFinite, 'expected an amount such as 2.50');
const tokens = positiveCount.refine(Number.isFinite, 'expected a number of tokens');

const ratesSchema = z.strictObject({
  input: price.describe('Dollars for a million input tokens.'),
  output: price.describe('Dollars for a million output tokens.'),
  cacheRead: price.optional().describe('For input that is read from the cache. Default: as `input`.'),
  cacheWrite: price
    .optional()
    .describe('For input that is written to the cache. Default: 1.25 times `input`.'),
  cacheWrite1h: price
    .optional()
    .describe("For Anthropic's one-hour cache, or OpenAI's 12-hour one. Default: twice `input`."),
});

const priceSchema = ratesSchema.extend({
  long: ratesSchema
    .extend({ above: tokens.describe('The input tokens above which a prompt is long.') })
    .optional()
    .describe('The prices of a call with a long prompt, where those are higher.'),
});

export const providerSchema = z
  .strictObject({
    api: z
      .enum(['openai', 'anthropic'])
      .describe('`openai` also suits any server that is compatible with it.'),
    url: httpUrl.optional().describe("The base URL. `/v1` is added to a bare host. Default: the vendor's."),
    key: text
      .pipe(
        z
          .string()
          .trim()
          .regex(/^[\x21-\x7e]*$/, 'a key is one word of ASCII'),
      )
      .optional()
      .describe("The provider's key. Agents never see it."),
    headers: headersSchema.default({}).describe('Sent with every request. Agents never see them.'),
    local: z.boolean().default(false).describe('Its models cost nothing, unless `prices` says otherwise.'),
    prices: z
      .record(z.string(), priceSchema)
      .default({})
      .describe('By model name or glob. They add to the built-in table, and override it.'),
    premiums: z
      .record(z.string(), z.number().min(1).max(1000))
      .default({})
      .describe('What a service tier, speed or region multiplies the price by, as in `{ fast: 6 }`.'),
    allow: z
      .record(z.string(), price)
      .default({})
      .describe(
        'Features whose cost has no bound, such as `web_search`, each with the dollars to add to a call.',
      ),
    maxInput: tokens.optional().describe('The context window, for models that the built-in table lacks.'),
    maxOutput: tokens.optional().describe('The output cap for a request that has none. Default: by model.'),
    capField: z
      .enum(['max_tokens', 'max_completion_tokens'])
      .optional()
      .describe("The cap that its Chat Completions obeys. Default: `max_tokens`, but for OpenAI's models."),
    concurrency: positiveCount
      .prefault('unlimited')
      .describe("Calls that each node sends at once. The rest queue, and a critical run's go first."),
    timeout: period.prefault('15m').describe('How long a call may take, with its stream.'),
    breaker: breakerSchema.optional().describe('Breaker settings for its models.'),
    functions: z
      .record(z.string(), contractSchema.pick({ effect: true, poll: true, progress: true }))
      .default({})
      .describe('Contracts, by name or glob, for functions that agents offer the model and run themselves.'),
  })
  .refine((provider) => provider.url || !provider.local, 'a local provider needs its `url`')
  .transform((provider) => ({
    ...provider,
    url: provider.url ?? DEFAULT_URLS[provider.api],
    functions: { ...POLLS, ...provider.functions },
  }));

export type ProviderSettings = z.output<typeof providerSchema>;
export type RateSettings = z.output<typeof ratesSchema>;
export type PriceSettings = z.output<typeof priceSchema>;
