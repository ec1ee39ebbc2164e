import { queryOptions } from '@tanstack/react-query';
import { api, dropProof, hasProof, type Input, keepProof, type Output, send } from './client.js';
import { LOST_AFTER_MS, SESSION } from './queries.js';

export async function signIn(credential: Input<'POST /api/session'>) {
  const { proof, ...operator } = await api('POST /api/session', credential);
  keepProof(proof);
  return operator;
}

/** Takes a link's code out of the address bar, and so out of the history. */
function takeCode(): string | undefined {
  const code = new URLSearchParams(location.hash.slice(1)).get('code') ?? undefined;
  if (code) history.replaceState(history.state, '', location.pathname + location.search);
  return code;
}

async function currentOperator() {
  const code = takeCode();
  try {
    if (code) return await signIn({ code });
  } catch (error) {
    // Opening a link a second time does no harm to the session that it began.
    if (!hasProof()) throw error;
  }
  if (!hasProof()) return null;
  const response = await send('GET /api/session', undefined, AbortSignal.timeout(LOST_AFTER_MS));
  return response.json() as Promise<Output<'GET /api/session'>>;
}

export const session = queryOptions({ queryKey: SESSION, queryFn: currentOperator });

export async function signOut(): Promise<void> {
  await api('DELETE /api/session').finally(dropProof);
  location.assign('/');
}
