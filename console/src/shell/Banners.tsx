import { Link } from '@tanstack/react-router';
import { useState } from 'react';
import { LOST_AFTER_MS, useStatusQuery } from '../api/queries.js';
import { Text } from '../ui/Text.js';
import { Ago, useClock } from '../ui/Time.js';

/** A gateway that hangs gives no error, so the age of its last answer counts too. */
export function useIsLost(): boolean {
  const { isError, dataUpdatedAt, errorUpdatedAt } = useStatusQuery();
  const [askedAt] = useState(Date.now);
  // With no data, asking again clears the error.
  const hasFailed = isError || (!dataUpdatedAt && errorUpdatedAt > 0);
  return useClock((now) => now - (dataUpdatedAt || askedAt) > LOST_AFTER_MS) || hasFailed;
}

/** What an operator must know, whichever page is open. */
export function Banners() {
  const { data, error, dataUpdatedAt } = useStatusQuery();
  if (useIsLost())
    return (
      <p className="banner bad" role="alert">
        <strong>Connection lost.</strong> <Text>{error?.message ?? 'The gateway does not answer.'}</Text>{' '}
        {data && (
          <span aria-hidden>
            What you see is from <Ago at={dataUpdatedAt} />.
          </span>
        )}
      </p>
    );
  if (data?.storeProblem)
    return (
      <p className="banner bad" role="alert">
        <strong>The store is failing, so calls are refused.</strong> <Text>{data.storeProblem}</Text>
      </p>
    );
  const stop = data?.stops.find(({ id }) => id === 'global');
  return (
    stop && (
      <p className="banner bad" role="status">
        <strong>All agents are stopped</strong> by {stop.by}. <Link to="/">Review the stop</Link>
      </p>
    )
  );
}
