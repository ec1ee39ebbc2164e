import { Link } from '@tanstack/react-router';
import { reads } from '../../api/ahead.js';
import { api, type Output } from '../../api/client.js';
import { useLive } from '../../api/queries.js';
import { StopButton } from '../../stop/StopButton.js';
import { Action } from '../../ui/Action.js';
import { Chart } from '../../ui/Chart.js';
import { Charts, SpanFilter, sumOf } from '../../ui/Charts.js';
import { EntryLine } from '../../ui/Entries.js';
import { duration, percent, words } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { Empty, Facts, Page, Panel, Split } from '../../ui/Page.js';
import { useFilters, usePageId } from '../../ui/search.js';
import { Code, Diff } from '../../ui/Text.js';
import { Ago, Until } from '../../ui/Time.js';
import { Health, scopeOf } from './ToolsPage.js';

type Tool = Output<'GET /api/tools/:id'>;

function errorRate(points: Output<'GET /api/tools/:id/series'>['points']) {
  const served = sumOf(points, (each) => each.calls - each.refused);
  return served > 0 ? sumOf(points, (each) => each.errors) / served : null;
}

const Traffic = ({ id, p95Ms }: Tool) => (
  <Charts
    query={useLive(reads.toolSeries(id, useFilters()[0]), { keep: true })}
    trouble={{ label: 'refused', tone: 'bad', of: (each) => each.refused }}
  >
    {(points) => (
      <>
        <Chart
          title="Error rate"
          total={percent(errorRate(points))}
          points={points}
          format={percent}
          lines={[{ label: 'of calls served', tone: 'warn', of: (each) => errorRate([each]) }]}
        />
        <Chart
          title="Latency"
          total={duration(p95Ms)}
          points={points}
          format={duration}
          lines={[
            { label: 'p95', tone: 'info', of: (each) => each.p95Ms },
            { label: 'p50', tone: 'good', of: (each) => each.p50Ms },
          ]}
        />
      </>
    )}
  </Charts>
);

const Drift = ({ id, drift }: Tool) =>
  drift && (
    <Panel
      title="Its definition has changed"
      tone="warn"
      note={<Ago at={drift.at} />}
      actions={
        <Action
          label="Accept"
          title={`Accept the change to ${id}`}
          look="small"
          perform={() => api('POST /api/tools/accept', { tool: id, changedAt: drift.at })}
        >
          <p>
            Pins the new definition{drift.withheld && ', and gives the tool back to agents'}. Models read its
            text as instructions.
          </p>
        </Action>
      }
    >
      <Diff lines={drift.diff} />
    </Panel>
  );

function Breaker({ id, breaker, agentBreakers, problem }: Tool) {
  const isClosed = [breaker, ...agentBreakers].every(({ state }) => state === 'closed');
  return (
    <Panel
      title="Breaker"
      actions={
        !isClosed && (
          <Action
            label="Reset"
            title={`Close the circuits of ${id}`}
            look="small"
            perform={() => api('POST /api/breakers/reset', { tool: id })}
          >
            <p>Calls go through again at once, without waiting for a probe.</p>
          </Action>
        )
      }
    >
      <Facts
        of={{
          'Shared circuit': words(breaker.state),
          Cause: breaker.cause,
          Opened: breaker.since && <Ago at={breaker.since} />,
          'Next probe': breaker.until && <Until at={breaker.until} />,
          'Open for': agentBreakers.map(({ agent }) => agent).join(', '),
          Problem: problem,
        }}
      />
    </Panel>
  );
}

const History = ({ id }: Tool) => (
  <Panel
    title="History"
    actions={
      <Link to="/journal" search={{ target: id }} className="muted">
        Its calls
      </Link>
    }
  >
    <Loaded query={useLive(reads.toolHistory(id))}>
      {(entries) =>
        entries.length === 0 ? (
          <Empty>Its circuit has never opened, and its definition has never changed.</Empty>
        ) : (
          entries.map((entry) => <EntryLine key={entry.id} entry={entry} />)
        )
      }
    </Loaded>
  </Panel>
);

export function ToolPage() {
  const id = usePageId();
  const query = useLive(reads.tool(id));
  return (
    <Page
      title={id}
      scope={query.data ? scopeOf(query.data) : `tool:${id}`}
      under={{ to: '/tools', label: 'Tools' }}
      badges={query.data && <Health tool={query.data} />}
      actions={<SpanFilter />}
    >
      <Loaded query={query}>
        {(tool) => (
          <>
            <Drift {...tool} />
            <Traffic {...tool} />
            <Split
              aside={
                <>
                  <Breaker {...tool} />
                  <Panel title="About">
                    <Facts
                      of={{
                        Server: (
                          <span className="spread">
                            {tool.server} <StopButton scope={`server:${tool.server}`} />
                          </span>
                        ),
                        Effect: tool.effect,
                        'Fits schema': percent(tool.schemaValidity),
                      }}
                    />
                  </Panel>
                </>
              }
            >
              <History {...tool} />
              {tool.definition && (
                <Panel title="Pinned definition">
                  <Code>{tool.definition}</Code>
                </Panel>
              )}
            </Split>
          </>
        )}
      </Loaded>
    </Page>
  );
}
