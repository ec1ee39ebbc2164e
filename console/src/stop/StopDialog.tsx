import { type FormEvent, useDeferredValue, useState } from 'react';
import { api } from '../api/client.js';
import { type Status, useApi, useChange, useStatus } from '../api/queries.js';
import { Badge } from '../ui/Badge.js';
import { Dialog, Dismiss, Field } from '../ui/Dialog.js';
import { Suggestions } from '../ui/Filters.js';
import { plural } from '../ui/format.js';
import { Problem } from '../ui/Loaded.js';
import { Text } from '../ui/Text.js';

const DEFAULT_REASON = 'stopped from the console';
const MAX_NAMED = 6;

const scopesIn = ({ agents, servers }: Status) => [
  ...agents.map(({ id }) => `agent:${id}`),
  ...new Set(agents.flatMap(({ tenant }) => (tenant ? `tenant:${tenant}` : []))),
  ...servers.map(({ id }) => `server:${id}`),
];

/** Only advice: the stop does not wait for it. */
function Reach({ scope }: { scope: string }) {
  const { data, error } = useApi('GET /api/stop/reach', { scope });
  if (error || !data)
    return <p className="reach muted">{error ? <Text>{error.message}</Text> : 'Counting runs…'}</p>;
  const { runs, agents } = data;
  const names = agents.slice(0, MAX_NAMED).join(', ') + (agents.length > MAX_NAMED ? ' and others' : '');
  return (
    <p className="reach">
      <strong>{plural(runs, 'live run')}</strong>{' '}
      {/^(server|tool|model):/.test(scope) ? 'may use it' : 'would be stopped'}
      {names && ` (${names})`}. Calls in flight are cut, and new ones are refused until you resume.
    </p>
  );
}

function Confirmations({ scope }: { scope: string }) {
  const status = useStatus();
  const stop = status?.stops.find(({ id }) => id === scope);
  if (!status || !stop) return null;
  const nodes = status.nodes.map(({ id, host }) => `${id} on ${host}`);
  return (
    <ul className="plain-list" aria-label="Nodes">
      {(nodes.length > 0 ? nodes : ['This gateway']).map((node) => (
        <li key={node}>
          {stop.unconfirmed.includes(node) ? (
            <Badge tone="bad">not confirmed</Badge>
          ) : (
            <Badge tone="good">confirmed</Badge>
          )}{' '}
          {node}
        </li>
      ))}
    </ul>
  );
}

export function StopDialog({ initial, close }: { initial: string; close: () => void }) {
  const status = useStatus();
  const [typed, setTyped] = useState(initial);
  const [reason, setReason] = useState('');
  const scope = typed.trim();
  const counted = useDeferredValue(scope);
  const change = useChange((scope: string) =>
    api('POST /api/stop', { scope, reason: reason.trim() || DEFAULT_REASON }),
  );
  const submit = (event: FormEvent) => {
    event.preventDefault();
    change.mutate(scope);
  };

  if (change.data) {
    const { stop, cut, unsaved } = change.data;
    return (
      <Dialog title={`Stopped ${stop.id}`} onClose={close}>
        <p role="status">It cut {plural(cut, 'call')} in flight.</p>
        {unsaved && <Problem error={new Error(`The stop holds, but is not on disk yet: ${unsaved}`)} />}
        <Confirmations scope={stop.id} />
        <footer>
          <Dismiss>Done</Dismiss>
        </footer>
      </Dialog>
    );
  }
  return (
    <Dialog title="Stop" onClose={close}>
      <form onSubmit={submit}>
        <Field
          label="Scope"
          list="scopes"
          value={typed}
          required
          onChange={({ target }) => setTyped(target.value)}
        />
        <Suggestions id="scopes" options={['global', ...(status ? scopesIn(status) : [])]} />
        {initial !== 'global' && (
          <div className="choices" role="group" aria-label="Common scopes">
            <button type="button" aria-pressed={scope === initial} onClick={() => setTyped(initial)}>
              this {initial.split(':')[0]}
            </button>
            <button type="button" aria-pressed={scope === 'global'} onClick={() => setTyped('global')}>
              everything
            </button>
          </div>
        )}
        <Reach scope={counted} />
        <Field
          label="Reason (optional)"
          placeholder={DEFAULT_REASON}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
        <Problem error={change.error} />
        {change.variables && <Confirmations scope={change.variables} />}
        <footer>
          <Dismiss>Cancel</Dismiss>
          <button type="submit" className="danger" disabled={change.isPending}>
            {change.isPending ? 'Waiting for nodes…' : scope === 'global' ? 'Stop all agents' : 'Stop now'}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
