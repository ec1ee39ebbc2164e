import type { IncomingHttpHeaders } from 'node:http';
import type { Call, Outcome, Ticket } from '../core/call.js';
import { parseObject } from '../core/json.js';
import { objectText } from '../core/json-text.js';
import { type Refusal, refusal } from '../core/refusal.js';
import type { Dispatcher } from '../gateway/dispatcher.js';
import type { Flight } from '../gateway/flight.js';
import type { Gateway } from '../gateway/gateway.js';
import type { HttpRequest, HttpResponse } from '../gateway/http-request.js';
import { type Counter, Reply, tokensIn } from './apis/api.js';
import type { InputBound } from './conversations.js';
import { Exchange, type Reader, resultOf, statusOf } from './exchange.js';
import { callOf, type Incoming } from './incoming.js';
import { lookUp } from './lookup.js';
import { failureOf, type Outlet } from './outlet.js';
import type { Prompt } from './prompt.js';
import { Quote } from './quote.js';
import { StreamRelay } from './stream.js';

const AGENT_LEFT = refusal('unavailable', 'The agent closed its connection, so the call was cancelled.');
const UNBILLED = { costMicros: 0, tokens: 0 };
/** A proxy gave up waiting, while the model may have run on. */
const TIMEOUTS = new Set([408, 504, 524]);
/** 501 is how some servers say that they have no such route. */
const isPassing = (status: number) =>
  status === 429 || (statusOf(status) === 'server_error' && status !== 501);

/** One billed call to a model, from its proposal to the agent's answer. */
export class Generation implements Dispatcher, Reader {
  readonly call: Call;
  readonly #quote: Quote;
  readonly #reply = new Reply();
  #flight?: Flight;
  #hidesUsage = false;
  #stream?: StreamRelay;
  #response?: HttpResponse;

  constructor(
    private readonly gateway: Gateway,
    private readonly incoming: Incoming,
    private readonly prompt: Prompt,
    private readonly input: InputBound,
    private readonly outlet: Outlet,
  ) {
    const quote = (this.#quote = new Quote(incoming.provider, prompt, input));
    this.call = callOf(incoming, 'model', prompt.model, prompt.record(), () => quote.problem);
    this.call.demand = quote.demand;
  }

  /** Takes the call through the gateway. A refusal that comes before any answer is returned, not sent. */
  async run(): Promise<Refusal | undefined> {
    const { response } = this.outlet;
    if (this.#quote.needsCount) await this.count();
    if (response.destroyed) return undefined;
    const flight = (this.#flight = this.gateway.propose(this.call, this));
    response.on('close', () => {
      if (response.writableEnded) return;
      flight.abandoned = true;
      flight.cut(AGENT_LEFT);
    });

    const answer = await flight.answer;
    if (answer.type === 'refusal') {
      if (!this.#stream) return answer.refusal;
      response.end(this.prompt.api.errorFrames(failureOf(answer.refusal), this.#reply));
    } else if (this.#stream) response.end(this.#stream.ending);
    else if (this.#response)
      this.outlet.send(this.#response.status, this.#response.headers, this.#response.body);
    return undefined;
  }

  /** Has the provider count the input. If it cannot, the loose bound stands. */
  async count(): Promise<void> {
    const { api, members, body, model } = this.prompt;
    const counter = api.counter as Counter;
    const { text, restTokens } = counter.ask(members, body);
    const { response } = await lookUp(this.gateway, this.incoming, { path: counter.path, model, body: text });
    const tokens = response?.status === 200 ? tokensIn(parseObject(response.body)?.input_tokens) : 0;
    this.#quote.counted(tokens && tokens + restTokens, !response || isPassing(response.status));
    this.call.demand &&= this.#quote.demand;
  }

  dispatch(ticket: Ticket, report: (outcome: Outcome) => void, traceparent?: string): Exchange {
    const { provider } = this.incoming;
    const target = provider.target(this.prompt.api.path, this.incoming, this.#bodyFor(ticket));
    if (traceparent) target.headers.traceparent = traceparent;
    return new Exchange(provider, target, this, report, ticket.priority);
  }

  #bodyFor({ cap, warning }: Ticket): string {
    const { api, body, text, members: given } = this.prompt;
    const members = new Map(given);
    if (cap !== undefined) api.setCap(members, cap, body, this.incoming.provider.capField(this.prompt.model));
    const warned = warning && this.prompt.historyWith(`Firebreak: ${warning}`);
    if (warned) members.set(api.history, warned);
    this.#hidesUsage = api.forceUsage?.(members, body) ?? false;
    for (const [name, value] of members) if (value !== given.get(name)) return objectText(members);
    return text;
  }

  onStream(headers: IncomingHttpHeaders, upstream: HttpRequest) {
    const flight = this.#flight as Flight;
    const settings = {
      api: this.prompt.api,
      reply: this.#reply,
      hidesUsage: this.#hidesUsage,
      maxTokens: (flight.ticket?.cap ?? Infinity) * this.#quote.shape.choices,
      isOver: () => flight.interruption !== undefined,
      scrub: (text: string) => this.gateway.config.scrub(text),
    };
    this.outlet.startStream(headers);
    this.#stream = new StreamRelay(settings, upstream, this.outlet.response);
    const { feed } = this.#stream;
    return (chunk: string) => {
      const isFramed = feed(chunk);
      const { opening } = this.#reply;
      if (opening && this.call.demand)
        this.call.atMost ??= this.#quote.atMost(opening, settings.maxTokens, this.#reply);
      return isFramed;
    };
  }

  onResponse(response: HttpResponse): Outcome {
    const reply = this.#reply;
    this.#stream?.finish();
    if (this.#stream && !reply.isComplete) return { type: 'lost', cause: 'its stream ended early' };
    const { status } = response;
    const body = (response.body = this.gateway.config.scrub(response.body));
    this.#response = response;
    const value = status < 300 && !this.#stream && parseObject(body);
    if (value) this.prompt.api.readBody(value, reply);
    else if (!this.#stream) {
      const result = resultOf(status < 300 ? 'server_error' : statusOf(status), body);
      if (status >= 300 && !TIMEOUTS.has(status)) result.used = UNBILLED;
      return { type: 'result', result };
    }

    const { text, calls, usage, model } = reply;
    const said = JSON.stringify({ calls: calls.size > 0 ? [...calls.values()] : undefined, text });
    const result = resultOf(reply.hasFailed ? 'server_error' : 'ok', said);
    if (usage) {
      // llama.cpp counts only one of several choices.
      if (this.#quote.shape.choices > 1)
        usage.output = Math.max(usage.output, Math.floor(reply.characters / 6));
      result.used = this.call.demand ? this.#quote.spent(usage, reply) : UNBILLED;
      result.usage = {
        inputTokens: usage.input,
        outputTokens: usage.output,
        cachedTokens: usage.cacheRead,
        model,
      };
      this.input.remember(reply);
    }
    return { type: 'result', result };
  }
}
