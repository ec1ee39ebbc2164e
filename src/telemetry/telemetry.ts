import { isSynthetic } from '../core/stops.js';
import { SECOND } from '../core/units.js';
import type { Gateway } from '../gateway/gateway.js';
import { within } from '../gateway/within.js';
import { startCourier } from './alerts/courier.js';
import { watchStore } from './alerts/outage.js';
import { watchDeadlines } from './alerts/watch.js';
import { otlpProtocol } from './otel/environment.js';
import { Usage } from './usage/usage.js';

/** A dead collector holds up a shutdown no longer than this. */
const FLUSH_MS = 2 * SECOND;

/** What a running gateway tells of itself: alerts, traces, metrics and charts. */
export class Telemetry {
  readonly usage: Usage;
  #adminUrl = '';
  readonly #exporters: { shutdown(): Promise<void> }[] = [];

  constructor(
    private readonly gateway: Gateway,
    isListed: (server: string, tool: string) => boolean,
  ) {
    this.usage = new Usage(isListed);
    gateway.events.on('answered', (flight, answer) => {
      // A drill's refusals would look like an incident on every chart.
      if (!isSynthetic(flight.call.agent)) this.usage.add(flight, answer);
    });
  }

  readonly consoleUrl = () => this.gateway.config.settings.alerts.consoleUrl ?? this.#adminUrl;

  async start(adminUrl: string): Promise<void> {
    const { gateway, usage } = this;
    this.#adminUrl = adminUrl;
    startCourier(gateway, this.consoleUrl);
    watchStore(gateway, this.consoleUrl);
    watchDeadlines(gateway);

    const [traces, metrics] = [otlpProtocol('TRACES'), otlpProtocol('METRICS')];
    if (!traces && !metrics) return;
    const { exportMetrics, exportTraces } = await import('./otel/export.js');
    if (traces) this.#exporters.push(await exportTraces(traces, gateway, usage));
    if (metrics) this.#exporters.push(await exportMetrics(metrics, () => this.#metrics()));
  }

  async prometheusText(): Promise<string> {
    const { prometheusText } = await import('./prometheus.js');
    return prometheusText(await this.#metrics());
  }

  async #metrics() {
    const { collectMetrics } = await import('./metrics.js');
    return collectMetrics(this.gateway, this.usage);
  }

  async close(): Promise<void> {
    await within(FLUSH_MS, Promise.allSettled(this.#exporters.map((exporter) => exporter.shutdown())));
  }
}
