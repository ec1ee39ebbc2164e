import { Link } from '@tanstack/react-router';
import { scopesOf } from '../../../../src/core/stops.js';
import type { Status } from '../../api/queries.js';
import { StopButton } from '../../stop/StopButton.js';
import { Badge } from '../../ui/Badge.js';
import { count } from '../../ui/format.js';
import { AgentLink } from '../../ui/links.js';
import { Meter } from '../../ui/Meter.js';
import { Panel } from '../../ui/Page.js';
import { Table } from '../../ui/Table.js';

type Agent = Status['agents'][number];

const runsOf = ({ runs }: Agent) =>
  Object.entries(runs)
    .map(([state, number]) => `${count(number)} ${state}`)
    .join(', ');

export function Agents({ agents, stops, probations }: Status) {
  function stateOf({ id, tenant, runs, mode }: Agent) {
    const scopes = scopesOf({ agent: id, tenant });
    const covering = stops.filter((stop) => scopes.includes(stop.id));
    if (covering.length > 0) return covering.some((stop) => stop.quarantine) ? 'quarantined' : 'stopped';
    if (probations.some(({ agent }) => agent === id)) return 'probation';
    return mode === 'observe' ? 'observed' : runs.running ? 'running' : 'idle';
  }
  return (
    <Panel title="Agents" note={count(agents.length)}>
      <Table
        rows={agents}
        empty="The config names no agent. Add one under `agents`, and run `firebreak reload`."
        columns={[
          { title: 'Agent', cell: ({ id }) => <AgentLink name={id} /> },
          { title: 'State', cell: (agent) => <Badge>{stateOf(agent)}</Badge> },
          {
            title: 'Tenant',
            look: 'wide',
            cell: ({ tenant }) =>
              tenant ? (
                <Link to="/runs" search={{ tenant }} className="muted">
                  {tenant}
                </Link>
              ) : (
                <span className="muted">many</span>
              ),
          },
          { title: 'Owner', look: 'wide muted', cell: ({ owner }) => owner },
          {
            title: 'Live runs',
            look: 'wide grow',
            cell: (agent) => runsOf(agent) || <span className="muted">none</span>,
          },
          {
            title: 'Spend today',
            look: 'wide',
            cell: ({ today }) => <Meter of={today} dimension="costMicros" />,
          },
          { title: '', look: 'end', cell: ({ id }) => <StopButton scope={`agent:${id}`} /> },
        ]}
      />
    </Panel>
  );
}
