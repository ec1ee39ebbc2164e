import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connect, textOf } from '../support/clients.js';
import { launch } from '../support/launch.js';
import { startModelServer } from '../support/model-server.js';
import { startReceiver } from '../support/receiver.js';
import { gate, startToolServer } from '../support/tool-server.js';

const [SERVER, CLIENT, ERROR] = [2, 3, 2];
const PARENT = 'b7ad6b7169203331';
const never = gate();
let upstream, provider, collector, gateway, client;

async function launchWith(env) {
  const contracts = { '*': { effect: 'read', retries: 0 }, slow: { timeout: '100ms' } };
  const started = await launch(
    {
      servers: { shop: { url: upstream.url, tools: contracts } },
      models: { openai: { api: 'openai', url: `${provider.url}/v1`, key: 'unused' } },
      agents: {
        support: {
          tools: ['shop.find', 'shop.fail', 'shop.slow', 'shop.typed'],
          models: ['openai.*'],
          loops: 'off',
          monitor: 'off',
        },
      },
    },
    { env: { OTEL_BSP_SCHEDULE_DELAY: '20', OTEL_METRIC_EXPORT_INTERVAL: '200', ...env } },
  );
  return [started, await connect(started, await started.key('support'))];
}

beforeAll(async () => {
  provider = await startModelServer();
  collector = await startReceiver();
  upstream = await startToolServer({
    find: () => 'found',
    fail: () => ({ isError: true, content: [{ type: 'text', text: 'no such order\nat line 3' }] }),
    slow: () => never.opened,
    typed: { run: () => 'no structure', outputSchema: { type: 'object' } },
    forbidden: () => 'never',
  });
  [gateway, client] = await launchWith({
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=sre',
    OTEL_SERVICE_NAME: 'edge',
  });
});

afterAll(async () => {
  never.open();
  await gateway.stop();
  upstream.stop();
  provider.stop();
  collector.stop();
});

const flat = (attributes) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

const spansOf = (traceId) =>
  collector
    .at('/v1/traces')
    .flatMap(({ json }) => json.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans))
    .filter((span) => span.traceId === traceId)
    .map((span) => ({ ...span, attributes: flat(span.attributes) }))
    .sort((a, b) => a.kind - b.kind);

const callUnder = (traceId, name, flags = '01', caller = client) =>
  caller
    .callTool({
      name,
      arguments: { card: 'private-4711' },
      _meta: { traceparent: `00-${traceId}-${PARENT}-${flags}` },
    })
    .catch(() => {});

let traces = 0;
async function traced(name, spanCount) {
  const traceId = String(++traces).padStart(32, '0');
  await callUnder(traceId, name);
  await expect.poll(() => spansOf(traceId)).toHaveLength(spanCount);
  return spansOf(traceId);
}

test("the agent's span is the parent of the gateway's two, and those of the server's", async () => {
  const [server, sent] = await traced('shop_find', 2);
  expect(server).toMatchObject({ name: 'tools/call find', kind: SERVER, parentSpanId: PARENT });
  expect(sent).toMatchObject({ name: 'tools/call find', kind: CLIENT, parentSpanId: server.spanId });
  expect(upstream.calls[0].meta.traceparent).toBe(`00-${server.traceId}-${sent.spanId}-01`);
  expect(server.attributes).toMatchObject({
    'mcp.method.name': 'tools/call',
    'mcp.protocol.version': expect.stringMatching(/^20/),
    'gen_ai.tool.name': 'find',
    'gen_ai.operation.name': 'execute_tool',
    'jsonrpc.request.id': expect.any(String),
    'rpc.service': 'shop',
    'rpc.method': 'find',
    'rpc.status_code': 'success',
    'firebreak.agent': 'support',
  });
  expect(sent.attributes['server.address']).toBe('127.0.0.1');
  expect(server.attributes['rpc.duration_ms']).toBeGreaterThan(sent.attributes['rpc.duration_ms']);
  expect(Math.abs(Number(server.startTimeUnixNano) / 1e6 - Date.now())).toBeLessThan(60_000);

  const [{ headers, json, bytes }] = collector.at('/v1/traces');
  expect(headers['x-team']).toBe('sre');
  expect(flat(json.resourceSpans[0].resource.attributes)['service.name']).toBe('edge');
  expect(bytes.toString()).not.toContain('private-4711');
});

