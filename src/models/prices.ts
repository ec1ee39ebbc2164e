import { isDeepStrictEqual } from 'node:util';
import type * as PriceTable from '@pydantic/genai-prices';
import { LRUCache } from 'lru-cache';
import { matching } from '../config/glob.js';
import { library } from '../config/library.js';
import type { PriceSettings, ProviderSettings, RateSettings } from '../config/models.js';
import { microsOf } from '../core/demand.js';
import { HOUR, MICROS, MINUTE } from '../core/units.js';
import type { Usage } from './apis/api.js';

const priceTable = library<typeof PriceTable>('@pydantic/genai-prices');

/** Millionths of a dollar for a million tokens, as it stands for a prompt of this many. */
type Rate = (inputTokens: number) => number;

export interface Price extends Record<keyof Usage, Rate> {
  requestMicros: number;
  contextTokens?: number;
  /** False for an embedding model. */
  hasOutput: boolean;
}

const FREE: PriceSettings = { input: 0, output: 0 };
/** What a beta header can raise a context window to. */
const LONG_CONTEXT = 1_000_000;
/** These cost no more than the standard tier, whose price is therefore a bound. */
const STANDARD_TIERS = new Set(['auto', 'default', 'flex', 'standard', 'standard_only']);
/** What a model may write without being asked to. Its usage does not tell these apart in any one way. */
const OUTPUT_KEYS = ['', '_reasoning', '_citation', '_image', '_video'].map((kind) => `output${kind}_mtok`);
const KEPT_MS = MINUTE;

/** It never falls as the prompt grows, so the rate for a bound on a prompt is a bound too. */
function rateOf(listed: PriceTable.ModelPrice[string]): Rate {
  const { base, tiers } = typeof listed === 'object' ? listed : { base: listed ?? 0, tiers: [] };
  return (inputTokens) => {
    let most = base;
    for (const { start, price } of tiers) if (inputTokens > start) most = Math.max(most, price);
    return Math.round(most * MICROS);
  };
}

const times =
  (factor: number, rate: Rate): Rate =>
  (tokens) =>
    Math.round(factor * rate(tokens));

const dearest = ([first = () => 0, ...others]: Rate[]): Rate =>
  others.reduce((one, other) => (tokens) => Math.max(one(tokens), other(tokens)), first);

/** Both vendors charge these multiples for writing to a cache. */
const withDefaults = (rates: RateSettings): Usage => ({
  input: rates.input,
  output: rates.output,
  cacheRead: rates.cacheRead ?? rates.input,
  cacheWrite: rates.cacheWrite ?? 1.25 * rates.input,
  cacheWrite1h: rates.cacheWrite1h ?? 2 * rates.input,
});

const eachRate = (rateFor: (kind: keyof Usage) => Rate): Record<keyof Usage, Rate> => ({
  input: rateFor('input'),
  output: rateFor('output'),
  cacheRead: rateFor('cacheRead'),
  cacheWrite: rateFor('cacheWrite'),
  cacheWrite1h: rateFor('cacheWrite1h'),
});

function configured(settings: PriceSettings): Price {
  const [short, long] = [withDefaults(settings), withDefaults(settings.long ?? settings)];
  const above = settings.long?.above ?? Infinity;
  const rates = eachRate((kind) => (tokens) => (tokens > above ? long : short)[kind]);
  return { ...rates, requestMicros: 0, hasOutput: true };
}

export const atPremium = (price: Price, factor: number): Price =>
  factor === 1 ? price : { ...price, ...eachRate((kind) => times(factor, price[kind])) };

