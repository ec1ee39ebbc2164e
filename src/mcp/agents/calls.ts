import type { Dispatcher } from '../../gateway/dispatcher.js';
import type { Gateway } from '../../gateway/gateway.js';
import { UnderWay } from '../../gateway/under-way.js';
import { Exchange } from '../servers/exchange.js';
import type { Server } from '../servers/server.js';
import { sendAnswer } from './answers.js';
import { type Audience, sessionKey } from './audience.js';
import type { Incoming } from './incoming.js';
import type { Outlet } from './outlet.js';
import type { Proposed } from './proposals.js';
import { Questions } from './questions.js';
import { CANCELLED, Relay } from './relay.js';

declare module '../../store/store.js' {
  interface Messages {
    cancelled: { session: string; id?: string };
  }
}

/** Takes agents' calls through the gateway and back. */
export class Calls {
  readonly questions = new Questions();
  readonly #relays = new UnderWay<Relay>();
  #lastSerial = 0;

  constructor(
    private readonly gateway: Gateway,
    private readonly audience: Audience,
  ) {
    gateway.store.events.on('message', (message) => {
      if (message.type === 'cancelled') this.#cancel(message.session, message.id);
    });
  }

  async serve(incoming: Incoming, outlet: Outlet, propose: () => Promise<Proposed>): Promise<void> {
    if (incoming.params.requestState !== undefined) {
      const flight = this.questions.resume(incoming, outlet);
      // A result that came while nobody was listening is on record, and asking afresh finds it there.
      if (flight.outcome?.type !== 'result') return sendAnswer(incoming, outlet, await flight.answer);
      await flight.answer;
      for (const key of ['requestState', 'inputResponses']) incoming.written.delete(key);
    }
    const superseded = this.questions.supersede(incoming);
    if (superseded) await superseded;

    const relay = new Relay(
      incoming,
      outlet,
      this.questions,
      this.audience.find(sessionKey(incoming))?.logLevel,
    );
    const serial = ++this.#lastSerial;
    this.#relays.add(serial, relay);
    try {
      const proposed = await propose();
      if (!outlet.isOpen) return;
      const flight = this.gateway.propose(
        proposed.call,
        proposed.dispatcher ?? dispatcherFor(this.gateway, proposed, relay),
      );
      relay.follow(flight);
      sendAnswer(incoming, outlet, await flight.answer);
    } finally {
      this.#relays.delete(serial);
    }
  }

  /** Old era: `notifications/cancelled`. A cancelled request gets no answer. */
  cancel(notification: Incoming): void {
    const id = notification.written.get('requestId');
    const session = sessionKey(notification);
    // Only a session makes an id unique across nodes.
    if (!this.#cancel(session, id) && notification.session)
      this.gateway.store.peers?.tell({ type: 'cancelled', session, id });
  }

  #cancel(session: string, id?: string): boolean {
    const matches = this.#relays.all.filter(
      ({ incoming }) => incoming.id === id && sessionKey(incoming) === session,
    );
    // Clients that have no session may have chosen the same id.
    const [relay] = matches.length === 1 ? matches : [];
    if (relay?.flight) relay.flight.abandoned = true;
    relay?.flight?.cut(CANCELLED);
    relay?.outlet.end();
    return relay !== undefined;
  }
}

function dispatcherFor(gateway: Gateway, proposed: Proposed, requester: Relay): Dispatcher {
  return {
    dispatch(ticket, report, traceparent) {
      const request = {
        method: requester.incoming.method,
        params: proposed.paramsFor(ticket),
        mirrored: () => proposed.mirroredFor?.(ticket) ?? {},
        requester,
        offersRoots: gateway.config.settings.servers[proposed.call.server]?.roots,
        run: ticket.run,
        traceparent,
      };
      return new Exchange(proposed.server as Server, ticket, request, report, proposed.tool);
    },
  };
}
