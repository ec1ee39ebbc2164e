import { draftTicket } from '../admit.js';
import type { Call, Outcome, Ticket } from '../call.js';
import { settleEffect } from '../effects.js';
import { withBody } from '../entry.js';
import { type JsonObject, parseExact } from '../json.js';
import { isRevoked } from '../keys.js';
import { traceCall } from '../lineage.js';
import type { Policy } from '../policy.js';
import { outcomeEntry } from '../settle.js';
import type { State } from '../state.js';
import { findStop } from '../stops.js';
import { SECOND } from '../units.js';
import { keepLetter, type Letter, letterEntry } from './letters.js';

export interface Claim {
  letter: Letter;
  ticket: Ticket;
}

const MAX_MISSES = 6;
const FIRST_PAUSE_MS = 2 * SECOND;

export function callOf(
  policy: Policy,
  { id, keyHash, agent, run, server, name, arguments: argsText }: Letter,
): Call {
  return {
    id,
    kind: 'tool',
    keyHash,
    agent,
    run: { origin: 'named', name: run },
    server,
    name,
    args: parseExact(argsText) as JsonObject,
    argsText,
    contract: policy.contract(server, name),
    validate: () => undefined,
  };
}

/** A run that has ended is no reason: most agents finish before their letters are due. */
function reasonToKeep(state: State, policy: Policy, letter: Letter): string | undefined {
  const stop = findStop(state, letter);
  if (stop) return `${stop.id} was stopped`;
  const agent = policy.agents.get(letter.agent);
  if (!agent?.mayCall(letter.server, letter.name))
    return `the config no longer lets ${letter.agent} use this tool`;
  return isRevoked(state, letter.keyHash) && !letter.releasedBy ? 'its key was revoked' : undefined;
}

/**
 * Turns a ready letter into an effect in flight. Only one commit can do that, on whichever node, and a crash
 * after it leaves an unknown effect and no letter. So a letter is sent at most once.
 */
export function claimLetter(state: State, policy: Policy, call: Call, sender: string): Claim | undefined {
  const letter = state.get('letter', call.id);
  if (letter?.state !== 'ready') return undefined;
  const reason = reasonToKeep(state, policy, letter);
  const agent = policy.agents.get(letter.agent);
  if (reason) keepLetter(state, policy, letter, reason);
  if (reason || !agent) return undefined;
  state.remove('letter', letter.id);
  state.put('effect', letter.id, { ...letter.effect, at: state.now, sender });
  state.journal({ ...letterEntry('outbox_sent', letter), by: letter.releasedBy });
  state.sync();
  const ticket = draftTicket(state, call, agent, {
    id: letter.run,
    tenant: letter.tenant,
    ancestors: letter.ancestors,
  });
  return { letter, ticket: { ...ticket, fingerprint: letter.effect.fingerprint } };
}

export function recordOutcome(
  state: State,
  policy: Policy,
  type: 'settled' | 'late_result',
  ticket: Ticket,
  outcome: Outcome,
): void {
  const result = outcome.type === 'result' ? outcome.result : undefined;
  const entry = {
    ...outcomeEntry(state, type, ticket, outcome),
    touches: traceCall(state, policy, ticket, result),
  };
  settleEffect(state, policy, ticket, outcome);
  state.journal(result ? withBody(entry, policy, result.body) : entry);
}

/** The agent was told that its call was accepted, so a letter that never left goes back into the outbox. */
export function settleLetter(
  state: State,
  policy: Policy,
  { letter, ticket }: Claim,
  outcome: Outcome,
): void {
  if (outcome.type === 'unsent') {
    state.remove('effect', letter.id);
    const missed = { ...letter, misses: letter.misses + 1 };
    const { code, scope, message } = outcome.refusal;
    if (code !== 'unavailable')
      return keepLetter(state, policy, missed, scope ? `${scope} was stopped` : message);
    if (missed.misses >= MAX_MISSES)
      return keepLetter(state, policy, missed, `${letter.server} could not be reached`);
    const dueAt = state.now + FIRST_PAUSE_MS * 2 ** letter.misses;
    return state.put('letter', letter.id, { ...missed, state: 'waiting', dueAt });
  }
  recordOutcome(state, policy, 'settled', ticket, outcome);
  if (state.get('effect', letter.id)?.outcome === 'failed')
    state.journal(letterEntry('outbox_failed', letter));
}
