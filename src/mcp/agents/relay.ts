import { type JsonObject, objectOr, textOr } from '../../core/json.js';
import { type Members, membersOf, objectText, withMembers } from '../../core/json-text.js';
import { refusal } from '../../core/refusal.js';
import type { Flight } from '../../gateway/flight.js';
import { CODES, memberText, notificationText, RpcError, requestText } from '../jsonrpc.js';
import { CAPABILITY_TO_ANSWER, META } from '../protocol.js';
import type { Requester } from '../servers/requester.js';
import { wantsLog } from './audience.js';
import { newQuestionId } from './handover.js';
import { BadRequest, type Incoming } from './incoming.js';
import type { Outlet } from './outlet.js';
import type { Questions } from './questions.js';
import { capabilitiesOf } from './sessions.js';

export const CANCELLED = refusal('run_ended', 'The client cancelled this call.', { rule: 'cancelled' });

/** The agent's end of one call. In the new era each round of questions brings a new request and response. */
export class Relay implements Requester {
  flight?: Flight;
  readonly askedLogLevel?: string;
  #turn: Promise<unknown> | undefined;

  constructor(
    public incoming: Incoming,
    public outlet: Outlet,
    private readonly questions: Questions,
    sessionLogLevel?: string,
  ) {
    this.askedLogLevel = incoming.era === 'new' ? textOr(incoming.meta[META.logLevel]) : sessionLogLevel;
  }

  get capabilities(): JsonObject {
    const { era, meta, session } = this.incoming;
    return era === 'new' ? objectOr(meta[META.clientCapabilities]) : capabilitiesOf(session);
  }

  get logLevel(): string | undefined {
    return this.askedLogLevel ?? (this.incoming.era === 'old' ? 'debug' : undefined);
  }

  /** Ties the flight to the current response. Leaving is a cancel in the new era only. */
  follow(flight: Flight): void {
    this.flight = flight;
    flight.abandoned = false;
    this.outlet.onLeave(() => {
      flight.abandoned = true;
      if (this.incoming.era === 'new') flight.cut(CANCELLED);
    });
  }

  notify(method: string, params: string): void {
    if (this.flight?.interruption) return;
    if (
      method === 'notifications/message' &&
      !wantsLog(this.logLevel, objectOr(JSON.parse(params) as JsonObject))
    )
      return;
    this.outlet.send(notificationText(method, params));
  }

  /** Under the token of the agent's latest request, since each round of questions may bring a new one. */
  progress(params: string): void {
    const progressToken = membersOf(this.incoming.written.get('_meta') ?? '{}').get('progressToken');
    if (progressToken) this.notify('notifications/progress', withMembers(params, { progressToken }));
  }

  /** One round at a time, as a new-era response can carry only one. */
  ask(requests: Members): Promise<Members> {
    const round = () => this.#round(requests);
    const asked = this.#turn ? this.#turn.then(round, round) : round();
    this.#turn = asked;
    return asked;
  }

  async #round(requests: Members): Promise<Members> {
    const asked = [...requests].map(([key, text]) => {
      const question = objectOr(JSON.parse(text) as JsonObject);
      const method = textOr(question.method) ?? '';
      requireCapability(this.capabilities, method, objectOr(question.params));
      return { key, method, params: memberText(text, 'params') };
    });
    if (!this.outlet.isOpen || this.flight?.interruption)
      throw new RpcError(CODES.internal, 'The client is no longer there.');

    if (this.incoming.era === 'new') {
      const token = newQuestionId();
      const answered = this.questions.park(token, this);
      this.outlet.answer(
        'result',
        `{"resultType":"input_required","inputRequests":${objectText(requests)},"requestState":"${token}"}`,
      );
      return membersOf(await answered);
    }
    const answers = asked.map(async ({ key, method, params }) => {
      const id = newQuestionId();
      const answered = this.questions.expect(id, this);
      this.outlet.send(requestText(`"${id}"`, method, withElicitationId(params, id)));
      return [key, await answered] as const;
    });
    return new Map(await Promise.all(answers));
  }
}

/** The old era requires an id of a question by URL, and a new-era server gives none. */
function withElicitationId(params: string, id: string): string {
  const members = membersOf(params);
  const lacksId = members.get('mode') === '"url"' && !members.has('elicitationId');
  return lacksId ? objectText(members.set('elicitationId', `"${id}"`)) : params;
}

/** An old-era server was offered every mode, so only here is it known what this client can answer. */
function requireCapability(capabilities: JsonObject, method: string, params: JsonObject): void {
  const name = CAPABILITY_TO_ANSWER.get(method);
  if (!name) throw new RpcError(CODES.internal, 'The server asked a question that MCP does not have.');
  const declared = objectOr(capabilities[name]);
  let mode: string | undefined;
  if (name === 'sampling' && (params.tools || params.toolChoice)) mode = 'tools';
  // A client that names no mode of elicitation takes forms.
  if (name === 'elicitation') mode = params.mode === 'url' ? 'url' : declared.url ? 'form' : undefined;
  if (mode ? declared[mode] : capabilities[name]) return;
  throw new BadRequest(
    CODES.missingCapability,
    `The client has not declared ${name}${mode ? `.${mode}` : ''}.`,
    {
      requiredCapabilities: { [name]: mode ? { [mode]: {} } : {} },
    },
  );
}