test.for([
  ['shop_fail', 2, 'error', 'tool_error', /^no such order$/],
  ['shop_slow', 2, 'timeout', 'timeout', /did not answer within 100ms/],
  ['shop_typed', 2, 'schema_failure', 'schema_failure', /output schema/],
  ['shop_forbidden', 1, 'refused', 'not_allowed', /not allowed/],
])('%s gives %i spans with the status %s', async ([name, count, status, type, message]) => {
  const [span] = await traced(name, count);
  expect(span.status.code).toBe(ERROR);
  expect(span.attributes).toMatchObject({
    'rpc.status_code': status,
    'error.type': type,
    'rpc.error_message': expect.stringMatching(message),
  });
});

test('a model call follows the conventions for generative AI, and its cost is counted', async () => {
  const traceId = 'e'.repeat(32);
  await fetch(`${gateway.url}/models/openai/v1/chat/completions`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${await gateway.key('support')}`,
      'content-type': 'application/json',
      traceparent: `00-${traceId}-${PARENT}-01`,
    },
    body: JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: 'Hello' }] }),
  });
  await expect.poll(() => spansOf(traceId)).toHaveLength(2);
  const [server, sent] = spansOf(traceId);
  const [{ usage, headers }] = provider.calls;
  expect(server).toMatchObject({ name: 'chat gpt-4o', parentSpanId: PARENT });
  expect(headers.traceparent).toContain(sent.spanId);
  expect(sent.attributes).toMatchObject({
    'gen_ai.request.model': 'gpt-4o',
    'gen_ai.usage.input_tokens': usage.input,
  });
  const { points } = await gateway.api('GET /api/series');
  const [{ spent }] = await gateway.api('GET /api/runs');
  expect(spent.costMicros).toBeGreaterThan(0);
  expect(points.reduce((sum, { costMicros }) => sum + costMicros, 0)).toBe(spent.costMicros);
});

test('a trace that the agent does not sample is passed on and not exported', async () => {
  const traceId = 'f'.repeat(32);
  await callUnder(traceId, 'shop_find', '00');
  expect(upstream.calls.at(-1).meta.traceparent).toMatch(new RegExp(`^00-${traceId}-\\w{16}-00$`));
  await traced('shop_find', 2);
  expect(spansOf(traceId)).toEqual([]);
});

test('metrics arrive too', async () => {
  const successes = (metric) =>
    collector
      .at('/v1/metrics')
      .at(-1)
      ?.json.resourceMetrics[0].scopeMetrics.flatMap(({ metrics }) => metrics)
      .find(({ name, unit }) => name === metric && unit === 's')
      ?.histogram.dataPoints.find(({ attributes }) => flat(attributes)['rpc.status_code'] === 'success');
  await expect
    .poll(() => successes('mcp.server.operation.duration')?.count)
    .toBe(upstream.callsTo('find').length);
  expect(flat(successes('gen_ai.client.operation.duration').attributes)).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': 'gpt-4o',
  });
});

test('the default is protobuf, and calls go on while the collector answers nothing', async () => {
  const dead = Object.assign(await startReceiver(), { statusFor: () => undefined });
  const [other, caller] = await launchWith({ OTEL_EXPORTER_OTLP_ENDPOINT: dead.url });
  onTestFinished(() => other.stop().then(dead.stop));
  const traceId = 'ab'.repeat(16);
  await callUnder(traceId, 'shop_find', '01', caller);
  const exported = () => dead.requests.find(({ path }) => path === '/v1/traces');
  await expect.poll(exported).toBeDefined();
  expect(exported().headers['content-type']).toBe('application/x-protobuf');
  expect(exported().bytes.includes(Buffer.from(traceId, 'hex'))).toBe(true);
  for (let calls = 0; calls < 20; calls++) expect(textOf(await caller.call('shop_find'))).toBe('found');
});
