import { useMutation } from '@tanstack/react-query';
import { PAGE_SIZE } from '../../api/ahead.js';
import { api, type Output } from '../../api/client.js';
import { useApi } from '../../api/queries.js';
import { Action } from '../../ui/Action.js';
import { Badge } from '../../ui/Badge.js';
import { nextAfter, Pager } from '../../ui/Filters.js';
import { download, duration } from '../../ui/format.js';
import { Loaded, Problem } from '../../ui/Loaded.js';
import { Empty, Page, Panel } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Table } from '../../ui/Table.js';

function Drill({ id, at, by, passed, exercises }: Output<'GET /api/drills'>[number]) {
  const saving = useMutation({
    mutationFn: async () =>
      download(`${id}.md`, new Blob([(await api('GET /api/drills/:id', { id })).report])),
  });
  const rows = exercises.map((each) => ({ ...each, id: each.scope }));
  return (
    <Panel
      title={new Date(at).toLocaleString('en', {
        dateStyle: 'medium',
        timeStyle: 'medium',
        hourCycle: 'h23',
      })}
      note={
        <>
          <Badge>{passed ? 'passed' : 'failed'}</Badge> by {by}
        </>
      }
      actions={
        <button type="button" className="small" onClick={() => saving.mutate()}>
          Save report
        </button>
      }
    >
      <Problem error={saving.error} />
      <Table
        rows={rows}
        empty="It exercised nothing."
        columns={[
          { title: 'Scope', cell: ({ scope }) => scope },
          { title: 'Outcome', cell: ({ outcome }) => <Badge>{outcome}</Badge> },
          {
            title: 'Notes',
            look: 'wide grow muted',
            cell: ({ faults, caveat }) => faults.concat(caveat ?? []).join('; '),
          },
          { title: 'Last call', look: 'wide end', cell: ({ lastCallMs }) => duration(lastCallMs) },
          { title: 'Cut', look: 'end', cell: ({ cutMs }) => duration(cutMs) },
          { title: 'Confirmed', look: 'end', cell: ({ confirmedMs }) => duration(confirmedMs) },
        ]}
      />
    </Panel>
  );
}

const RunDrill = () => (
  <Action
    label="Run a drill"
    title="Run a drill"
    perform={({ global }) => api('POST /api/drills', { global: Boolean(global) })}
  >
    <p>Sets and clears each kind of stop against synthetic traffic, and measures it.</p>
    <label className="check">
      <input type="checkbox" name="global" /> Let the global stop cut real agents too, for a moment
    </label>
  </Action>
);

export function DrillsPage() {
  const [{ before }] = useFilters();
  return (
    <Page
      title="Drills"
      badges={<span className="muted">times count from the decision to stop</span>}
      actions={<RunDrill />}
    >
      <Loaded query={useApi('GET /api/drills', { before, limit: PAGE_SIZE })}>
        {(drills) => (
          <>
            {drills.length === 0 && (
              <div className="panel">
                <Empty>
                  No drill has been run. One shows that every kind of stop works, and how quickly.
                </Empty>
              </div>
            )}
            {drills.map((drill) => (
              <Drill key={drill.id} {...drill} />
            ))}
            <Pager next={nextAfter(drills)} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
