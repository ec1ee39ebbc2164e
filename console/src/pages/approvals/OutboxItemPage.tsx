import { useNavigate } from '@tanstack/react-router';
import { api } from '../../api/client.js';
import { useApi, useChange } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { Loaded } from '../../ui/Loaded.js';
import { AgentLink, RunLink } from '../../ui/links.js';
import { Facts, Page, Panel } from '../../ui/Page.js';
import { usePageId } from '../../ui/search.js';
import { Code } from '../../ui/Text.js';
import { Until } from '../../ui/Time.js';
import { Answers } from './Answers.js';

export function OutboxItemPage() {
  const id = usePageId();
  const navigate = useNavigate();
  const query = useApi('GET /api/outbox/:id', { id });
  const change = useChange(async ({ isYes }: { isYes: boolean }) => {
    await api(isYes ? 'POST /api/outbox/:id/release' : 'POST /api/outbox/:id/discard', { id });
    await navigate({ to: '/approvals' });
  });
  return (
    <Page
      title={query.data?.target ?? id}
      scope={query.data && `run:${query.data.run}`}
      under={{ to: '/approvals', label: 'Outbox' }}
      badges={query.data && <Badge>{query.data.state}</Badge>}
    >
      <Loaded query={query}>
        {({ type, agent, tenant, run, sendAt, keptFor, body }) => (
          <Panel title={type === 'message' ? 'Held message' : 'Withheld result'}>
            <Facts
              of={{
                Agent: <AgentLink name={agent} />,
                Tenant: tenant,
                Run: <RunLink id={run} />,
                'Sends in': sendAt && <Until at={sendAt} />,
                'Kept because': keptFor,
              }}
            />
            <div className="opened">
              <div>
                <h3>{type === 'message' ? 'Exact arguments' : 'Result'}</h3>
                <Code>{body}</Code>
              </div>
            </div>
            <Answers yes={type === 'message' ? 'Send now' : 'Release'} no="Discard" change={change} />
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}
