import { Link } from '@tanstack/react-router';
import { useState } from 'react';
import { ledgerOf } from '../../../../src/core/fleet/shares.js';
import { RUN_ENTRIES, reads } from '../../api/ahead.js';
import type { Output } from '../../api/client.js';
import { useLive } from '../../api/queries.js';
import { StopButton } from '../../stop/StopButton.js';
import { Badge } from '../../ui/Badge.js';
import { Loaded } from '../../ui/Loaded.js';
import { AgentLink } from '../../ui/links.js';
import { Budget } from '../../ui/Meter.js';
import { Facts, Page, Panel, Split } from '../../ui/Page.js';
import { usePageId } from '../../ui/search.js';
import { Prose, Text } from '../../ui/Text.js';
import { Ago, Clock, useClock } from '../../ui/Time.js';
import { Rollback } from '../incidents/Rollback.js';
import { Blackboard, Tree } from './Family.js';
import { Steering } from './Steering.js';
import { RunState } from './state.js';
import { Timeline } from './Timeline.js';

type Run = Output<'GET /api/runs/:id'>;

function RunBudget({ run }: { run: Run }) {
  const { state, startedAt, waitedMs = 0, limits } = run;
  const until = useClock((now) => (state.type === 'running' || state.type === 'halted' ? now : state.at));
  const { spent, held } = ledgerOf(run);
  return (
    <Panel title="Budget" note={run.lent && 'with its tree'}>
      <Budget
        of={{
          spent: { ...spent, timeMs: Math.max(0, until - startedAt - waitedMs) },
          held: { ...held, timeMs: 0 },
          limits,
        }}
      />
    </Panel>
  );
}

const About = ({ id, agent, tenant, origin, startedAt, activeAt }: Run) => (
  <Panel title="About">
    <Facts
      of={{
        Id: <span className="id">{id}</span>,
        Agent: (
          <span className="spread">
            <AgentLink name={agent} /> <StopButton scope={`agent:${agent}`} />
          </span>
        ),
        Tenant: (
          <span className="spread">
            <Text>{tenant}</Text> <StopButton scope={`tenant:${tenant}`} />
          </span>
        ),
        Origin: origin,
        Started: <Clock at={startedAt} />,
        Active: <Ago at={activeAt} />,
      }}
    />
  </Panel>
);

function DeadEnd({ state }: Run) {
  const text = state.type === 'halted' ? state.refusal.message : state.type === 'ended' && state.deadEnd;
  return (
    text && (
      <Panel title="Halted" note="as its agent was told" tone="bad">
        <Prose>{text}</Prose>
      </Panel>
    )
  );
}

export function RunPage() {
  const id = usePageId();
  const [limit, setLimit] = useState(RUN_ENTRIES.first);
  const query = useLive(reads.run(id, limit), { keep: true });
  const run = query.data;
  return (
    <Page
      title={run?.name ?? id}
      scope={`run:${id}`}
      under={{ to: '/runs', label: 'Runs' }}
      badges={
        run && (
          <>
            <RunState run={run} /> {run.priority !== 'normal' && <Badge>{run.priority}</Badge>}
          </>
        )
      }
      actions={run && <Steering run={run} />}
    >
      <Loaded query={query}>
        {(run) => (
          <Split
            aside={
              <>
                <RunBudget run={run} />
                <Tree id={run.id} />
                <Blackboard id={run.id} />
                <About {...run} />
              </>
            }
          >
            <DeadEnd {...run} />
            <Panel
              title="Timeline"
              actions={
                <Link to="/journal" search={{ run: run.id }} className="muted">
                  In the journal
                </Link>
              }
            >
              {run.entries.length === limit && limit < RUN_ENTRIES.most && (
                <button
                  type="button"
                  className="more"
                  onClick={() => setLimit(Math.min(RUN_ENTRIES.most, limit * 4))}
                >
                  Show earlier calls
                </button>
              )}
              <Timeline entries={run.entries} />
            </Panel>
            {run.spent.records > 0 && <Rollback of={{ run: run.id }} />}
          </Split>
        )}
      </Loaded>
    </Page>
  );
}
