import type { Output } from '../../api/client.js';
import { useApi } from '../../api/queries.js';
import { StopButton, useStop } from '../../stop/StopButton.js';
import { Badge } from '../../ui/Badge.js';
import { TextFilter } from '../../ui/Filters.js';
import { count, duration, percent, short } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { ToolLink } from '../../ui/links.js';
import { Page } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Table } from '../../ui/Table.js';

type Tool = Output<'GET /api/tools'>[number];

const FAILING_SHARE = 0.5;

export const scopeOf = ({ id, kind }: Tool) => `${kind === 'model' ? 'model' : 'tool'}:${id}`;
const isOpen = ({ breaker, agentBreakers }: Tool) =>
  [breaker, ...agentBreakers].some(({ state }) => state !== 'closed');
/** Errors that a tool reports as results may never open its circuit. */
const isFailing = ({ errorRate }: Tool) => (errorRate ?? 0) >= FAILING_SHARE;
const troubleOf = (tool: Tool) =>
  Number(isOpen(tool) || isFailing(tool) || Boolean(tool.problem ?? tool.drift));

export function Health({ tool }: { tool: Tool }) {
  const stops = [useStop(scopeOf(tool)), useStop(`server:${tool.server}`)];
  const states = [
    stops.some(Boolean) && 'stopped',
    tool.problem && 'down',
    isOpen(tool) ? 'circuit open' : isFailing(tool) && 'failing',
    tool.drift && (tool.drift.withheld ? 'withheld' : 'changed'),
  ].flatMap((state) => state || []);
  return (
    <span className="badges">
      {(states.length > 0 ? states : ['healthy']).map((state) => (
        <Badge key={state} tone={state === 'circuit open' ? 'bad' : undefined}>
          {state}
        </Badge>
      ))}
    </span>
  );
}

export function ToolsPage() {
  const [{ search = '' }] = useFilters();
  return (
    <Page title="Tools" badges={<span className="muted">this node, last 5 minutes</span>}>
      <div className="filters">
        <TextFilter name="search" label="Search tools" />
      </div>
      <Loaded query={useApi('GET /api/tools')}>
        {(tools) => (
          <div className="panel">
            <Table
              rows={tools
                .filter(({ id }) => id.toLowerCase().includes(search.toLowerCase()))
                .sort((a, b) => troubleOf(b) - troubleOf(a))}
              empty={search ? 'No tool has that in its name.' : 'No server has listed a tool yet.'}
              columns={[
                { title: 'Tool', look: 'grow', cell: ({ id }) => <ToolLink id={id} /> },
                { title: 'Health', cell: (tool) => <Health tool={tool} /> },
                {
                  title: 'Effect',
                  look: 'wide muted',
                  cell: ({ effect, kind }) => (kind === 'model' ? kind : effect),
                },
                { title: 'Calls/min', look: 'wide end', cell: ({ perMinute }) => short(perMinute) },
                {
                  title: 'Errors',
                  look: 'wide end',
                  cell: ({ errorRate }) => (
                    <span className={errorRate ? 'bad' : undefined}>{percent(errorRate)}</span>
                  ),
                },
                { title: 'Refused', look: 'wide end', cell: ({ refused }) => count(refused) },
                { title: 'p50', look: 'wide end', cell: ({ p50Ms }) => duration(p50Ms) },
                { title: 'p95', look: 'wide end', cell: ({ p95Ms }) => duration(p95Ms) },
                { title: '', look: 'end', cell: (tool) => <StopButton scope={scopeOf(tool)} /> },
              ]}
            />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
