import { queryOptions, useQuery } from '@tanstack/react-query';
import type { Search } from '../ui/search.js';
import { api, type Output } from './client.js';
import { LIVE_MS } from './queries.js';

type Found = Output<'GET /api/journal'> & { cursor?: Record<string, number> };

const PAGE_SIZE = 100;

const isUnfinished = (found?: Found) => found?.next !== undefined && found.entries.length < PAGE_SIZE;

const reachesNow = ({ until, before }: Search) => !until && !before;

/** Searches once, and from then on reads only what is new: a rare filter would scan the journal at every poll. */
export function askingJournal({ type, agent, tenant, run, target, code, by, since, until, before }: Search) {
  const filter = { type, agent, tenant, run, target, code, by };
  const range = { since, until, before };

  async function search(after?: number): Promise<Found> {
    const start = reachesNow(range) ? await api('POST /api/journal/follow', filter) : undefined;
    return {
      ...(await api('GET /api/journal', { ...filter, ...range, after, limit: PAGE_SIZE })),
      cursor: start?.cursor,
    };
  }

  async function catchUp(known: Found): Promise<Found> {
    const followed = await api('POST /api/journal/follow', { ...filter, cursor: known.cursor });
    // With more written than a page holds, the store does the filtering.
    const fresh: Found = followed.isBehind
      ? await search(Math.max(0, ...Object.values(known.cursor ?? {})))
      : followed;
    if (fresh.next !== undefined) return fresh;
    const all = [...new Map([...known.entries, ...fresh.entries].map((entry) => [entry.id, entry])).values()];
    const entries = all.sort((a, b) => b.id - a.id).slice(0, PAGE_SIZE);
    return { entries, cursor: fresh.cursor, next: all.length > PAGE_SIZE ? entries.at(-1)?.id : known.next };
  }

  /** The gateway searches a stretch at a time. */
  async function goOn(known: Found): Promise<Found> {
    const limit = PAGE_SIZE - known.entries.length;
    const { entries, next } = await api('GET /api/journal', {
      ...filter,
      ...range,
      before: known.next,
      limit,
    });
    return { ...known, entries: [...known.entries, ...entries], next };
  }

  return queryOptions({
    queryKey: ['journal', filter, range],
    queryFn({ client, queryKey }) {
      const known = client.getQueryData<Found>(queryKey);
      if (known && isUnfinished(known)) return goOn(known);
      return known?.cursor ? catchUp(known) : search();
    },
  });
}

export function useJournal(filters: Search, isFollowing: boolean) {
  const canFollow = reachesNow(filters);
  const query = useQuery({
    ...askingJournal(filters),
    refetchInterval: ({ state }) =>
      !state.error && isUnfinished(state.data) ? 1 : canFollow && isFollowing && LIVE_MS,
    refetchOnWindowFocus: false,
  });
  return { query, canFollow, isSearching: isUnfinished(query.data) };
}
