import { useQuery } from '@tanstack/react-query';
import { useEffect } from 'react';
import { reads } from '../../api/ahead.js';
import { api, type Output } from '../../api/client.js';
import { asking, useLive } from '../../api/queries.js';
import { Action } from '../../ui/Action.js';
import { Badge } from '../../ui/Badge.js';
import { count, plural } from '../../ui/format.js';
import { Loaded } from '../../ui/Loaded.js';
import { Empty, Panel } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { useFirst } from '../../ui/Table.js';
import { Ago } from '../../ui/Time.js';
import { PlanStep } from './PlanStep.js';

type Plan = Output<'POST /api/rollbacks/plan'>;

/** A long plan would bury the timeline that follows it. */
const FIRST_STEPS = 20;
const OPTIONS = { downstream: 'Also what others did with its output', duplicates: 'Only duplicates' };

function Apply({ id, selection, steps }: Plan) {
  const undos = steps.filter(({ action }) => action === 'undo').length;
  const manual = steps.filter(({ action }) => action === 'person').length;
  return (
    undos > 0 && (
      <Action
        label="Roll back"
        title={`Undo ${plural(undos, 'write')}`}
        tone="danger"
        look="primary small"
        reason="optional"
        perform={({ reason }) => api('POST /api/rollbacks', { plan: id, selection, reason })}
      >
        <p>
          Sends exactly the undos in this plan, newest first.{' '}
          {manual > 0 && `That leaves ${plural(manual, 'write')} for a person.`}
        </p>
      </Action>
    )
  );
}

const Progress = ({
  id,
  state,
  next,
  total,
  undone,
  by,
  startedAt,
  cancelledBy,
}: Output<'GET /api/rollbacks/:id'>) => (
  <div className="progress">
    <Badge tone={state === 'finished' && undone < total ? 'warn' : undefined}>
      {state === 'running' && cancelledBy ? 'ending' : state}
    </Badge>
    <span role="status">
      {count(undone)} of {count(total)} undone
    </span>
    <progress value={next} max={total} aria-label="Undos dealt with" />
    <span className="muted wide">
      {by}, <Ago at={startedAt} />
    </span>
    {state === 'running' && !cancelledBy && (
      <Action
        label="End early"
        title="End this rollback"
        look="small"
        perform={() => api('POST /api/rollbacks/:id/cancel', { id })}
      >
        <p>It ends after the undo that is under way.</p>
      </Action>
    )}
  </div>
);

function Steps({ steps }: Plan) {
  const [shown, more] = useFirst(steps, FIRST_STEPS);
  if (steps.length === 0) return <Empty>There is no write to undo.</Empty>;
  return (
    <>
      {shown.map((step) => (
        <PlanStep key={step.id} {...step} />
      ))}
      {more}
    </>
  );
}

interface Props {
  of: { run?: string; incident?: string };
  /** The plan with no option set, if it is at hand. */
  known?: Plan;
  onEnd?: () => unknown;
}

/** The plan holds still while it is read. It is made again when a rollback starts or ends. */
export function Rollback({ of, known, onEnd }: Props) {
  const [filters, setFilters] = useFilters();
  const selection = {
    ...of,
    downstream: Boolean(filters.downstream),
    duplicates: Boolean(filters.duplicates),
  };
  const plan = useQuery({
    ...asking('POST /api/rollbacks/plan', selection),
    initialData: selection.downstream || selection.duplicates ? undefined : known,
    refetchInterval: false,
    refetchOnWindowFocus: false,
  });
  const all = useLive(reads.rollbacks()).data;
  const own =
    all?.filter(({ selection: { run, incident } }) => run === of.run && incident === of.incident) ?? [];
  const isRunning = own.some(({ state }) => state === 'running');
  const endedAt = own[0]?.endedAt ?? 0;
  const isOutdated = plan.data !== undefined && endedAt > plan.data.selection.until;
  useEffect(() => {
    if (!isOutdated) return;
    void plan.refetch();
    onEnd?.();
  }, [isOutdated]);

  return (
    <Panel
      title="Rollback plan"
      note={plan.data && <Ago at={plan.data.selection.until} />}
      actions={
        <>
          <button type="button" className="small" onClick={() => void plan.refetch()}>
            Plan again
          </button>
          {plan.data && !isRunning && <Apply {...plan.data} />}
        </>
      }
    >
      <div className="options">
        {Object.entries(OPTIONS).map(([name, label]) => (
          <label key={name} className="check">
            <input
              type="checkbox"
              checked={Boolean(filters[name])}
              onChange={({ target }) => setFilters({ [name]: target.checked ? 'yes' : undefined })}
            />
            {label}
          </label>
        ))}
      </div>
      {own.map((rollback) => (
        <Progress key={rollback.id} {...rollback} />
      ))}
      <Loaded query={plan}>{(data) => <Steps {...data} />}</Loaded>
    </Panel>
  );
}
