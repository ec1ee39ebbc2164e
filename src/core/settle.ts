import { type Sample, sampleCircuit } from './breaker.js';
import { refundBudget, settleCharge } from './budget.js';
import { type Answer, type Outcome, type Result, type Ticket, targetOf } from './call.js';
import { refundCaps } from './caps.js';
import { atCeiling, reachCeiling } from './ceiling.js';
import { holdResult, settleEffect } from './effects.js';
import { deadKeyRefusal } from './entrance.js';
import { type Entry, type EntryType, withBody } from './entry.js';
import { noteWork } from './fleet/activity.js';
import { isRevoked } from './keys.js';
import { traceCall } from './lineage.js';
import { forgetTry, observeResult } from './loops/index.js';
import type { Policy } from './policy.js';
import { type Refusal, refusal } from './refusal.js';
import { letsWritesFinish, runStateRefusal, updateRun } from './runs.js';
import type { State } from './state.js';
import { findStop, stoppedRefusal } from './stops.js';
import { formatDuration } from './units.js';

export interface Ending {
  outcome: Outcome;
  sample: Sample;
  /** The agent is no longer there to hear the answer. */
  abandoned: boolean;
}

/** Records how a dispatched call ended, and decides what its agent is told. Pure, like `admit`. */
export function settle(
  state: State,
  policy: Policy,
  ticket: Ticket,
  { outcome, sample, abandoned }: Ending,
): Answer {
  const { call } = ticket;
  const entry = outcomeEntry(state, 'settled', ticket, outcome);
  if (outcome.type !== 'unsent')
    entry.touches = traceCall(state, policy, ticket, outcome.type === 'result' ? outcome.result : undefined);
  settleSpending(state, policy, ticket, outcome);
  if (call.kind === 'model') noteUsage(entry, ticket, outcome);
  noteWork(state, ticket.run, -1);
  if (call.contract.effect !== 'read') settleEffect(state, policy, ticket, outcome);
  if (call.kind !== 'lookup') sampleCircuit(state, ticket, sample);

  if (outcome.type !== 'result') {
    let told = failureRefusal(ticket, outcome);
    if (told.rule === 'time') {
      told = atCeiling(ticket, told);
      updateRun(state, ticket.run, { exhausted: 'timeMs' });
      reachCeiling(state, policy, ticket, told);
    }
    state.journal(withBody({ ...entry, code: told.code, scope: told.scope }, policy, told.message));
    return { type: 'refusal', refusal: told };
  }

  const { result } = outcome;
  const barred = barrier(state, ticket);
  const suspended = barred ? undefined : suspension(state, ticket);
  entry.held = barred ? 'withheld' : abandoned || suspended ? 'undelivered' : undefined;
  state.journal(withBody(entry, policy, result.body));
  if (entry.held) holdResult(state, policy, ticket, result, entry.held);
  const told = barred ?? suspended;
  if (told) return { type: 'refusal', refusal: told };
  return {
    type: 'result',
    result,
    notes:
      call.kind === 'lookup' || call.kind === 'model' || abandoned
        ? []
        : observeResult(state, policy, ticket, result),
  };
}

/** Records a result that came after its call had been answered without it. */
export function settleLate(state: State, policy: Policy, ticket: Ticket, result: Result) {
  const outcome = { type: 'result', result } as const;
  const entry = outcomeEntry(state, 'late_result', ticket, outcome);
  entry.touches = traceCall(state, policy, ticket, result);
  entry.held = barrier(state, ticket) ? 'withheld' : 'undelivered';
  settleEffect(state, policy, ticket, outcome);
  // An effect that is gone has been answered by its retry.
  if (state.get('effect', ticket.call.id)) holdResult(state, policy, ticket, result, entry.held);
  state.journal(withBody(entry, policy, result.body));
}

/** Looks again at a settled result that could not be handed over at once, and keeps it if it cannot be now. */
export function reconsider(state: State, policy: Policy, ticket: Ticket, result: Result, abandoned: boolean) {
  const barred = barrier(state, ticket);
  if (barred || abandoned) holdResult(state, policy, ticket, result, barred ? 'withheld' : 'undelivered');
  return barred;
}

