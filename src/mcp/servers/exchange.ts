import type { Outcome, Ticket } from '../../core/call.js';
import { type Json, objectOr } from '../../core/json.js';
import { membersOf, objectText } from '../../core/json-text.js';
import { WITHHELD } from '../../core/pins.js';
import { refusal } from '../../core/refusal.js';
import { SECOND } from '../../core/units.js';
import type { Dispatch } from '../../gateway/dispatcher.js';
import { messageOf } from '../../gateway/log.js';
import { CODES, type Message, memberText, RpcError } from '../jsonrpc.js';
import { loginAdvice } from '../login/advice.js';
import { McpResult } from '../result.js';
import type { Connection, Pending, Reply } from './connection.js';
import type { Link } from './link.js';
import type { Request } from './requester.js';
import { ownerOf, type Server } from './server.js';
import type { Tool } from './tool.js';

const MAX_ROUNDS = 16;

export function unreachable(server: string, cause: string) {
  // Waiting does not mend this, and an open circuit would hide the way that does.
  if (cause.endsWith(loginAdvice(server)))
    return refusal('unavailable', `The server ${server} cannot be used: ${cause}. This call did nothing.`, {
      rule: 'login',
    });
  return refusal(
    'unavailable',
    `The server ${server} cannot be reached: ${cause}. This call did nothing. Try again later, or go on without it.`,
    {
      rule: 'unreachable',
      retryAfterMs: 5 * SECOND,
    },
  );
}

export const errorOutcome = (error: RpcError): Outcome => {
  const text = `{"error":${error.text}}`;
  return { type: 'result', result: new McpResult({ text, value: JSON.parse(text) as Message['value'] }) };
};

const asksForRoots = (question: string) => objectOr(JSON.parse(question) as Json).method === 'roots/list';

/** One admitted call with its server, through every round of questions. */
export class Exchange implements Dispatch {
  #link?: Link;
  #pending?: Pending;
  #rounds = 0;
  #cancelled = false;
  #hasReconnected = false;

  constructor(
    private readonly server: Server,
    private readonly ticket: Pick<Ticket, 'tenant'> & { call: { agent: string }; run?: string },
    private request: Request,
    private readonly report: (outcome: Outcome) => void,
    private readonly tool?: Tool,
  ) {
    void this.#send();
  }

  get stage() {
    if (this.#pending?.hasLeft()) return 'sent';
    return this.#rounds > 0 ? 'unfinished' : 'unsent';
  }

  cancel(keepListening: boolean): void {
    this.#cancelled = true;
    this.#pending?.cancel(keepListening);
  }

  async #send(): Promise<void> {
    const { call, tenant, run } = this.ticket;
    const logLevel = this.request.requester?.askedLogLevel;
    let connection: Connection;
    this.#pending = undefined;
    try {
      const link = (this.#link ??= this.server.linkFor(ownerOf(call.agent, tenant), run));
      connection = link.connection ?? (await link.connect());
      if (logLevel) void link.watches.lowerLogLevel(logLevel);
    } catch (error) {
      return queueMicrotask(() => this.#giveUp(messageOf(error)));
    }
    // Connecting may have shown that the tool is no longer the one that the call was checked against.
    if (this.tool && this.#link.catalogue?.tools.get(this.tool.name)?.isWithheld)
      return queueMicrotask(() => this.report({ type: 'unsent', refusal: WITHHELD }));
    if (!this.#cancelled) this.#pending = connection.request(this.request, (reply) => this.#onReply(reply));
  }

  #giveUp(cause: string): void {
    this.report({ type: 'unsent', refusal: unreachable(this.server.name, cause) });
  }

  #onReply(reply: Reply): void {
    if ('cause' in reply) {
      if (reply.sent) return this.report({ type: 'lost', cause: reply.cause });
      if (!reply.expired || this.#hasReconnected || this.#cancelled) return this.#giveUp(reply.cause);
      // The server turned the request away unread, so even a write may go again.
      this.#hasReconnected = true;
      return void this.#send();
    }
    this.#link?.markHealthy();
    const type = objectOr(reply.value.result).resultType ?? 'complete';
    if (type === 'input_required') return void this.#nextRound(reply);
    if (type !== 'complete') return this.report({ type: 'lost', cause: 'its result is of an unknown type' });
    this.report({ type: 'result', result: new McpResult(reply, this.tool?.fitsOutputSchema) });
  }

  async #nextRound({ text }: Message): Promise<void> {
    this.#pending = undefined;
    const result = membersOf(memberText(text, 'result'));
    const questions = membersOf(result.get('inputRequests') ?? '{}');
    const { requester, params, offersRoots } = this.request;
    try {
      if (++this.#rounds > MAX_ROUNDS)
        throw new RpcError(CODES.internal, `The server asked for input more than ${MAX_ROUNDS} times.`);
      if (this.#cancelled || !requester)
        throw new RpcError(
          CODES.invalidRequest,
          'The server asked for input, and nobody is there to give it.',
        );
      if (!offersRoots && [...questions.values()].some(asksForRoots))
        throw new RpcError(
          CODES.internal,
          "The server asked for the client's roots, which needs `roots: true` in its config.",
        );
      const answers = questions.size > 0 ? objectText(await requester.ask(questions)) : undefined;
      const next = new Map(params);
      for (const [key, value] of [
        ['inputResponses', answers],
        ['requestState', result.get('requestState')],
      ] as const) {
        if (value === undefined) next.delete(key);
        else next.set(key, value);
      }
      this.request = { ...this.request, params: next };
    } catch (error) {
      return this.report(errorOutcome(error as RpcError));
    }
    await this.#send();
  }
}
