import type { Demand, Spend } from '../core/demand.js';
import { textOr } from '../core/json.js';
import { type Refusal, refusal } from '../core/refusal.js';
import type { Reply, Shape, Usage } from './apis/api.js';
import { chat } from './apis/chat.js';
import type { InputBound } from './conversations.js';
import { atPremium, costOf, type InputKind, type Price, worstRates } from './prices.js';
import type { Prompt } from './prompt.js';
import type { Provider } from './provider.js';

/** A shorter answer is seldom worth its prompt. */
const USEFUL_CAP = 256;
/** A bound that may be this far above the truth is worth a count. */
const LOOSE_TOKENS = 4096;
/** Listed context windows are rounded down. */
const CONTEXT_MARGIN = 1.05;

/** Anthropic writes to its cache, at a higher rate, only where a request says so. An escape could hide that. */
function inputKinds({ api, text }: Prompt, { cachesLong }: InputBound): InputKind[] {
  const mentions = (word: string) => text.includes(word) || /\\u00[3-7]/.test(text);
  if (api.path !== '/messages')
    return ['input', 'cacheRead', cachesLong ? 'cacheWrite1h' : 'input', 'cacheWrite'];
  if (!mentions('cache_control')) return ['input', 'cacheRead'];
  return ['input', 'cacheRead', 'cacheWrite', mentions('"1h"') ? 'cacheWrite1h' : 'input'];
}

/** What a request may cost before it is sent, and what it did cost after. */
export class Quote {
  readonly #price?: Price;
  readonly shape: Shape;
  readonly #features: string[];
  readonly #premiums: string[];
  #inputTokens: number;
  #isCountable: boolean;
  #isCountDown = false;

  constructor(
    private readonly provider: Provider,
    private readonly prompt: Prompt,
    private readonly input: InputBound,
  ) {
    const { api, body, model } = prompt;
    this.shape = api.shapeOf(body);
    this.#features = [...new Set([...api.featuresOf(body), ...input.features])];
    this.#premiums = api.premiumsOf?.(body) ?? [];
    const price = this.#priceIn(textOr(body.service_tier));
    this.#price = price?.hasOutput || this.shape.cap === 0 ? price : undefined;
    const window =
      provider.settings.maxInput ?? Math.ceil(CONTEXT_MARGIN * (price?.contextTokens ?? Infinity));
    this.#inputTokens = input.tokens === Infinity ? window : input.tokens;
    const hasCounter = api === chat ? provider.isOpenai(model) : api.counter !== undefined;
    this.#isCountable = hasCounter && input.slack > LOOSE_TOKENS;
  }

  #priceIn(tier: string | undefined, premiums = this.#premiums): Price | undefined {
    const { prices, settings } = this.provider;
    const price = prices.of(this.prompt.model, tier);
    const factor = premiums.reduce((product, each) => product * (settings.premiums[each] ?? 1), 1);
    return price && atPremium(price, factor);
  }

  /** Nothing can be reserved until the provider has counted. */
  get needsCount(): boolean {
    return this.#isCountable && this.#inputTokens === Infinity && this.#price !== undefined;
  }

  /** Takes the provider's count, which is close but not exact, or the lack of one. */
  counted(tokens: number, isDown: boolean): void {
    this.#isCountDown = isDown;
    this.#isCountable = false;
    if (tokens > 0) this.#inputTokens = Math.min(this.#inputTokens, Math.ceil(1.01 * tokens) + 64);
  }

  get problem(): Refusal | undefined {
    const { model, body } = this.prompt;
    const { name, prices, settings } = this.provider;
    const refuse = (rule: string, what: string, line: string) =>
      refusal(
        'not_allowed',
        `${what} Do not retry. An operator can allow it by adding this under models.${name} in the config: ${line}`,
        { rule },
      );
    const quoted = (word: string) => JSON.stringify(word.slice(0, 64));
    const tier = !this.#price && prices.of(model)?.hasOutput ? textOr(body.service_tier) : undefined;
    if (!this.#price && !tier) {
      const line = `prices: { "${model}": { input: DOLLARS, output: DOLLARS, cacheRead: DOLLARS } } # for a million tokens`;
      return refuse('unpriced', `The model ${model} has no price, so its cost cannot be counted.`, line);
    }
    const premium = tier ?? this.#premiums.find((each) => !Object.hasOwn(settings.premiums, each));
    if (premium !== undefined) {
      const line = `premiums: { ${quoted(premium)}: FACTOR } # times the standard price`;
      return refuse('unpriced', `The model ${model} has no price for ${quoted(premium)}.`, line);
    }
    const feature = this.#features.find((each) => !Object.hasOwn(settings.allow, each));
    if (feature !== undefined) {
      const line = `allow: { ${quoted(feature)}: DOLLARS } # added to each such call`;
      return refuse('unbounded', `The request uses ${quoted(feature)}, whose cost has no bound.`, line);
    }
    if (this.#inputTokens !== Infinity) return undefined;
    const what = 'The request has files or stored history whose tokens cannot be counted.';
    return refuse('unbounded', what, "maxInput: TOKENS # the model's context window");
  }

  get demand(): Demand | undefined {
    const { shape, prompt } = this;
    const price = this.#price;
    if (!price) return undefined;
    const inputTokens = this.#inputTokens;
    const { inputRate, outputRate } = worstRates(price, inputTokens, inputKinds(prompt, this.input));
    return {
      inputTokens,
      inputRate,
      outputRate,
      flatMicros: price.requestMicros + this.#surcharge,
      cap: shape.cap ?? this.provider.defaultCap(prompt.model, price),
      minCap: Math.max(USEFUL_CAP, shape.minCap),
      choices: shape.choices,
      isCountable: this.#isCountable,
      isCountDown: this.#isCountDown,
    };
  }

  /** The provider says which tier and region served the call, and those may not be the ones asked for. */
  spent(usage: Usage, { tier, region }: Pick<Reply, 'tier' | 'region'> = {}): Spend {
    const { body } = this.prompt;
    const isDefault = region && !body.inference_geo && Object.hasOwn(this.provider.settings.premiums, region);
    const served = isDefault
      ? this.#priceIn(textOr(body.service_tier), [...this.#premiums, region])
      : tier && this.#priceIn(tier);
    const price = served || (this.#price as Price);
    return { costMicros: costOf(price, usage) + this.#surcharge, tokens: usage.input + usage.output };
  }

  /** The most that a stream can cost which gave its input's count and then no more. */
  atMost(opening: Usage, cap: number, reply: Reply): Spend | undefined {
    return this.#features.length > 0 ? undefined : this.spent({ ...opening, output: cap }, reply);
  }

  get #surcharge(): number {
    return this.#features.reduce((sum, feature) => sum + (this.provider.settings.allow[feature] ?? 0), 0);
  }
}
