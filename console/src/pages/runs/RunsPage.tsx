import { ledgerOf } from '../../../../src/core/fleet/shares.js';
import { reads } from '../../api/ahead.js';
import { useLive, useStatus } from '../../api/queries.js';
import { StopButton } from '../../stop/StopButton.js';
import { Badge } from '../../ui/Badge.js';
import { ChoiceFilter, nextAfter, Pager, TextFilter } from '../../ui/Filters.js';
import { Loaded } from '../../ui/Loaded.js';
import { RunLink } from '../../ui/links.js';
import { Meter } from '../../ui/Meter.js';
import { Page } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Table } from '../../ui/Table.js';
import { Text } from '../../ui/Text.js';
import { Ago } from '../../ui/Time.js';
import { Quarantine } from '../incidents/actions.js';
import { RunState } from './state.js';

const STATES = ['all', 'running', 'queued', 'paused', 'halted', 'ended'];

export function RunsPage() {
  const [filters] = useFilters();
  const { search, agent, tenant, state, before } = filters;
  const agents = useStatus()?.agents.map(({ id }) => id);
  const runs = useLive(reads.runs(filters), { keep: true });
  const isFiltered = Boolean(search ?? agent ?? tenant ?? state ?? before);
  return (
    <Page title="Runs" actions={agent && agents?.includes(agent) && <Quarantine agent={agent} />}>
      <div className="filters">
        <TextFilter name="search" label="Search runs" />
        <TextFilter name="agent" label="Agent" options={agents} />
        <TextFilter name="tenant" label="Tenant" />
        <ChoiceFilter name="state" label="State" options={STATES} />
      </div>
      <Loaded query={runs}>
        {(rows) => (
          <>
            <div className="panel">
              <Table
                rows={rows}
                empty={
                  isFiltered
                    ? 'No run matches these filters.'
                    : "No runs yet. An agent's first call opens one."
                }
                columns={[
                  {
                    title: 'Run',
                    look: 'grow',
                    cell: (run) => (
                      <>
                        <RunLink {...run} /> {run.priority !== 'normal' && <Badge>{run.priority}</Badge>}{' '}
                        {run.parent && <span className="muted">child</span>}
                      </>
                    ),
                  },
                  { title: 'State', cell: (run) => <RunState run={run} /> },
                  { title: 'Agent', cell: (run) => run.agent },
                  { title: 'Tenant', look: 'wide muted brief', cell: (run) => <Text>{run.tenant}</Text> },
                  {
                    title: 'Steps',
                    look: 'wide',
                    cell: (run) => <Meter of={{ ...run, ...ledgerOf(run) }} dimension="steps" />,
                  },
                  {
                    title: 'Cost',
                    look: 'wide',
                    cell: (run) => <Meter of={{ ...run, ...ledgerOf(run) }} dimension="costMicros" />,
                  },
                  { title: 'Active', look: 'wide end muted when', cell: (run) => <Ago at={run.activeAt} /> },
                  {
                    title: '',
                    look: 'wide end',
                    cell: (run) => run.state.type !== 'ended' && <StopButton scope={`run:${run.id}`} />,
                  },
                ]}
              />
            </div>
            <Pager next={nextAfter(rows)} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
