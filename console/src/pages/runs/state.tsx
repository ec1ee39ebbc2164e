import { LIMIT_NAMES } from '../../../../src/core/amounts.js';
import type { Run } from '../../../../src/core/run.js';
import { scopesOf } from '../../../../src/core/stops.js';
import { useStatus } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';

export function stateOf({ state, exhausted }: Run): string {
  if (state.type === 'ended') return state.reason;
  return exhausted && state.type === 'running' ? `out of ${LIMIT_NAMES[exhausted]}` : state.type;
}

/** A run that a stop covers stays `running` in its record, but can do nothing. */
export function RunState({ run }: { run: Run }) {
  const stops = useStatus()?.stops ?? [];
  const scopes = scopesOf({ ...run, run: run.id, name: undefined });
  if (run.state.type === 'ended') return <Badge tone="plain">{stateOf(run)}</Badge>;
  if (stops.some(({ id }) => scopes.includes(id))) return <Badge>stopped</Badge>;
  return <Badge tone={run.exhausted && 'bad'}>{stateOf(run)}</Badge>;
}
