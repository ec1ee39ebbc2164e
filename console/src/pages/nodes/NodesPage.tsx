import { type Status, useStatusQuery } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { count } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { Facts, Page, Panel } from '../../ui/Page.js';
import { Table } from '../../ui/Table.js';
import { Ago } from '../../ui/Time.js';

const Cluster = ({ nodes }: Status) => (
  <Panel title="Cluster">
    <Table
      rows={nodes}
      empty="This gateway runs alone, on SQLite. Gateways that share a PostgreSQL store are listed here."
      columns={[
        {
          title: 'Node',
          look: 'id',
          cell: ({ id, leads }) => (
            <>
              {id} {leads && <Badge tone="info">leads</Badge>}
            </>
          ),
        },
        { title: 'State', cell: ({ state }) => <Badge>{state}</Badge> },
        { title: 'Host', look: 'grow', cell: ({ host }) => host },
        { title: 'Version', look: 'wide', cell: ({ version }) => version },
        {
          title: 'Config',
          look: 'wide',
          cell: ({ configDiffers }) => (configDiffers ? <Badge tone="warn">differs</Badge> : 'same'),
        },
        { title: 'In flight', look: 'wide end', cell: ({ callsInFlight }) => count(callsInFlight) },
        { title: 'Started', look: 'wide end muted', cell: ({ startedAt }) => <Ago at={startedAt} /> },
        { title: 'Seen', look: 'wide end muted', cell: ({ seenAt }) => <Ago at={seenAt} /> },
      ]}
    />
  </Panel>
);

export const NodesPage = () => (
  <Page title="Nodes">
    <Loaded query={useStatusQuery()}>
      {(status) => (
        <>
          <Panel title="This gateway">
            <Facts
              of={{
                Version: status.version,
                Config: <span className="id">{status.config}</span>,
                Store: status.storeProblem ?? 'working',
                'Calls in flight': status.callsInFlight,
              }}
            />
          </Panel>
          <Cluster {...status} />
        </>
      )}
    </Loaded>
  </Page>
);
