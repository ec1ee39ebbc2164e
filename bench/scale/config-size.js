// What grows with the config: its servers and tools, and its agents.
import { launch } from '../../test/support/launch.js';
import { own } from '../cleanup.js';
import { runCommand } from '../command.js';
import { newEraCall, oldEraCall } from '../mcp-calls.js';
import { timed } from '../meanwhile.js';
import { settingsFor } from '../targets.js';
import { authorised, callOnce, expectCount, median, medianMs, send, timeEach } from './client.js';

const named = (count, nameOf, valueOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [nameOf(index), valueOf(index)]));

async function timeStart(gateway) {
  const times = [];
  while (times.length < 3) {
    await gateway.kill('SIGTERM');
    times.push(await timed(() => gateway.start()));
  }
  return median(times);
}

async function timeCalls(url, load) {
  const times = await timeEach(1000, () => callOnce(load, (body) => send(url, load.headers, body)));
  return median(times.slice(500));
}

function lister(url, { headers, body }, count) {
  const { _meta } = JSON.parse(body.replaceAll('@N@', 1)).params;
  const list = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list', params: { _meta } });
  const { 'mcp-name': _, ...rest } = headers;
  const own = _meta ? { ...rest, 'mcp-method': 'tools/list' } : rest;
  return async () => expectCount(await send(url, own, list), '"inputSchema"', count);
}

export async function withTools(upstream, [servers, tools]) {
  const serverAt = (index) =>
    settingsFor({ url: `${upstream.url}/${index}/${tools / servers}` }).servers.echo;
  const { bench } = settingsFor(upstream).agents;
  const gateway = own(
    await launch({
      servers: named(servers, (index) => `s${index}`, serverAt),
      agents: { bench: { ...bench, tools: ['*'] } },
    }),
  );
  const startMs = await timeStart(gateway);
  const [url, headers] = [`${gateway.url}/mcp`, await authorised(gateway)];
  let old;
  const firstMs = await timed(async () => (old = await oldEraCall('s0_get_record')(url, headers)));
  const modern = await newEraCall('s0_get_record')(url, headers);
  const figures = {
    'Gateway start-up, ms': startMs,
    'First session and `tools/list`, ms': firstMs,
    '`tools/list`, old era, ms': await medianMs(30, lister(url, old, tools)),
    '`tools/list`, new era, ms': await medianMs(30, lister(url, modern, tools)),
    'A call, ms': await timeCalls(url, old),
  };
  await gateway.stop();
  return figures;
}

/** The longest that a call waits while the work lasts. */
async function slowestCallMs(url, load, work) {
  let isDone = false;
  const done = work().finally(() => (isDone = true));
  let slowest = 0;
  while (!isDone)
    slowest = Math.max(slowest, await timed(() => callOnce(load, (body) => send(url, load.headers, body))));
  await done;
  return slowest;
}

export async function withAgents(upstream, count) {
  const { servers, agents } = settingsFor({ url: `${upstream.url}/echo/20` });
  const another = (index) => ({ ...structuredClone(agents.bench), owner: `team-${index % 20}` });
  const others = named(count - 1, (index) => `agent-${index}`, another);
  const gateway = own(await launch({ servers, agents: { ...others, ...agents } }));
  const command = (...words) => medianMs(3, () => runCommand(gateway, words));
  const startMs = await timeStart(gateway);
  const url = `${gateway.url}/mcp/echo`;
  const load = await oldEraCall('get_record')(url, await authorised(gateway));
  const callMs = await timeCalls(url, load);
  const reload = () => gateway.api('POST /api/reload');
  const figures = {
    'Gateway start-up, ms': startMs,
    'Reload, ms': await medianMs(3, reload),
    'Slowest call during a reload, ms': await slowestCallMs(url, load, reload),
    '`GET /api/status`, ms': await medianMs(9, () => gateway.api('GET /api/status')),
    'A call, ms': callMs,
    '`firebreak --help`, ms': await command('--help'),
    '`firebreak status`, ms': await command('status'),
    '`firebreak stop`, ms': await command('stop', 'agent:bench', '--reason', 'benchmark', '--yes'),
  };
  await gateway.stop();
  return figures;
}
