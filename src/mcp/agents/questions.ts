import { canonical, isObject, objectOr } from '../../core/json.js';
import { refusal } from '../../core/refusal.js';
import { MINUTE } from '../../core/units.js';
import type { Flight } from '../../gateway/flight.js';
import { CODES, type Message, memberText, RpcError } from '../jsonrpc.js';
import type { Incoming, Origin } from './incoming.js';
import type { Outlet } from './outlet.js';

/** The agent's end of a call that has a question out. */
interface Asker {
  incoming: Incoming;
  outlet: Outlet;
  flight?: Flight;
  follow(flight: Flight): void;
}

interface Question {
  asker: Asker;
  resolve(answer: string): void;
  reject(error: RpcError): void;
}

/** A call that ended while its question was out is remembered this long, so that the client learns why. */
const ENDED_KEPT_MS = 10 * MINUTE;

const SUPERSEDED = refusal('run_ended', 'The client made this call again instead of answering.', {
  rule: 'cancelled',
});

const isSameCaller = (a: Origin, b: Origin) =>
  a.caller.key.holder === b.caller.key.holder &&
  a.caller.key.run === b.caller.key.run &&
  a.caller.tenant === b.caller.tenant;

const subjectOf = ({
  server = '',
  method,
  params: { name = null, uri = null, arguments: args = {} },
}: Incoming) => canonical([server, method, name, uri, args]);

/** Questions from servers that agents' clients have yet to answer. Each id is random and works once. */
export class Questions {
  readonly #open = new Map<unknown, Question>();

  /** Old era: the client posts a response with this id. */
  expect(id: string, asker: Asker): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#open.set(id, { asker, resolve, reject });
      void asker.flight?.answer.then(() => {
        reject(new RpcError(CODES.internal, 'The call has ended.'));
        setTimeout(() => this.#open.delete(id), ENDED_KEPT_MS).unref();
      });
    });
  }

  /** New era: the client repeats its request with this token as `requestState`. It is the same call. */
  park(token: string, asker: Asker): Promise<string> {
    if (asker.flight) asker.flight.abandoned = true;
    return this.expect(token, asker);
  }

  onResponse(origin: Origin, { value, text }: Message): void {
    const question = this.#open.get(value.id);
    if (question?.asker.incoming.era !== 'old' || !isSameCaller(origin, question.asker.incoming)) return;
    this.#open.delete(value.id);
    if (isObject(value.result)) question.resolve(memberText(text, 'result'));
    else question.reject(RpcError.from(value.error));
  }

  /** Hands a parked call its answers and its new response. The server's own `requestState` never left the gateway. */
  resume(incoming: Incoming, outlet: Outlet): Flight {
    const { requestState, inputResponses = {} } = incoming.params;
    const question = this.#open.get(requestState);
    const asker = question?.asker;
    if (
      !asker?.flight ||
      !isSameCaller(incoming, asker.incoming) ||
      subjectOf(incoming) !== subjectOf(asker.incoming)
    ) {
      throw new RpcError(
        CODES.invalidParams,
        'This requestState is unknown, used or for another call. Make the call again without it.',
      );
    }
    if (!isObject(inputResponses) || !Object.values(objectOr(inputResponses)).every(isObject)) {
      throw new RpcError(CODES.invalidParams, '`inputResponses` must hold an object for each input request.');
    }
    this.#open.delete(requestState);
    Object.assign(asker, { incoming, outlet });
    asker.follow(asker.flight);
    question?.resolve(incoming.written.get('inputResponses') ?? '{}');
    return asker.flight;
  }

  /** Ends a parked write that this call repeats, which would otherwise block it as still running. */
  supersede(incoming: Incoming): Promise<unknown> | undefined {
    for (const { asker } of this.#open.values()) {
      const { flight } = asker;
      const blocks =
        flight &&
        !flight.outcome &&
        flight.dispatch?.stage === 'unfinished' &&
        flight.call.contract.effect !== 'read';
      if (
        !blocks ||
        !flight.abandoned ||
        !isSameCaller(incoming, asker.incoming) ||
        subjectOf(incoming) !== subjectOf(asker.incoming)
      )
        continue;
      flight.cut(SUPERSEDED);
      return flight.answer;
    }
    return undefined;
  }
}
