import { connect } from 'node:net';
import { pulse } from '../core/fleet/leases.js';
import type { Gateway } from '../gateway/gateway.js';
import { portOf } from '../gateway/port.js';

const PULSES_PER_HEARTBEAT = 4;

/** Resolves once the listener has taken a new connection and closed it, or gives false. */
function knock(url: URL, waitMs: number): Promise<boolean> {
  const port = portOf(url);
  return new Promise((resolve) => {
    const socket = connect({ host: url.hostname.replace(/[[\]]/g, ''), port, timeout: waitMs });
    socket.on('end', () => resolve(true)).on('timeout', () => socket.destroy());
    socket.on('error', () => {}).on('close', () => resolve(false));
    socket.unref().resume().end();
  });
}

/**
 * Records that this node can hear heartbeats; leases are lost only while some node can. It knocks at its own
 * listener first: after a restart, thousands of healthy workers may be waiting there to be let in.
 */
export function startPulse(gateway: Gateway, url: string): void {
  gateway.jobs.every(
    () => gateway.policy.supervisor.heartbeatMs / PULSES_PER_HEARTBEAT,
    async () => {
      const isHeard = await knock(new URL(url), gateway.policy.supervisor.heartbeatMs);
      if (isHeard && !gateway.isDraining) await gateway.decide(pulse);
    },
  );
}
