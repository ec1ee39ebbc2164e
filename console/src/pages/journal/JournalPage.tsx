import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { api, type Output, send } from '../../api/client.js';
import { useJournal } from '../../api/journal.js';
import { useStatus } from '../../api/queries.js';
import { EntryLine } from '../../ui/Entries.js';
import { Pager, TextFilter } from '../../ui/Filters.js';
import { count, download } from '../../ui/format.js';
import { Loaded, Problem } from '../../ui/Loaded.js';
import { Empty, Facts, Page, Panel } from '../../ui/Page.js';
import { useFilters } from '../../ui/search.js';
import { Prose } from '../../ui/Text.js';

const COMMON_TYPES = [
  'admitted',
  'settled',
  'refused',
  'stop',
  'resume',
  'flagged',
  'run_halted',
  'approval_granted',
  'signed_in',
];

const Verification = ({
  ok,
  entries,
  chains,
  checkpoints,
  pruned,
  erased,
  problems,
}: Output<'POST /api/journal/verify'>) => (
  <Panel title={ok ? 'The journal is intact' : 'The journal does not verify'} tone={ok ? undefined : 'bad'}>
    {!ok && <Prose>{problems.join('\n')}</Prose>}
    <Facts
      of={{
        Entries: count(entries),
        Chains: chains,
        Checkpoints: count(checkpoints),
        Pruned: pruned || undefined,
        Erased: erased || undefined,
      }}
    />
  </Panel>
);

export function JournalPage() {
  const [filters] = useFilters();
  const [isFollowing, setFollowing] = useState(true);
  const { query, canFollow, isSearching } = useJournal(filters, isFollowing);
  const agents = useStatus()?.agents.map(({ id }) => id);
  const verifying = useMutation({ mutationFn: () => api('POST /api/journal/verify') });
  const exporting = useMutation({
    mutationFn: async () => download('journal.jsonl', await (await send('GET /api/journal/export')).blob()),
  });
  return (
    <Page
      title="Journal"
      badges={<span className="muted">{canFollow && isFollowing ? 'following' : 'not following'}</span>}
      actions={
        <>
          {canFollow && (
            <button type="button" onClick={() => setFollowing(!isFollowing)}>
              {isFollowing ? 'Pause' : 'Follow'}
            </button>
          )}
          <button type="button" disabled={verifying.isPending} onClick={() => verifying.mutate()}>
            {verifying.isPending ? 'Verifying…' : 'Verify'}
          </button>
          <button type="button" disabled={exporting.isPending} onClick={() => exporting.mutate()}>
            {exporting.isPending ? 'Exporting…' : 'Export all'}
          </button>
        </>
      }
    >
      <Problem error={verifying.error ?? exporting.error} />
      {verifying.data && <Verification {...verifying.data} />}
      <div className="filters">
        <TextFilter name="type" label="Type" options={COMMON_TYPES} />
        <TextFilter name="agent" label="Agent" options={agents} />
        <TextFilter name="tenant" label="Tenant" />
        <TextFilter name="run" label="Run" />
        <TextFilter name="target" label="server.tool" />
        <TextFilter name="code" label="Code" />
        <TextFilter name="by" label="Operator" />
        <TextFilter name="since" label="Since (2h)" />
        <TextFilter name="until" label="Until" />
      </div>
      <Loaded query={query}>
        {({ entries, next }) => (
          <>
            <div className="panel">
              {entries.length === 0 && !isSearching && (
                <Empty>No entry matches. Each filter must match exactly.</Empty>
              )}
              {entries.map((entry) => (
                <EntryLine key={entry.id} entry={entry} isAmongOthers onOpen={() => setFollowing(false)} />
              ))}
              {isSearching && <Empty>Searching older entries…</Empty>}
            </div>
            <Pager next={isSearching ? undefined : next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
