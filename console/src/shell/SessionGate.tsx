import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect } from 'react';
import { Operator } from '../api/operator.js';
import { isSignedOut, LIVE_MS, queries, SESSION } from '../api/queries.js';
import { session, signIn } from '../api/session.js';
import { Field } from '../ui/Dialog.js';
import { Loading, Problem } from '../ui/Loaded.js';
import { Mark } from './Mark.js';

function SignIn({ problem }: { problem: Error | null }) {
  const attempt = useMutation({
    mutationFn: signIn,
    onSuccess: (operator) => queries.setQueryData(SESSION, operator),
  });
  return (
    <main className="sign-in">
      <title>Sign in · Firebreak</title>
      <form
        className="panel"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate({ token: new FormData(event.currentTarget).get('token') as string });
        }}
      >
        <h1>
          <Mark /> Sign in to Firebreak
        </h1>
        <p className="muted">
          Run <code>firebreak console</code> for a link, or paste your token.
        </p>
        <Field
          label="Operator token"
          name="token"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
        />
        <Problem error={attempt.error ?? problem} />
        <button type="submit" className="primary" disabled={attempt.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}

/** Signing in leaves the URL alone, so an alert's link still leads to its page. */
export function SessionGate({ children }: { children: ReactNode }) {
  const { data, error, isFetched, refetch } = useQuery({
    ...session,
    refetchOnWindowFocus: false,
    refetchInterval: ({ state }) => state.error !== null && !isSignedOut(state.error) && LIVE_MS,
  });
  useEffect(() => {
    const onLink = () => void refetch();
    addEventListener('hashchange', onLink);
    return () => removeEventListener('hashchange', onLink);
  }, [refetch]);
  if (!isFetched) return <Loading />;
  return data && !isSignedOut(error) ? (
    <Operator value={data}>{children}</Operator>
  ) : (
    <SignIn problem={error} />
  );
}
