import { calcPrice, findProvider } from '@pydantic/genai-prices';
import { afterEach, expect, test, vi } from 'vitest';
import { compileConfig } from '../config/load.js';
import { worstCase } from '../core/demand.js';
import { Reply } from './apis/api.js';
import { chat } from './apis/chat.js';
import { messages } from './apis/messages.js';
import { responses } from './apis/responses.js';
import { Conversations } from './conversations.js';
import { costOf } from './prices.js';
import { Prompt } from './prompt.js';
import { Provider } from './provider.js';
import { Quote } from './quote.js';

const URLS = {
  openai: 'https://api.openai.com/v1',
  anthropic: 'https://api.anthropic.com/v1',
  azure: 'https://acme.openai.azure.com/openai/v1',
  deepseek: 'https://api.deepseek.com',
  google: 'https://generativelanguage.googleapis.com/v1beta/openai',
  novita: 'https://api.novita.ai/openai',
  perplexity: 'https://api.perplexity.ai',
};
const UNCACHED = { cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0 };

function providerOf(vendor, more) {
  const config = compileConfig({ models: { own: { api: 'openai', url: URLS[vendor], ...more } } });
  return new Provider('own', config.settings.models.own, config);
}

function quoteOf(provider, api, body) {
  const prompt = Prompt.from(api, JSON.stringify(body));
  return new Quote(provider, prompt, new Conversations().bound('agent', prompt));
}

function spent(quote, api, answer) {
  const reply = new Reply();
  api.readBody(answer, reply);
  return quote.spent(reply.usage, reply).costMicros;
}

afterEach(() => vi.useRealTimers());

test.each(Object.keys(URLS))('no output of a model of %s is charged below the table', (providerId) => {
  const { prices } = providerOf(providerId);
  let checked = 0;
  for (const { id } of findProvider({ providerId }).models) {
    const price = prices.of(id);
    if (!price) continue;
    const kinds = Object.keys(calcPrice({}, id, { providerId }).model_price).filter(
      // Sound is made only for a request that asks for it, which needs `allow`.
      (key) => /^output.*_mtok$/.test(key) && !key.includes('audio'),
    );
    for (const kind of kinds) {
      for (const input of [1000, 300_000]) {
        const usage = { input_tokens: input, output_tokens: 500, [kind.replace('mtok', 'tokens')]: 500 };
        const billed = 1e6 * calcPrice(usage, id, { providerId }).total_price;
        expect(costOf(price, { input, output: 500, ...UNCACHED }), `${id} ${kind}`).toBeGreaterThan(
          billed - 1,
        );
        checked++;
      }
    }
    expect(price.input(300_000), id).toBeGreaterThanOrEqual(price.input(1000));
  }
  expect(checked).toBeGreaterThan(0);
});

test('a dearer tier that the table prices for OpenAI alone has no price on Azure', () => {
  const body = { model: 'gpt-5.4-mini', messages: [], service_tier: 'priority' };
  expect(quoteOf(providerOf('openai'), chat, body).problem).toBeUndefined();
  expect(quoteOf(providerOf('azure'), chat, { ...body, service_tier: 'auto' }).problem).toBeUndefined();
  expect(quoteOf(providerOf('azure'), chat, body).problem?.message).toContain('"priority": FACTOR');
});

test('a call that may run into the dearer hours is priced at them', () => {
  const rateAt = (time) => {
    vi.setSystemTime(`2027-01-06T${time}Z`);
    return providerOf('deepseek').prices.of('deepseek-v4-pro').output(1);
  };
  expect(rateAt('00:00')).toBeLessThan(rateAt('02:00'));
  expect([rateAt('00:59'), rateAt('03:59')]).toEqual([rateAt('02:00'), rateAt('02:00')]);
});

const long = { mode: 'explicit', ttl: '12h' };
test.each([
  { input: 'Hello', prompt_cache_options: long },
  {
    input: [
      { role: 'user', content: [{ type: 'input_text', text: 'Hello', prompt_cache_breakpoint: long }] },
    ],
  },
])('a 12-hour cache write is held and charged at its own rate', (request) => {
  const quote = quoteOf(providerOf('openai'), responses, { model: 'gpt-6.1-terra', ...request });
  const details = { cache_write_tokens: 1000, cache_write_tokens_details: { ttl_12h_tokens: 1000 } };
  // The table's note on this model gives $2.50 for a million.
  expect(spent(quote, responses, { usage: { input_tokens: 1000, input_tokens_details: details } })).toBe(
    2500,
  );
  expect(worstCase(quote.demand, 0).costMicros).toBeGreaterThanOrEqual(2500);
});

test.each([undefined, 'us'])(
  'a region is charged once, whether the request names it (%s) or not',
  (region) => {
    const provider = providerOf('anthropic', { api: 'anthropic', premiums: { us: 1.1 } });
    const quote = quoteOf(provider, messages, { model: 'claude-opus-4-7', inference_geo: region });
    expect(spent(quote, messages, { usage: { input_tokens: 1000, inference_geo: 'us' } })).toBe(5500);
  },
);

test.each(['add', 'replace'])('a hosted tool is refused when an update brings it by `%s`', (how) => {
  const problemWith = (definition) =>
    quoteOf(providerOf('openai'), responses, {
      model: 'gpt-5',
      input: [{ type: 'configuration_update', tools: { [how]: [{ definition }] } }],
    }).problem;
  expect(problemWith({ type: 'mcp' })?.message).toContain('uses "mcp"');
  expect(problemWith({ type: 'function', name: 'find' })).toBeUndefined();
  expect(problemWith({ type: 'video_read', execution: 'client' })).toBeUndefined();
});
