import {
  keepPreviousData,
  QueryCache,
  QueryClient,
  queryOptions,
  type UseQueryOptions,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import { createContext, use } from 'react';
import { SECOND } from '../../../src/core/units.js';
import { ApiError, type Input, type Output, type Route, send } from './client.js';

export const LIVE_MS = 2 * SECOND;
export const LOST_AFTER_MS = 3 * LIVE_MS;
const PATIENCE_MS = 30 * SECOND;

/** The pause after an answer, as a multiple of the time that it took. */
const REST = 20;
const tookMs = new Map<unknown, number>();

export const SESSION = ['GET /api/session'];

export const isSignedOut = (error: unknown) => error instanceof ApiError && error.status === 401;

export const queries: QueryClient = new QueryClient({
  // The browser's idea of being online says nothing about loopback, and a change must never be queued for later.
  defaultOptions: {
    queries: {
      retry: false,
      networkMode: 'always',
      refetchInterval: LIVE_MS,
      staleTime: SECOND,
      gcTime: 30 * SECOND,
    },
    mutations: { networkMode: 'always' },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (isSignedOut(error) && queryKey[0] !== SESSION[0])
        void queries.invalidateQueries({ queryKey: SESSION });
    },
  }),
});

export const asking = <R extends Route>(route: R, input?: Input<R>) =>
  queryOptions<Output<R>>({
    queryKey: [route, input],
    async queryFn({ signal }) {
      const startedAt = performance.now();
      const response = await send(route, input, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]));
      tookMs.set(route, performance.now() - startedAt);
      return response.json();
    },
  });

interface Pace {
  everyMs?: number;
  /** Shows the last answer while that for a new input is on its way. */
  keep?: boolean;
}

/** An answer, kept up to date while the tab is in view. What is slow to answer is asked less often. */
export function useLive<Data>(query: UseQueryOptions<Data>, { everyMs, keep }: Pace = {}) {
  return useQuery({
    ...query,
    refetchInterval: () =>
      everyMs ?? Math.min(PATIENCE_MS, Math.max(LIVE_MS, REST * (tookMs.get(query.queryKey[0]) ?? 0))),
    placeholderData: keep ? keepPreviousData : undefined,
  });
}

export const useApi = <R extends Route>(route: R, input?: Input<R>, pace?: Pace) =>
  useLive(asking(route, input), pace);

/** A change. Everything is read again afterwards, also if it fails: a stop can hold though a node is silent. */
export const useChange = <Result, Given = void>(change: (given: Given) => Promise<Result>) =>
  useMutation({ mutationFn: change, onSettled: () => void queries.invalidateQueries() });

/** At a steady pace, since its age tells whether the connection is lost. */
export const useStatusQuery = () => useApi('GET /api/status', undefined, { everyMs: LIVE_MS });
export type Status = Output<'GET /api/status'>;

/** Every row of a table may need the status, and a query for each would be slow. */
export const LastStatus = createContext<Status | undefined>(undefined);
export const useStatus = () => use(LastStatus);
