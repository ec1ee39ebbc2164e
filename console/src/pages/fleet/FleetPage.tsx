import { Link } from '@tanstack/react-router';
import { MICROS } from '../../../../src/core/units.js';
import { reads } from '../../api/ahead.js';
import { type Status, useLive, useStatusQuery } from '../../api/queries.js';
import { StopButton } from '../../stop/StopButton.js';
import { Badge } from '../../ui/Badge.js';
import { Charts, SpanFilter, sumOf, Tally } from '../../ui/Charts.js';
import { dollars, plural, words } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { Empty, Page, Panel, Split } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Table } from '../../ui/Table.js';
import { Text } from '../../ui/Text.js';
import { Ago } from '../../ui/Time.js';
import { Agents } from './Agents.js';
import { Concerns } from './Concerns.js';

function commonestCode(points: { refusals: Record<string, number> }[]): string {
  const codes = new Set(points.flatMap(({ refusals }) => Object.keys(refusals)));
  const totalOf = (code: string) => sumOf(points, ({ refusals }) => refusals[code] ?? 0);
  const [code] = [...codes].sort((a, b) => totalOf(b) - totalOf(a));
  return code ? `refused, most often ${words(code)}` : 'refused';
}

const Traffic = () => (
  <Charts
    query={useLive(reads.series(useFilters()[0]), { keep: true })}
    trouble={{ label: 'errors', tone: 'warn', of: (each) => each.errors }}
  >
    {(points) => (
      <>
        <Tally
          title="Spend"
          points={points}
          format={dollars}
          emptyTop={MICROS}
          lines={[{ label: 'per 10s', tone: 'good', of: (each) => each.costMicros }]}
        />
        <Tally
          title="Refusals"
          points={points}
          lines={[{ label: commonestCode(points), tone: 'bad', of: (each) => each.refused }]}
        />
      </>
    )}
  </Charts>
);

const Servers = ({ servers }: Status) => (
  <Panel title="Servers">
    <Table
      rows={servers}
      empty="The config names no MCP server."
      columns={[
        {
          title: 'Server',
          look: 'grow',
          cell: ({ id }) => (
            <Link to="/tools" search={{ search: `${id}.` }}>
              {id}
            </Link>
          ),
        },
        { title: 'State', cell: ({ state }) => <Badge>{state}</Badge> },
        { title: '', look: 'end', cell: ({ id }) => <StopButton scope={`server:${id}`} /> },
      ]}
    />
  </Panel>
);

const Alerts = () => (
  <Panel title="Latest alerts">
    <Loaded query={useLive(reads.alerts())}>
      {(alerts) =>
        alerts.length === 0 ? (
          <Empty>None in the last 30 days.</Empty>
        ) : (
          <ul className="cards">
            {alerts.map(({ id, cause, severity, at, resolvedAt, page }) => (
              <li key={id}>
                <Link to={page} className="clamp">
                  <Text>{cause}</Text>
                </Link>
                <span className="muted">
                  <Badge>{resolvedAt ? 'resolved' : severity}</Badge> <Ago at={at} />
                </span>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  </Panel>
);

export function FleetPage() {
  const status = useStatusQuery();
  const { callsInFlight = 0, nodes = [] } = status.data ?? {};
  const note = `${plural(callsInFlight, 'call')} in flight${nodes.length > 1 ? '. Charts are of this node' : ''}`;
  return (
    <Page title="Fleet" badges={<span className="muted">{note}</span>} actions={<SpanFilter />}>
      <Loaded query={status}>{(data) => <Concerns status={data} />}</Loaded>
      <Traffic />
      {status.data && (
        <Split
          aside={
            <>
              <Servers {...status.data} />
              <Alerts />
            </>
          }
        >
          <Agents {...status.data} />
        </Split>
      )}
    </Page>
  );
}
