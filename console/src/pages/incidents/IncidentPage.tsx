import { useQuery } from '@tanstack/react-query';
import { reads } from '../../api/ahead.js';
import { useLive } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { count, percent, plural } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { AgentLink, RunLink } from '../../ui/links.js';
import { Empty, Facts, Page, Panel, Split } from '../../ui/Page.js';
import { usePageId } from '../../ui/search.js';
import { useFirst } from '../../ui/Table.js';
import { Excerpt, Prose, Text } from '../../ui/Text.js';
import { Clock } from '../../ui/Time.js';
import { Close, Export, type Incident, Quarantine, Reinstate } from './actions.js';
import { Rollback } from './Rollback.js';

const FIRST_MOMENTS = 50;

function Spread(incident: Incident) {
  const graph = useQuery(reads.graph());
  const { runs, consumers, isWhole } = incident;
  const reach = `${plural(runs.length, 'run')}, ${plural(consumers.length, 'agent')} downstream`;
  return (
    <Panel title="How far it travelled" note={isWhole ? reach : `at least ${reach}`}>
      {runs.length === 0 ? (
        <Empty>The agent did nothing in this time.</Empty>
      ) : (
        <Loaded query={graph}>{(Graph) => <Graph {...incident} />}</Loaded>
      )}
    </Panel>
  );
}

function Moments({ timeline, momentsOmitted }: Incident) {
  const [shown, more] = useFirst(timeline, FIRST_MOMENTS);
  return (
    <Panel
      title="Timeline"
      note={momentsOmitted > 0 && `${count(momentsOmitted)} moments in the middle are left out`}
    >
      <ol className="moments">
        {shown.map(({ at, type, text, agent, run, by }, index) => (
          <li key={index}>
            <Clock at={at} />
            <span className="kind wide">
              <Badge>{type}</Badge>
            </span>
            <span>
              <Text>{text}</Text>
            </span>
            <span className="muted">{run ? <RunLink id={run} name={agent} /> : by}</span>
          </li>
        ))}
      </ol>
      {more}
    </Panel>
  );
}

function Findings({ blackboard }: Incident) {
  const [shown, more] = useFirst(blackboard);
  return (
    shown.length > 0 && (
      <Panel title="What it put on the blackboard">
        <ul className="cards">
          {shown.map(({ board, key, version, value, untrusted }) => (
            <li key={`${board}#${key}@${version}`}>
              <span>
                <Text>{key}</Text> {untrusted && <Badge>untrusted</Badge>}
              </span>
              <Excerpt>{value}</Excerpt>
            </li>
          ))}
        </ul>
        {more}
      </Panel>
    )
  );
}

const About = ({
  id,
  agent,
  tenant,
  by,
  since,
  openedAt,
  closedAt,
  probation,
  snapshots,
  notify,
}: Incident) => (
  <>
    <Panel title="About">
      <Facts
        of={{
          Id: <span className="id">{id}</span>,
          Agent: <AgentLink name={agent} />,
          Tenant: tenant,
          'In doubt since': <Clock at={since} />,
          Opened: (
            <>
              <Clock at={openedAt} /> by {by}
            </>
          ),
          Closed: closedAt && <Clock at={closedAt} />,
          Snapshots: snapshots.length,
          Probation:
            probation &&
            `${percent(probation.shares[probation.stage] ?? 1)} of new runs, stage ${probation.stage + 1} of ${probation.shares.length}`,
        }}
      />
    </Panel>
    {notify.tenants.length > 0 && (
      <Panel title="Whom to notify">
        <Facts
          of={{
            Owners: notify.owners.join(', '),
            Tenants: notify.tenants.join(', '),
            Recipients: notify.recipients.join(', '),
          }}
        />
      </Panel>
    )}
  </>
);

const Actions = (incident: Incident) => (
  <>
    <Export {...incident} />
    {incident.state === 'quarantined' && <Reinstate {...incident} />}
    {incident.state === 'open' && (
      <>
        <Close {...incident} />
        <Quarantine agent={incident.agent} tenant={incident.tenant} incident={incident.id} />
      </>
    )}
  </>
);

export function IncidentPage() {
  const id = usePageId();
  const query = useLive(reads.incident(id));
  const { data } = query;
  return (
    <Page
      title={data?.agent ?? id}
      scope={data && `agent:${data.agent}`}
      under={{ to: '/incidents', label: 'Incidents' }}
      badges={data && <Badge>{data.state}</Badge>}
      actions={data && <Actions {...data} />}
    >
      <Loaded query={query}>
        {(incident) => (
          <Split
            aside={
              <>
                <About {...incident} />
                <Findings {...incident} />
              </>
            }
          >
            <Panel title="What happened" tone={incident.state === 'closed' ? undefined : 'bad'}>
              <Prose>{incident.reason}</Prose>
            </Panel>
            <Spread {...incident} />
            <Rollback of={{ incident: incident.id }} known={incident.plan} onEnd={query.refetch} />
            <Moments {...incident} />
          </Split>
        )}
      </Loaded>
    </Page>
  );
}
