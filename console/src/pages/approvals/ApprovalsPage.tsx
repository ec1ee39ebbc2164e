// Answers are given on an item's own page: it shows the whole text, and no row moves under the pointer.
import { Link } from '@tanstack/react-router';
import { PAGE_SIZE } from '../../api/ahead.js';
import { useApi } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { ChoiceFilter, nextAfter, Pager } from '../../ui/Filters.js';
import { countdown } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { Page, Panel } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Table } from '../../ui/Table.js';
import { Excerpt, Text } from '../../ui/Text.js';
import { Ago, Until } from '../../ui/Time.js';

/** All that the API gives at once: the oldest come last, and expire first. */
const MAX_WAITING = 10_000;

export function ApprovalsPage() {
  const [{ show, before }] = useFilters();
  const isAll = show === 'all';
  const asked = isAll ? { all: 'true', before, limit: PAGE_SIZE } : { limit: MAX_WAITING };
  const approvals = useApi('GET /api/approvals', asked, { keep: true });
  return (
    <Page title="Approvals">
      <Panel
        title="Requests"
        actions={<ChoiceFilter name="show" label="Show" options={['waiting', 'all']} />}
      >
        <Loaded query={approvals}>
          {(rows) => (
            <Table
              rows={rows}
              empty="No call is waiting for an answer."
              columns={[
                {
                  title: 'Tool',
                  cell: ({ id, target }) => (
                    <Link to="/approvals/$id" params={{ id }}>
                      <Text>{target}</Text>
                    </Link>
                  ),
                },
                { title: 'Agent', cell: ({ agent }) => agent },
                { title: 'Arguments', look: 'wide grow', cell: (row) => <Excerpt>{row.arguments}</Excerpt> },
                {
                  title: 'State',
                  look: show ? undefined : 'wide',
                  cell: ({ state }) => <Badge>{state}</Badge>,
                },
                { title: 'Asked', look: 'wide end muted when', cell: ({ askedAt }) => <Ago at={askedAt} /> },
                {
                  title: 'Time left',
                  look: 'end',
                  cell: ({ leftMs }) => leftMs !== undefined && countdown(leftMs),
                },
              ]}
            />
          )}
        </Loaded>
      </Panel>
      {isAll && approvals.data && <Pager next={nextAfter(approvals.data)} />}
      <Panel title="Outbox" note="held messages and withheld results">
        <Loaded query={useApi('GET /api/outbox')}>
          {(rows) => (
            <Table
              rows={rows}
              empty="Nothing is held."
              columns={[
                {
                  title: 'Tool',
                  cell: ({ id, target }) => (
                    <Link to="/outbox/$id" params={{ id }}>
                      <Text>{target}</Text>
                    </Link>
                  ),
                },
                { title: 'Agent', look: 'wide', cell: ({ agent }) => agent },
                { title: 'Body', look: 'wide grow', cell: ({ body }) => <Excerpt>{body}</Excerpt> },
                { title: 'State', cell: ({ state }) => <Badge>{state}</Badge> },
                { title: 'Sends in', look: 'end', cell: ({ sendAt }) => sendAt && <Until at={sendAt} /> },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
