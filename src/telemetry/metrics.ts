// Every metric, made from the counters at the moment of a scrape or an export.
import { type Attributes, ValueType } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import { AggregationTemporality, DataPointType, type MetricData } from '@opentelemetry/sdk-metrics';
import { MICROS } from '../core/units.js';
import type { Gateway } from '../gateway/gateway.js';
import { DURATIONS, subjectAttributes } from './conventions.js';
import type { Usage } from './usage/usage.js';

type Point<Value = number> = [attributes: Attributes, value: Value];

/** What is read from the store is left out while that fails: the other metrics matter most just then. */
const orNothing = <T>(reading: Promise<T[]>) => reading.catch(() => undefined);

function definer(startedAt: number) {
  const times = { startTime: millisToHrTime(startedAt), endTime: millisToHrTime(Date.now()) };
  return (dataPointType: DataPointType, unit = '') =>
    (name: string, description: string, points: Point<unknown>[] = []) =>
      ({
        descriptor: { name, description, unit, valueType: ValueType.DOUBLE },
        aggregationTemporality: AggregationTemporality.CUMULATIVE,
        dataPointType,
        isMonotonic: true,
        dataPoints: points.map(([attributes, value]) => ({ ...times, attributes, value })),
      }) as MetricData;
}

function durationPoints(usage: Usage, side: 'whole' | 'upstream', isOfKind: (kind: string) => boolean) {
  return usage.tools
    .filter(({ kind }) => isOfKind(kind))
    .flatMap(({ kind, server, name, operation, durations }) =>
      [...durations]
        .filter(([, sides]) => sides[side].count > 0)
        .map(([status, sides]): Point<unknown> => {
          const failure = status !== 'success' && { 'error.type': status };
          const attributes = {
            ...subjectAttributes(kind, server, name),
            ...(kind === 'model' && { 'gen_ai.operation.name': operation }),
            'rpc.status_code': status,
            ...failure,
          };
          return [attributes, structuredClone(sides[side])];
        }),
    );
}

export async function collectMetrics(gateway: Gateway, usage: Usage): Promise<MetricData[]> {
  const { store } = gateway;
  const [breakers, stops, deliveries] = await Promise.all([
    orNothing(store.list('breaker', { permanent: true })),
    orNothing(store.list('stop', { permanent: true })),
    orNothing(store.list('delivery', { permanent: true })),
  ]);
  const define = definer(usage.startedAt);
  const [counter, gauge] = [define(DataPointType.SUM), define(DataPointType.GAUGE)];
  const histogram = define(DataPointType.HISTOGRAM, 's');
  const one = (value?: number): Point[] => (value === undefined ? [] : [[{}, value]]);
  const agents = [...usage.agents];
  const isMcp = (kind: string) => kind !== 'model' && kind !== 'hook';

  return [
    histogram(
      DURATIONS.mcpServer,
      'MCP calls, from proposal to answer.',
      durationPoints(usage, 'whole', isMcp),
    ),
    histogram(
      DURATIONS.mcpClient,
      'MCP calls, from dispatch to outcome.',
      durationPoints(usage, 'upstream', isMcp),
    ),
    histogram(
      DURATIONS.model,
      'Model calls, from proposal to answer.',
      durationPoints(usage, 'whole', (kind) => kind === 'model'),
    ),
    histogram(
      DURATIONS.hook,
      "Coding agents' built-in tools.",
      durationPoints(usage, 'whole', (kind) => kind === 'hook'),
    ),
    counter(
      'firebreak.calls',
      'Calls, by how they ended.',
      agents.flatMap(([agent, { statuses }]) =>
        Object.entries(statuses).map(([status, count]): Point => [{ agent, status }, count]),
      ),
    ),
    counter(
      'firebreak.refusals',
      'Refused calls, by code.',
      agents.flatMap(([agent, { refusals }]) =>
        Object.entries(refusals).map(([code, count]): Point => [{ agent, code }, count]),
      ),
    ),
    counter(
      'firebreak.cost.dollars',
      'Money charged.',
      agents.map(([agent, { costMicros }]) => [{ agent }, costMicros / MICROS]),
    ),
    counter(
      'firebreak.tokens',
      'Model tokens charged.',
      agents.map(([agent, { tokens }]) => [{ agent }, tokens]),
    ),
    gauge('firebreak.calls.in_flight', 'Calls not yet answered.', one(gateway.flights.size)),
    gauge(
      'firebreak.store.up',
      'Whether the store works.',
      one(Number(!store.problem && stops !== undefined)),
    ),
    gauge('firebreak.stops', 'Stops in force.', one(stops?.length)),
    gauge(
      'firebreak.breaker.open',
      'Circuits that are open or probing.',
      breakers?.map(({ id }) => [{ breaker: id }, 1]),
    ),
    gauge('firebreak.alerts.unsent', 'Alert messages that are still owed.', one(deliveries?.length)),
    gauge('process.resident_memory.bytes', 'Resident memory.', one(process.memoryUsage.rss())),
  ].filter(({ dataPoints }) => dataPoints.length > 0);
}
