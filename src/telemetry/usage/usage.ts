// Plain counters, added to once for each call. Metrics and charts are made from them only when asked for.
import type { Amounts } from '../../core/amounts.js';
import type { Answer, Call } from '../../core/call.js';
import type { RefusalCode } from '../../core/refusal.js';
import type { Flight } from '../../gateway/flight.js';
import { kindOf, operationOf } from '../conventions.js';
import { type Status, statusOf } from '../status.js';
import { Timeline } from './timeline.js';
import { ToolUsage } from './tool-usage.js';

const MAX_TOOLS = 1000;
/** Stands for every name that only an agent vouches for, so that no agent can make labels. */
const OTHER = '(other)';

interface Totals {
  statuses: Partial<Record<Status, number>>;
  refusals: Partial<Record<RefusalCode, number>>;
  costMicros: number;
  tokens: number;
}

const freshTotals = (): Totals => ({ statuses: {}, refusals: {}, costMicros: 0, tokens: 0 });

/** What settlement charged: the fixed charge, and what was used of the hold or else all of it. */
export function spentBy({ ticket, outcome }: Flight, dimension: keyof Amounts): number {
  if (!ticket || !outcome || outcome.type === 'unsent') return 0;
  const used = outcome.type === 'result' ? outcome.result.used : undefined;
  return ticket.charge[dimension] + (ticket.hold ? (used?.[dimension] ?? ticket.hold[dimension]) : 0);
}

/** The name of what was called. Resources and prompts share one, as theirs are unbounded. */
const subjectOf = ({ kind, name }: Call) =>
  kind === 'resource' || kind === 'prompt' || kind === 'lookup' ? `${kind}:*` : name;

/** This node's calls, by tool, by agent and over time. */
export class Usage {
  readonly startedAt = Date.now();
  readonly agents = new Map<string, Totals>();
  readonly #servers = new Map<string, Map<string, ToolUsage>>();
  readonly #fleet = new Timeline((at) => ({ at, ...freshTotals() }));
  #toolCount = 0;

  /** `isListed` says whether a server lists a tool. */
  constructor(private readonly isListed: (server: string, tool: string) => boolean) {}

  get tools(): ToolUsage[] {
    return [...this.#servers.values()].flatMap((tools) => [...tools.values()]);
  }

  tool(server: string, name: string): ToolUsage | undefined {
    return this.#servers.get(server)?.get(name);
  }

  /** Whether its server lists the call's name, or has ever served it. */
  isReal({ server, name }: Call): boolean {
    return this.tool(server, name) !== undefined || this.isListed(server, name);
  }

  add(flight: Flight, answer: Answer): void {
    const now = Date.now();
    const { call } = flight;
    const status = statusOf(flight, answer);
    this.#usageOf(call, status).add(now, flight, answer, status);
    let agent = this.agents.get(call.agent);
    if (!agent) this.agents.set(call.agent, (agent = freshTotals()));
    addTo(agent, flight, answer, status);
    addTo(this.#fleet.current(now), flight, answer, status);
  }

  /** A hooked tool was counted when it was let go. Its host tells later how it went. */
  readonly addReport = ({ server, name }: Call, failed: boolean, durationMs: number): void =>
    this.tool(server, name)?.addReport(Date.now(), failed, durationMs);

  fleetSeries(now: number, spanMs: number) {
    return this.#fleet.recent(now, spanMs).map(({ statuses, ...rest }) => {
      const { success = 0, refused = 0, error = 0, timeout = 0, schema_failure = 0 } = statuses;
      const errors = error + timeout + schema_failure;
      return { ...rest, calls: success + refused + errors, errors, refused };
    });
  }

  #usageOf(call: Call, status: Status): ToolUsage {
    const { server } = call;
    const subject = subjectOf(call);
    const known = this.tool(server, subject);
    if (known) return known;
    const isReal = subject !== call.name || status === 'success' || this.isReal(call);
    const name = isReal && this.#toolCount < MAX_TOOLS ? subject : OTHER;
    let tools = this.#servers.get(server);
    if (!tools) this.#servers.set(server, (tools = new Map()));
    let usage = tools.get(name);
    if (!usage) {
      tools.set(name, (usage = new ToolUsage(kindOf(call), server, name, operationOf(call))));
      this.#toolCount++;
    }
    return usage;
  }
}

function addTo(totals: Totals, flight: Flight, answer: Answer, status: Status): void {
  const { statuses, refusals } = totals;
  statuses[status] = (statuses[status] ?? 0) + 1;
  if (status === 'refused' && answer.type === 'refusal') {
    refusals[answer.refusal.code] = (refusals[answer.refusal.code] ?? 0) + 1;
  }
  totals.costMicros += spentBy(flight, 'costMicros');
  totals.tokens += spentBy(flight, 'tokens');
}
