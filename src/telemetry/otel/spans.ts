// One SERVER span for each call, under the agent's, and under that one CLIENT span if the call is dispatched.
import {
  type Attributes,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import type { Answer, Call } from '../../core/call.js';
import { MICROS } from '../../core/units.js';
import type { Flight } from '../../gateway/flight.js';
import type { Gateway } from '../../gateway/gateway.js';
import { portOf } from '../../gateway/port.js';
import { kindOf, requestAttributes, spanName, subjectAttributes, usageAttributes } from '../conventions.js';
import { type Status, statusOf } from '../status.js';
import { spentBy, type Usage } from '../usage/usage.js';

const MAX_MESSAGE_LENGTH = 256;
const propagator = new W3CTraceContextPropagator();

function traceparentOf(span: Span): string {
  const { traceId, spanId, traceFlags } = span.spanContext();
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
}

/** The type and first line of what went wrong. */
function failureOf({ outcome }: Flight, answer: Answer, status: Status): [type: string, message: string] {
  if (answer.type === 'refusal')
    return [status === 'timeout' ? status : answer.refusal.code, answer.refusal.message];
  if (status === 'schema_failure') return [status, "The result does not fit the tool's output schema."];
  const type = answer.result.status === 'error' ? 'tool_error' : answer.result.status;
  return [type, outcome?.type === 'result' ? outcome.result.text() : ''];
}

export function traceCalls(gateway: Gateway, usage: Usage, tracer: Tracer): void {
  const dispatched = new WeakMap<Flight, [server: Span, client: Span]>();

  function start(call: Call, kind: SpanKind, parent: typeof ROOT_CONTEXT, startTime?: number): Span {
    const attributes = {
      ...subjectAttributes(kindOf(call), call.server, call.name),
      ...requestAttributes(call),
    };
    return tracer.startSpan(spanName(call, usage.isReal(call)), { kind, attributes, startTime }, parent);
  }

  const startServerSpan = ({ call, startedAt }: Flight) =>
    start(
      call,
      SpanKind.SERVER,
      propagator.extract(ROOT_CONTEXT, call.wire ?? {}, defaultTextMapGetter),
      startedAt,
    );

  function endingOf(flight: Flight, answer: Answer): Attributes {
    const status = statusOf(flight, answer);
    const ending: Attributes = {
      ...(flight.outcome?.type === 'result' && usageAttributes(flight.outcome.result.usage)),
      'rpc.status_code': status,
      'firebreak.call': flight.call.id,
      'firebreak.agent': flight.call.agent,
      'firebreak.tenant': flight.ticket?.tenant,
      'firebreak.run': flight.ticket?.run,
      'firebreak.cost': spentBy(flight, 'costMicros') / MICROS || undefined,
      'firebreak.tokens': spentBy(flight, 'tokens') || undefined,
      'firebreak.result_age_ms': answer.type === 'result' ? answer.ageMs : undefined,
    };
    if (status === 'success') return ending;
    const [type, message] = failureOf(flight, answer, status);
    const [line = ''] = gateway.policy.excerpt(message).split('\n', 1);
    return {
      ...ending,
      'error.type': type,
      'rpc.error_message': line.slice(0, MAX_MESSAGE_LENGTH).toWellFormed(),
    };
  }

  gateway.events.on('dispatching', (flight) => {
    const server = startServerSpan(flight);
    const client = start(flight.call, SpanKind.CLIENT, trace.setSpan(ROOT_CONTEXT, server));
    const url = URL.parse(gateway.config.settings.servers[flight.call.server]?.url ?? '');
    if (url) client.setAttributes({ 'server.address': url.hostname, 'server.port': portOf(url) });
    flight.traceparent = traceparentOf(client);
    dispatched.set(flight, [server, client]);
  });

  gateway.events.on('answered', (flight, answer) => {
    const [server, client] = dispatched.get(flight) ?? [startServerSpan(flight)];
    if (!server.isRecording()) return;
    const ending = endingOf(flight, answer);
    // By now its success may have shown that the name is real.
    const name = spanName(flight.call, usage.isReal(flight.call));
    const message = ending['rpc.error_message'];
    const end = (span: Span, from: number, to: number) => {
      span
        .updateName(name)
        .setAttributes(ending)
        .setAttribute('rpc.duration_ms', to - from);
      if (typeof message === 'string') span.setStatus({ code: SpanStatusCode.ERROR, message });
      span.end(to);
    };
    const now = performance.now();
    if (client) end(client, flight.dispatchedAt ?? now, flight.endedAt ?? now);
    end(server, flight.startedAt, now);
  });
}
