// What a page reads first, so that it can be asked for before the page's own code has loaded.
import { type FetchQueryOptions, queryOptions } from '@tanstack/react-query';
import type { Search } from '../ui/search.js';
import { hasProof } from './client.js';
import { askingJournal } from './journal.js';
import { asking, queries } from './queries.js';
import { session } from './session.js';

export const SPANS = ['5m', '15m', '1h'];
export const PAGE_SIZE = 50;
export const RUN_ENTRIES = { first: 200, most: 10_000 };

export const reads = {
  series: ({ span = SPANS[0] }: Search) => asking('GET /api/series', { span }),
  toolChanges: () => asking('GET /api/tool-changes'),
  alerts: () => asking('GET /api/alerts', { limit: 5 }),
  runs: ({ search, agent, tenant, state, before }: Search) =>
    asking('GET /api/runs', { search, agent, tenant, state, before, limit: PAGE_SIZE }),
  run: (id: string, limit = RUN_ENTRIES.first) => asking('GET /api/runs/:id', { id, limit }),
  tree: (id: string) => asking('GET /api/runs/:id/tree', { id }),
  blackboard: (id: string) => asking('GET /api/runs/:id/blackboard', { id }),
  tool: (id: string) => asking('GET /api/tools/:id', { id }),
  toolSeries: (id: string, { span = SPANS[0] }: Search) => asking('GET /api/tools/:id/series', { id, span }),
  toolHistory: (id: string) => asking('GET /api/tools/:id/history', { id }),
  incident: (id: string) => asking('GET /api/incidents/:id', { id, plan: 'true' }),
  rollbacks: () => asking('GET /api/rollbacks'),
  /** A query, because Suspense would hold its placeholder for 300 ms however soon the code came. */
  graph: () =>
    queryOptions({
      queryKey: ['graph'],
      queryFn: async () => (await import('../pages/incidents/Graph.js')).Graph,
      staleTime: 'static',
      refetchInterval: false,
    }),
};

/** A page that has one quick read gains too little to be listed. */
function readsOf(section: string | undefined, id: string, search: Search): object[] {
  if (!section) return [reads.series(search), reads.toolChanges(), reads.alerts()];
  if (section === 'journal') return [askingJournal(search)];
  if (section === 'runs')
    return id ? [reads.run(id), reads.tree(id), reads.blackboard(id)] : [reads.runs(search)];
  if (section === 'tools' && id) return [reads.tool(id), reads.toolSeries(id, search), reads.toolHistory(id)];
  return section === 'incidents' && id ? [reads.incident(id), reads.rollbacks(), reads.graph()] : [];
}

export function readAhead(): void {
  // A link's code is about to replace the session, and an escape in the path is the router's to read.
  if (!hasProof() || location.hash || location.pathname.includes('%')) return;
  const [, section, id = ''] = location.pathname.split('/');
  const search = Object.fromEntries(new URLSearchParams(location.search));
  for (const query of [session, ...readsOf(section, id, search), asking('GET /api/status')])
    void queries.prefetchQuery(query as FetchQueryOptions);
}