function listedAt(time: number, providerId: string, model: string, tier?: string): Price | undefined {
  const lookUp = (priceContext?: PriceTable.PriceContext) =>
    priceTable().calcPrice({}, model, { providerId, priceContext, timestamp: new Date(time) });
  const found = lookUp(tier ? { service_tier: tier } : undefined);
  const prices = found?.model_price;
  if (!found || prices?.input_mtok === undefined) return undefined;
  // The library falls back to the standard price without a word, as for OpenAI's tiers on Azure.
  if (tier && !STANDARD_TIERS.has(tier) && isDeepStrictEqual(prices, lookUp()?.model_price)) return undefined;
  const window = found.model.context_window;
  // A price for prompts beyond the window shows that the window can be raised.
  const { tiers = [] } = typeof prices.input_mtok === 'object' ? prices.input_mtok : {};
  const isExtensible = tiers.some(({ start }) => start >= (window ?? Infinity));
  const cacheWrite = rateOf(prices.cache_write_mtok ?? prices.input_mtok);
  return {
    input: rateOf(prices.input_mtok),
    output: dearest(OUTPUT_KEYS.flatMap((key) => prices[key] ?? []).map(rateOf)),
    cacheRead: rateOf(prices.cache_read_mtok ?? prices.input_mtok),
    cacheWrite,
    // The table lacks OpenAI's 12-hour rate. Its notes put that at 1.6 or 2 times the short one, by model.
    cacheWrite1h: prices.cache_write_1h_mtok ? rateOf(prices.cache_write_1h_mtok) : times(2, cacheWrite),
    requestMicros: Math.ceil(rateOf(prices.requests_kcount)(0) / 1000),
    contextTokens: isExtensible ? LONG_CONTEXT : window,
    hasOutput: prices.output_mtok !== undefined,
  };
}

/** One provider's prices: the config's, then the price library's. */
export class Prices {
  readonly #known = new LRUCache<string, { price?: Price }>({ max: 1000, ttl: KEPT_MS, ttlResolution: 1000 });
  /** Unset for a URL that the library does not know. */
  readonly vendor?: string;

  constructor(private readonly settings: ProviderSettings) {
    this.vendor = priceTable().findProvider({ providerApiUrl: settings.url })?.id;
  }

  /** Gives nothing for a dearer tier that has no price of its own. */
  of(model: string, tier?: string): Price | undefined {
    const key = tier ? `${model} ${tier}` : model;
    let known = this.#known.get(key);
    if (!known) this.#known.set(key, (known = { price: this.#find(model, tier) }));
    return known.price;
  }

  #find(model: string, tier?: string): Price | undefined {
    const { prices, premiums, local } = this.settings;
    const own = matching(prices, model).at(-1)?.[1];
    if (local) return configured(own ?? FREE);
    if (tier && Object.hasOwn(premiums, tier)) {
      const standard = this.of(model);
      return standard && atPremium(standard, premiums[tier] as number);
    }
    if (!own) return this.#listed(model, tier);
    if (tier && !STANDARD_TIERS.has(tier)) return undefined;
    return { ...configured(own), contextTokens: this.#listed(model)?.contextTokens };
  }

  /** Some prices change with the date or the time of day. A call that may meet a change gets the dearer side. */
  #listed(model: string, tier?: string): Price | undefined {
    const { api, timeout } = this.settings;
    const after = (ms: number) => listedAt(Date.now() + ms, this.vendor ?? api, model, tier);
    const [first, last] = [after(0), after(KEPT_MS + Math.min(timeout, HOUR))];
    return first && last ? { ...first, ...eachRate((kind) => dearest([first[kind], last[kind]])) } : first;
  }
}

export function costOf(price: Price, usage: Usage): number {
  const { input, output, cacheRead, cacheWrite, cacheWrite1h } = usage;
  const rated =
    Math.max(0, input - cacheRead - cacheWrite - cacheWrite1h) * price.input(input) +
    cacheRead * price.cacheRead(input) +
    cacheWrite * price.cacheWrite(input) +
    cacheWrite1h * price.cacheWrite1h(input) +
    output * price.output(input);
  return price.requestMicros + microsOf(rated);
}

/** The ways in which a request's input may be billed. */
export type InputKind = Exclude<keyof Usage, 'output'>;

export function worstRates(price: Price, inputTokens: number, kinds: InputKind[]) {
  return {
    inputRate: Math.max(...kinds.map((kind) => price[kind](inputTokens))),
    outputRate: price.output(inputTokens),
  };
}
