import { useNavigate } from '@tanstack/react-router';
import { api, type Output } from '../../api/client.js';
import { useDenial } from '../../api/operator.js';
import { useChange, useStatus } from '../../api/queries.js';
import { Action, type Form } from '../../ui/Action.js';
import { Field } from '../../ui/Dialog.js';
import { Suggestions } from '../../ui/Filters.js';
import { download, plural } from '../../ui/format.js';
import { Problem } from '../../ui/Loaded.js';

export type Incident = Output<'GET /api/incidents/:id'>;

const Since = () => (
  <Field label="Doubt its work since" name="since" placeholder="how long ago, such as 2h, or a time" />
);

function useVisit() {
  const navigate = useNavigate();
  return ({ id }: { id: string }) => navigate({ to: '/incidents/$id', params: { id } });
}

export function OpenIncident({ run }: { run?: string }) {
  const visit = useVisit();
  const agents = useStatus()?.agents.map(({ id }) => id) ?? [];
  return (
    <Action
      label="Open incident"
      title="Open an incident"
      reason="required"
      perform={async ({ agent, since, reason }) =>
        visit(await api('POST /api/incidents', { run, agent, since, reason }))
      }
    >
      <p>Traces how far the work travelled, and keeps its evidence. It stops nothing.</p>
      {!run && (
        <>
          <Field label="Agent" name="agent" list="agents" required />
          <Suggestions id="agents" options={agents} />
          <Since />
        </>
      )}
    </Action>
  );
}

export function Quarantine({
  agent,
  tenant,
  incident,
}: {
  agent: string;
  tenant?: string;
  incident?: string;
}) {
  const visit = useVisit();
  return (
    <Action
      label="Quarantine"
      title={`Quarantine ${agent}`}
      tone="danger"
      look="stop"
      reason="required"
      perform={async ({ since, reason }) =>
        visit(await api('POST /api/quarantine', { agent, tenant, incident, since, reason }))
      }
    >
      <p>
        Stops it, revokes its keys, snapshots its work and distrusts what it produced. To only hold it for a
        while, use Stop.
      </p>
      {!incident && <Since />}
    </Action>
  );
}

export const Close = ({ id }: Incident) => (
  <Action
    label="Close"
    title={`Close ${id}`}
    reason="required"
    perform={({ reason }) => api('POST /api/incidents/:id/close', { id, reason })}
  >
    <p>Its evidence is then kept only for the usual retention time.</p>
  </Action>
);

export function Reinstate({ agent, tenant, blackboard }: Incident) {
  async function perform({ entries, shares, stage, reason }: Form) {
    const { reinstated, key } = await api('POST /api/reinstate', {
      agent,
      tenant,
      reason,
      stage,
      entries: entries as 'purge' | 'restore' | undefined,
      shares: shares?.split(/[\s,]+/).filter(Boolean),
    });
    if (!reinstated)
      return <p>Your review is on record. The quarantine holds until a second operator reinstates it too.</p>;
    return key ? (
      <>
        <p>{agent} is on probation. Give it this key, which is shown only now:</p>
        <pre className="code secret">{key}</pre>
      </>
    ) : (
      <p>{agent} is on probation.</p>
    );
  }
  return (
    <Action label="Reinstate" title={`Reinstate ${agent}`} look="primary" reason="required" perform={perform}>
      <p>Closes the incident, and lets a growing share of its new runs start.</p>
      {blackboard.length > 0 && (
        <fieldset>
          <legend>It left {plural(blackboard.length, 'untrusted finding')} on the blackboard</legend>
          <label className="check">
            <input type="radio" name="entries" value="purge" required /> Purge
          </label>
          <label className="check">
            <input type="radio" name="entries" value="restore" /> Trust again
          </label>
        </fieldset>
      )}
      <div className="fields">
        <Field label="Shares of new runs" name="shares" placeholder="10%, 50%, 100%" />
        <Field label="Each stage lasts" name="stage" placeholder="10m" />
      </div>
    </Action>
  );
}

export function Export({ id }: Incident) {
  const denial = useDenial('admin');
  const change = useChange(async () => {
    const [{ files }, { strToU8, zipSync }] = await Promise.all([
      api('POST /api/incidents/:id/export', { id }),
      import('fflate'),
    ]);
    const folder = Object.fromEntries(Object.entries(files).map(([name, text]) => [name, strToU8(text)]));
    download(`${id}.zip`, new Blob([zipSync({ [id]: folder }) as Uint8Array<ArrayBuffer>]));
  });
  return (
    <>
      <Problem error={change.error} />
      <button
        type="button"
        disabled={denial !== undefined || change.isPending}
        title={denial}
        onClick={() => change.mutate()}
      >
        Export evidence
      </button>
    </>
  );
}