/** Journals that a failed call is about to be sent again, unless something now bars it. */
export function admitRetry(state: State, ticket: Ticket, failure: Outcome): boolean {
  if (barrier(state, ticket)) return false;
  state.journal(outcomeEntry(state, 'retried', ticket, failure));
  return true;
}

/** What has come between a call and its agent since it was admitted. */
export function barrier(state: State, { call, tenant, run }: Ticket): Refusal | undefined {
  const stop = findStop(state, {
    agent: call.agent,
    tenant,
    run,
    server: call.server,
    name: call.name,
    isModel: call.isModel,
  });
  if (stop) return stoppedRefusal(stop.id);
  return isRevoked(state, call.keyHash) ? deadKeyRefusal('has been revoked') : undefined;
}

/** A write finishes even if its run is paused or preempted meanwhile. Its result waits for the same call. */
function suspension(state: State, { call, run: id }: Ticket): Refusal | undefined {
  const run = call.contract.effect === 'read' || call.kind === 'hook' ? undefined : state.get('run', id);
  const cause = run && runStateRefusal(run);
  if (!cause || !letsWritesFinish(cause)) return undefined;
  const message = `${cause.message} This call was carried out. The identical call gives its result, and does not repeat it.`;
  return { ...cause, message, effect: call.id };
}

function settleSpending(state: State, policy: Policy, ticket: Ticket, outcome: Outcome): void {
  if (outcome.type === 'unsent') {
    refundBudget(state, ticket);
    refundCaps(state, ticket);
  } else if (ticket.hold) {
    const used = outcome.type === 'result' ? outcome.result.used : undefined;
    settleCharge(state, policy, ticket, used ?? ticket.call.atMost);
  }
  if (outcome.type === 'unsent' || (outcome.type === 'cut' && outcome.unfinished)) forgetTry(state, ticket);
}

/** A model call that reported no usage is charged the most that it can have cost, and marked as an estimate. */
function noteUsage(entry: Entry, { call, hold }: Ticket, outcome: Outcome): void {
  if (outcome.type === 'unsent') return;
  const { used, usage } = outcome.type === 'result' ? outcome.result : {};
  entry.amounts = used ?? call.atMost ?? { costMicros: hold?.costMicros ?? 0, tokens: hold?.tokens ?? 0 };
  entry.details = used ? usage : { estimated: true };
}

export const outcomeEntry = (state: State, type: EntryType, ticket: Ticket, outcome: Outcome): Entry => ({
  type,
  call: ticket.call.id,
  agent: ticket.call.agent,
  tenant: ticket.tenant,
  run: ticket.run,
  target: targetOf(ticket.call),
  outcome: outcome.type === 'result' ? outcome.result.status : outcome.type,
  durationMs: state.now - ticket.admittedAt,
});

function failureRefusal({ call }: Ticket, outcome: Exclude<Outcome, { type: 'result' }>): Refusal {
  const isRead = call.contract.effect === 'read';
  if (outcome.type === 'unsent') return outcome.refusal;
  if (outcome.type === 'cut') {
    if (isRead || outcome.unfinished) return outcome.refusal;
    const message = `${outcome.refusal.message} The call had already been sent and may have taken effect.`;
    return { ...outcome.refusal, message, effect: call.id };
  }
  const what =
    outcome.type === 'timeout'
      ? `${targetOf(call)} did not answer within ${formatDuration(call.contract.timeoutMs)}.`
      : `${targetOf(call)} gave no answer: ${outcome.cause}.`;
  const rule = outcome.type;
  if (isRead)
    return refusal('unavailable', `${what} Try again later, or go on without it.`, { rule, retryable: true });
  return refusal(
    'outcome_unknown',
    `${what} The call may have taken effect. Do not repeat it another way. ` +
      'The identical call is safe to make: it returns the result if that arrives, and is not carried out twice.',
    { rule, effect: call.id },
  );
}
