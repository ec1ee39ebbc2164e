import { OctagonX } from 'lucide-react';
import { api } from '../api/client.js';
import { useDenial } from '../api/operator.js';
import { type Status, useStatus } from '../api/queries.js';
import { Action, useDialog } from '../ui/Action.js';
import { plural } from '../ui/format.js';
import { useFilters } from '../ui/search.js';
import { Text } from '../ui/Text.js';
import { StopDialog } from './StopDialog.js';

function useStopProps(scope: () => string) {
  const show = useDialog();
  const denial = useDenial('admin');
  const onClick = () => show((close) => <StopDialog initial={scope()} close={close} />);
  return { disabled: denial !== undefined, title: denial, onClick };
}

/** The stop in the top bar starts with the narrowest scope that the page is about. */
export function PageStop() {
  const [{ agent, tenant }] = useFilters();
  const filtered = agent ? `agent:${agent}` : tenant ? `tenant:${tenant}` : 'global';
  const scope = () => document.querySelector<HTMLElement>('[data-scope]')?.dataset.scope ?? filtered;
  return (
    <button type="button" id="stop" className="danger" aria-keyshortcuts="Alt+S" {...useStopProps(scope)}>
      <OctagonX /> Stop…
    </button>
  );
}

export const useStop = (scope: string) => useStatus()?.stops.find(({ id }) => id === scope);

/** Stops one scope or, while it is stopped, resumes it. */
export function StopButton({
  scope,
  label = 'Stop',
  look = 'small',
}: {
  scope: string;
  label?: string;
  look?: string;
}) {
  const props = useStopProps(() => scope);
  const stop = useStop(scope);
  if (stop) return <Resume stop={stop} look={look} />;
  return (
    <button type="button" className={`${look} stop`} aria-label={`${label} ${scope}`} {...props}>
      {label}
    </button>
  );
}

export const refusedBy = ({ refused }: Status['stops'][number]) =>
  refused.reduce((sum, { count }) => sum + count, 0);

export const Resume = ({ stop, look }: { stop: Status['stops'][number]; look?: string }) => (
  <Action
    label="Resume"
    title={`Resume ${stop.id}`}
    look={look}
    reason="required"
    perform={async ({ reason }) => {
      const { resumed } = await api('POST /api/resume', { scope: stop.id, reason });
      return resumed ? undefined : (
        <p>Your request is on record. The stop holds until a second operator resumes it too.</p>
      );
    }}
  >
    <p>
      {stop.by} stopped it: <Text>{stop.reason}</Text>
    </p>
    <p>
      It has refused {plural(refusedBy(stop), 'call')}.{' '}
      {stop.resumeRequestedBy && `${stop.resumeRequestedBy} has already asked to resume it.`}
    </p>
    <ul className="muted">
      {stop.refused.slice(0, 8).map(({ agent, target, count }) => (
        <li key={agent + target}>
          <Text>{`${count} × ${target} from ${agent}`}</Text>
        </li>
      ))}
    </ul>
  </Action>
);
