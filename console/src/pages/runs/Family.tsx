import type { Run } from '../../../../src/core/run.js';
import { reads } from '../../api/ahead.js';
import { useLive } from '../../api/queries.js';
import { Badge } from '../../ui/Badge.js';
import { count, plural } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { RunLink } from '../../ui/links.js';
import { Empty, Panel } from '../../ui/Page.js';
import { Code, Excerpt, Text } from '../../ui/Text.js';
import { RunState } from './state.js';

function Branches({ under, byParent }: { under?: string; byParent: Map<string | undefined, Run[]> }) {
  const runs = byParent.get(under);
  return (
    runs && (
      <ul>
        {runs.map((run) => (
          <li key={run.id}>
            <div>
              <RunLink id={run.id} name={run.name ?? run.agent} />
              <RunState run={run} />
            </div>
            <Branches under={run.id} byParent={byParent} />
          </li>
        ))}
      </ul>
    )
  );
}

export function Tree({ id }: { id: string }) {
  const tree = useLive(reads.tree(id));
  const { runs = [], total = 0 } = tree.data ?? {};
  const note =
    total > runs.length ? `${count(runs.length)} of ${plural(total, 'run')}` : plural(total, 'run');
  return (
    <Panel title="Delegation tree" note={note}>
      <Loaded query={tree}>
        {() => (
          <div className="tree">
            <Branches byParent={Map.groupBy(runs, ({ parent }) => parent)} />
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

export const Blackboard = ({ id }: { id: string }) => (
  <Panel title="Blackboard">
    <Loaded query={useLive(reads.blackboard(id))}>
      {(findings) =>
        findings.length === 0 ? (
          <Empty>Nothing has been shared.</Empty>
        ) : (
          findings.map(({ finding, board, key, version, value, run, agent, untrusted }) => (
            <details key={finding} className="line">
              <summary>
                <span className="gist">
                  <Text>{key}</Text>
                  {untrusted && <Badge>untrusted</Badge>}
                  <Excerpt>{value}</Excerpt>
                </span>
              </summary>
              <div className="opened">
                <p className="muted">
                  Version {version} on the {board.split(':')[0]}'s board, by <RunLink id={run} name={agent} />
                </p>
                <Code>{value}</Code>
              </div>
            </details>
          ))
        )
      }
    </Loaded>
  </Panel>
);
