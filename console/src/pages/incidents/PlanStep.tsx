import { api, type Output } from '../../api/client.js';
import { useStatus } from '../../api/queries.js';
import { Action, type Form } from '../../ui/Action.js';
import { Badge, type Tone } from '../../ui/Badge.js';
import { Line } from '../../ui/Entries.js';
import { RunLink } from '../../ui/links.js';
import { Facts } from '../../ui/Page.js';
import { Code, Excerpt, Text } from '../../ui/Text.js';
import { Settle } from './Settle.js';

type Step = Output<'POST /api/rollbacks/plan'>['steps'][number];

const ACTIONS: Record<Step['action'], [label: string, Tone]> = {
  undo: ['to undo', 'info'],
  done: ['undone', 'good'],
  person: ['for a person', 'warn'],
};

/** What a person can record of a write that the plan leaves to them. */
function ByHand({ id, target }: Step) {
  const unknown = useStatus()?.unknownEffects.find((effect) => effect.id === id);
  const record =
    (state: 'undone' | 'stands') =>
    ({ reason }: Form) =>
      api('POST /api/effects/:id/reversal', { id, state, reason });
  if (unknown)
    return (
      <div>
        <Settle {...unknown} />
      </div>
    );
  return (
    <div className="badges">
      <Action
        label="Mark as undone"
        title={`Record that this call to ${target} is undone`}
        look="small"
        reason="required"
        perform={record('undone')}
      >
        <p>This sends nothing. It records that you have reversed the write yourself.</p>
      </Action>
      <Action
        label="Mark as standing"
        title={`Record that this call to ${target} still stands`}
        look="small"
        reason="required"
        perform={record('stands')}
      >
        <p>This sends nothing. If the write has an undo, the next rollback sends it.</p>
      </Action>
    </div>
  );
}

export function PlanStep(step: Step) {
  const { id, at, agent, run, target, arguments: given, action, why, undo } = step;
  const [label, tone] = ACTIONS[action];
  return (
    <Line
      at={at}
      badge={<Badge tone={tone}>{label}</Badge>}
      end={agent}
      summary={
        <>
          <Text>{target}</Text>
          {why ? (
            <span className="muted">
              <Text>{why}</Text>
            </span>
          ) : (
            <Excerpt>{undo && `→ ${undo.target} ${undo.arguments}`}</Excerpt>
          )}
        </>
      }
    >
      {() => (
        <>
          <Facts of={{ Effect: id, Run: <RunLink id={run} />, Note: why }} />
          {given && (
            <div>
              <h3>Arguments</h3>
              <Code>{given}</Code>
            </div>
          )}
          {undo && (
            <div>
              <h3>
                Undo: <Text>{undo.target}</Text>
              </h3>
              <Code>{undo.arguments}</Code>
            </div>
          )}
          {action === 'person' && <ByHand {...step} />}
        </>
      )}
    </Line>
  );
}
