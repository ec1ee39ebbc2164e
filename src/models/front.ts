import type { IncomingMessage, ServerResponse } from 'node:http';
import { isRerouted } from '../core/ceiling.js';
import { isObject, parseObject, textOr } from '../core/json.js';
import { Outline } from '../core/json-outline.js';
import { itemsOf, membersOf, withMembers } from '../core/json-text.js';
import type { Flight } from '../gateway/flight.js';
import type { Gateway } from '../gateway/gateway.js';
import { HttpError, readJson } from '../gateway/http.js';
import { identifyAgent, secretIn } from '../gateway/identity.js';
import { StoreError } from '../store/store.js';
import { type Api, InvalidRequest, type Reply } from './apis/api.js';
import { Conversations } from './conversations.js';
import { forLocalModel } from './fallback.js';
import { resultsOf, turnOf } from './functions.js';
import { Generation } from './generation.js';
import type { Incoming } from './incoming.js';
import { KnownFunctions } from './known-functions.js';
import { lookUp } from './lookup.js';
import { Outlet } from './outlet.js';
import { Prompt } from './prompt.js';
import { Provider } from './provider.js';
import { type Route, routeOf } from './routes.js';

/** Some clients add `/v1` to their base URL, and others expect it there. */
const PATH = /^\/models\/([\w-]+)(?:\/v1)*(\/[^?]*)?(?:\?(.*))?$/;

/** The model APIs towards agents. */
export class ModelFront {
  #providers = new Map<string, Provider>();
  readonly #conversations = new Conversations();
  readonly #functions: KnownFunctions;

  constructor(private readonly gateway: Gateway) {
    this.#functions = new KnownFunctions(gateway);
    this.#configure();
    gateway.events.on('reloaded', () => this.#configure());
    const note = ({ call }: Flight) => this.#providers.size > 0 && this.#functions.noteServed(call);
    // A refused call is never dispatched, and a hooked one may be answered after its result is seen here.
    gateway.events.on('dispatching', note).on('answered', note);
    gateway.waiters.set('count', ({ dispatcher }) => (dispatcher as Generation).count());
  }

  #configure(): void {
    const { config } = this.gateway;
    const providers = Object.entries(config.settings.models).map(
      ([name, settings]) => new Provider(name, settings, config, this.#providers.get(name)?.slots),
    );
    this.#providers = new Map(providers.map((provider) => [provider.name, provider]));
  }

  readonly handle = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { url = '', method = '', headers } = request;
    const [, name = '', path = '', query] = PATH.exec(url) ?? [];
    const outlet = new Outlet(response);
    outlet.isAnthropic = path.startsWith('/messages') || 'anthropic-version' in headers;
    try {
      const caller = await identifyAgent(this.gateway, secretIn(headers));
      const provider = this.#providers.get(name);
      if (!provider)
        throw new HttpError(404, 'Models are at /models/PROVIDER, for a provider in the config.');
      const route = routeOf(method, path);
      const incoming = { caller, provider, path, query, headers };
      const prompt = route.api && (await this.#read(request, route.api));
      if (prompt && path === prompt.api.path) await this.#generate(incoming, prompt, outlet);
      else await this.#lookUp(incoming, route, prompt, outlet);
    } catch (error) {
      fail(outlet, error);
    }
  };

  async #read(request: IncomingMessage, api: Api): Promise<Prompt> {
    const outline = new Outline(api.history);
    const { text, value } = await readJson(request, this.gateway.config.settings.messages, outline);
    if (!isObject(value)) throw new InvalidRequest('The body must be a JSON object.');
    return new Prompt(api, text, value, outline);
  }

  #prepare(incoming: Incoming, prompt: Prompt, outlet: Outlet): Generation {
    const agent = incoming.caller.agent.name;
    const input = this.#conversations.bound(`${agent} ${incoming.provider.name}`, prompt);
    const remember = (reply: Reply) => {
      input.remember(reply);
      const isStored = reply.id !== undefined && prompt.body.store !== false;
      if (isStored && reply.calls.size > 0) this.#functions.noteStored(agent, [...reply.calls.values()]);
    };
    return new Generation(this.gateway, incoming, prompt, { ...input, remember }, outlet);
  }

  async #generate(incoming: Incoming, prompt: Prompt, outlet: Outlet): Promise<void> {
    const { agent } = incoming.caller;
    const results = resultsOf(prompt);
    const turn = results.length > 0 ? await turnOf(prompt, results, agent.name, this.#functions) : undefined;
    const generation = this.#prepare(incoming, prompt, outlet);
    generation.call.turn = turn;
    let refusal = await generation.run();

    const { config } = this.gateway;
    const local = typeof agent.onExhausted === 'object' ? agent.onExhausted : undefined;
    const provider = local && this.#providers.get(local.provider);
    if (refusal && local && provider && isRerouted(config.policy, generation.call, refusal)) {
      const rerouted = forLocalModel(prompt, local.model, config, agent, incoming.provider.name);
      const fallback = this.#prepare({ ...incoming, provider }, rerouted, outlet);
      Object.assign(fallback.call, { turn, isFallback: true, demand: undefined });
      outlet.response.setHeader('firebreak-model', `${local.provider}.${local.model}`);
      refusal = await fallback.run();
    }
    if (refusal) outlet.refuse(refusal);
  }

  async #lookUp(incoming: Incoming, route: Route, prompt: Prompt | undefined, outlet: Outlet): Promise<void> {
    const model = prompt?.model ?? route.model ?? '*';
    const { answer, response } = await lookUp(this.gateway, incoming, {
      path: incoming.path,
      model,
      body: prompt?.text,
    });
    if (answer.type === 'refusal') return outlet.refuse(answer.refusal);
    if (!response) return;
    const { status, headers, body } = response;
    outlet.send(status, headers, model === '*' ? allowedModels(incoming, body) : body);
  }
}

/** A model list, less the models that the agent may not call. */
function allowedModels({ caller, provider }: Incoming, list: string): string {
  if (!Array.isArray(parseObject(list)?.data)) return list;
  const allowed = itemsOf(membersOf(list).get('data') as string).filter((model) =>
    caller.agent.mayAsk(provider.name, textOr(parseObject(model)?.id) ?? ''),
  );
  return withMembers(list, { data: `[${allowed.join()}]` });
}

function fail(outlet: Outlet, error: unknown): void {
  if (error instanceof InvalidRequest)
    return outlet.refuse({ code: 'invalid_arguments', message: error.message, retryable: false });
  if (error instanceof StoreError) {
    const message = `The gateway cannot read its store: ${error.message}`;
    return outlet.refuse({ code: 'unavailable', message, retryable: true });
  }
  if (!(error instanceof HttpError)) throw error;
  const { status, message, headers } = error;
  outlet.fail({ status, code: status === 401 ? 'invalid_api_key' : 'invalid_request', message }, headers);
}
