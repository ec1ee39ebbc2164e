import { api, type Output } from '../../api/client.js';
import { useApi, useChange } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { countdown, dollars } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { AgentLink, RunLink } from '../../ui/links.js';
import { Budget } from '../../ui/Meter.js';
import { Facts, Page, Panel, Split } from '../../ui/Page.js';
import { usePageId } from '../../ui/search.js';
import { Code } from '../../ui/Text.js';
import { Timeline } from '../runs/Timeline.js';
import { Answers } from './Answers.js';

type Approval = Output<'GET /api/approvals/:id'>;

function Verdict({ id, state }: Approval) {
  const change = useChange(({ isYes, reason }: { isYes: boolean; reason?: string }) =>
    api(isYes ? 'POST /api/approvals/:id/approve' : 'POST /api/approvals/:id/deny', { id, reason }),
  );
  if (state === 'pending') return <Answers yes="Approve" no="Deny" change={change} hasReason />;
  return state === 'granted' && <Answers no="Withdraw the grant" change={change} hasReason />;
}

function Request(approval: Approval) {
  const { agent, tenant, run, reasons, estimate, leftMs, by, note } = approval;
  return (
    <Panel title="Request" note={leftMs !== undefined && `${countdown(leftMs)} left`}>
      <Facts
        of={{
          Agent: <AgentLink name={agent} />,
          Tenant: tenant,
          Run: <RunLink id={run} />,
          'Why it asks': reasons.join('; '),
          Effect: (
            <>
              <Badge>{estimate.effect}</Badge>{' '}
              {estimate.effect !== 'read' && (estimate.canUndo ? 'can be undone' : 'cannot be undone')}
            </>
          ),
          Records: estimate.records,
          Cost: dollars(estimate.costMicros),
          Destinations: estimate.destinations.join(', '),
          'Answered by': by,
          Note: note,
        }}
      />
      <div className="opened">
        <div>
          <h3>Exact arguments</h3>
          <Code>{approval.arguments}</Code>
        </div>
      </div>
      <Verdict {...approval} />
    </Panel>
  );
}

export function ApprovalPage() {
  const id = usePageId();
  const query = useApi('GET /api/approvals/:id', { id });
  return (
    <Page
      title={query.data?.target ?? id}
      scope={query.data && `run:${query.data.run}`}
      under={{ to: '/approvals', label: 'Approvals' }}
      badges={query.data && <Badge>{query.data.state}</Badge>}
    >
      <Loaded query={query}>
        {(approval) => (
          <Split
            aside={
              approval.budget && (
                <Panel title="The run's budget">
                  <Budget of={approval.budget} dimensions={['steps', 'costMicros', 'tokens', 'records']} />
                </Panel>
              )
            }
          >
            <Request {...approval} />
            <Panel title="Evidence" note="what the run did before it asked">
              <Timeline entries={approval.history} />
            </Panel>
          </Split>
        )}
      </Loaded>
    </Page>
  );
}
