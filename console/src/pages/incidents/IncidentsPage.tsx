import { Link } from '@tanstack/react-router';
import { PAGE_SIZE } from '../../api/ahead.js';
import { useApi } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { nextAfter, Pager } from '../../ui/Filters.js';
import { Loaded } from '../../ui/Loaded.js';
import { Page } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Table } from '../../ui/Table.js';
import { Text } from '../../ui/Text.js';
import { Ago } from '../../ui/Time.js';
import { OpenIncident } from './actions.js';

export function IncidentsPage() {
  const [{ before }] = useFilters();
  return (
    <Page title="Incidents" actions={<OpenIncident />}>
      <Loaded query={useApi('GET /api/incidents', { before, limit: PAGE_SIZE })}>
        {(rows) => (
          <>
            <div className="panel">
              <Table
                rows={rows}
                empty="No incidents. One opens when an agent is quarantined, or by hand."
                columns={[
                  {
                    title: 'Agent',
                    cell: ({ id, agent }) => (
                      <Link to="/incidents/$id" params={{ id }}>
                        {agent}
                      </Link>
                    ),
                  },
                  { title: 'State', cell: ({ state }) => <Badge>{state}</Badge> },
                  { title: 'Reason', look: 'wide grow', cell: ({ reason }) => <Text>{reason}</Text> },
                  { title: 'Opened by', look: 'wide muted', cell: ({ by }) => by },
                  { title: 'Id', look: 'wide muted id', cell: ({ id }) => id },
                  { title: 'Opened', look: 'end muted when', cell: ({ openedAt }) => <Ago at={openedAt} /> },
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
