import { type Outcome, type RawResult, type Ticket, targetOf } from './call.js';
import { recipientsOf } from './destinations/check.js';
import type { Policy } from './policy.js';
import type { Check, Finding } from './proposal.js';
import { CommandError, refusal } from './refusal.js';
import type { State } from './state.js';
import { isSynthetic } from './stops.js';
import { namesItsUndo, type Reversal, tookEffect, type Undo, undoOf } from './undo.js';
import { DAY, formatDuration, MINUTE, SECOND } from './units.js';

/** A dispatched write. Together, the effects are the operation log. */
export interface Effect {
  /** The id of its call. */
  id: string;
  agent: string;
  tenant: string;
  run: string;
  target: string;
  fingerprint: string;
  /** Whether a contract declares the tool a write. */
  declared: boolean;
  /** As the journal keeps them: redacted and capped. */
  arguments?: string;
  /** The destinations that its contract names. */
  recipients?: string[];
  /** `unreported` is a hooked tool that was let go, and that its host may or may not have run. */
  outcome: 'in_flight' | 'applied' | 'failed' | 'unknown' | 'unreported';
  /** The call that would reverse it, or why there is none. A failed write has one if its error named what to undo. */
  undo?: Undo;
  reversal?: Reversal;
  /** The node that sent it from the outbox. Any other effect is sent by the node that made its id. */
  sender?: string;
  /** The earlier try of an idempotent write that this one repeats. */
  retryOf?: string;
  at: number;
  dueAt?: number;
}

/** Exists while a write is in flight or its outcome is unknown. */
export interface WriteLock {
  effect: string;
  idempotencyKey?: string;
  dueAt?: number;
}

/** A result that has not reached its agent: `withheld` for an operator, `undelivered` and kept for a retry, or on its way. */
export interface HeldResult {
  id: string;
  state: 'withheld' | 'undelivered' | 'delivering';
  call: string;
  /** While it is `delivering`, the call whose answer it is: its own, or a retry. */
  carrier?: string;
  agent: string;
  tenant: string;
  run: string;
  target: string;
  /** A read is asked again instead of being answered from here. */
  isRead: boolean;
  result: RawResult;
  at: number;
  dueAt: number;
}

/** How long a call to a tool with no contract counts as a retry of the one before. */
const UNDECLARED_RETRY_MS = 10 * MINUTE;
const DECLARED_RETRY_MS = DAY;
const RECEIPT_WAIT_MS = 2 * SECOND;

const lockId = ({ tenant, fingerprint }: Pick<Effect, 'tenant' | 'fingerprint'>) =>
  `${fingerprint}:${tenant}`;
const heldId = (ticket: Ticket) => `${lockId(ticket)}:${ticket.agent.name}`;

export const checkSameEffect: Check = ({ state, policy, ticket }) => {
  const { call, tenant, run, fingerprint } = ticket;
  const { contract } = call;
  if (contract.effect === 'read') return undefined;
  // A host need not report on a tool that its user declined, so a missing outcome cannot block the next try.
  if (call.kind === 'hook') return { spend: () => state.sync() };

  const held = state.get('held', heldId(ticket));
  if (held && state.now < held.dueAt) return answerFromHeld(state, held);

  const found = state.get('lock', lockId(ticket));
  const lock = found && state.now < (found.dueAt ?? Infinity) ? found : undefined;
  if (lock && !contract.idempotent) return blocked(state, lock);

  return {
    spend() {
      const idempotencyKey = contract.idempotencyKey && (lock?.idempotencyKey ?? call.id);
      if (contract.idempotencyKey && idempotencyKey)
        ticket.injected[contract.idempotencyKey] = idempotencyKey;
      state.put('lock', lockId(ticket), { effect: call.id, idempotencyKey });
      state.put('effect', call.id, {
        id: call.id,
        agent: call.agent,
        tenant,
        run,
        target: targetOf(call),
        fingerprint,
        declared: contract.effect !== 'undeclared',
        arguments: policy.excerpt(call.argsText),
        recipients: recipientsOf(ticket),
        outcome: 'in_flight',
        retryOf: lock?.effect,
        at: state.now,
      });
      state.sync();
    },
  };
};

function answerFromHeld(state: State, held: HeldResult): Finding {
  if (held.state === 'withheld') {
    const message =
      'This exact call was already carried out, and its result is being kept back for an operator. ' +
      'It was not sent again. Do not repeat it another way; ask an operator to release the result.';
    return { refusal: refusal('outcome_unknown', message, { effect: held.call }) };
  }
  if (held.state === 'delivering') {
    const message =
      'An identical call has just been carried out, so this one was not sent. If you did not get its result, make this call again shortly.';
    return {
      refusal: refusal('outcome_unknown', message, { effect: held.call, retryAfterMs: SECOND }),
      wait: { on: 'receipt', maxMs: RECEIPT_WAIT_MS },
    };
  }
  const ageMs = state.now - held.at;
  const note = `This call was not sent again. This is the result of the identical call that finished ${formatDuration(ageMs)} ago, which never reached you.`;
  return { answer: { result: held.result, note, ageMs, held }, spend: () => state.remove('held', held.id) };
}

function blocked(state: State, { effect, dueAt }: WriteLock): Finding {
  if (state.get('letter', effect)) {
    const message =
      'An identical call was accepted and is waiting to be sent, so this one was not. Do not repeat it.';
    return { refusal: refusal('outcome_unknown', message, { effect, rule: 'outbox' }) };
  }
  if (state.get('effect', effect)?.outcome === 'in_flight') {
    const message =
      'An identical call is still running, so this one was not sent. Wait for that one to finish.';
    return { refusal: refusal('outcome_unknown', message, { effect, retryAfterMs: SECOND }) };
  }
  const retryAfterMs = dueAt && dueAt - state.now;
  const until = retryAfterMs ? `for ${formatDuration(retryAfterMs)}` : 'until an operator settles it';
  const message =
    `An identical call was sent earlier and may have taken effect, so it will not be sent again ${until}. ` +
    'Do not repeat it another way. Use a read to check whether it happened, or report that you cannot tell.';
  return { refusal: refusal('outcome_unknown', message, { effect, retryAfterMs }) };
}

export function settleEffect(state: State, policy: Policy, ticket: Ticket, outcome: Outcome): void {
  const effect = state.get('effect', ticket.call.id);
  if (!effect) return;
  if (outcome.type === 'result') {
    const applied = tookEffect(ticket, outcome.result);
    const undo = applied || namesItsUndo(ticket, outcome.result) ? undoOf(ticket, outcome.result) : undefined;
    conclude(state, policy, { ...effect, undo }, applied ? 'applied' : 'failed');
    if (applied) absorbEarlierTries(state, effect);
  } else if (outcome.type === 'unsent' || (outcome.type === 'cut' && outcome.unfinished)) {
    conclude(state, policy, effect, 'failed');
  } else markUnknown(state, effect);
}

/** The tries of an idempotent write are one effect, so once one has applied, none is in doubt or undone twice. */
function absorbEarlierTries(state: State, effect: Effect): void {
  const before = ({ retryOf }: Effect) => (retryOf ? state.get('effect', retryOf) : undefined);
  for (let earlier = before(effect); earlier?.agent === effect.agent; earlier = before(earlier)) {
    if (earlier.outcome !== 'unknown') continue;
    const { id: call, agent, tenant, run, target } = earlier;
    state.remove('effect', call);
    state.journal({
      type: 'effect_settled',
      call,
      agent,
      tenant,
      run,
      target,
      reason: `its retry ${effect.id} applied`,
    });
  }
}

function conclude(state: State, policy: Policy, effect: Effect, outcome: 'applied' | 'failed'): void {
  state.put('effect', effect.id, { ...effect, outcome, dueAt: state.now + policy.retentionMs });
  const lock = state.get('lock', lockId(effect));
  if (lock?.effect !== effect.id) return;
  // A server can apply a write and still report an error, so a retry after one carries the same key.
  if (outcome === 'failed' && lock.idempotencyKey) {
    state.put('lock', lockId(effect), { ...lock, dueAt: state.now + DECLARED_RETRY_MS });
  } else state.remove('lock', lockId(effect));
}

/** Lets the same write be made again, after one that was never sent. */
export function unlock(state: State, effect: Effect): void {
  if (state.get('lock', lockId(effect))?.effect === effect.id) state.remove('lock', lockId(effect));
}

export function markUnknown(state: State, effect: Effect): void {
  state.put('effect', effect.id, { ...effect, outcome: 'unknown' });
  const { id: call, agent, tenant, run, target, declared } = effect;
  state.journal({ type: 'effect_unknown', call, agent, tenant, run, target, details: { declared } });
  const lock = state.get('lock', lockId(effect));
  if (lock?.effect === effect.id && !effect.declared) {
    state.put('lock', lockId(effect), { ...lock, dueAt: state.now + UNDECLARED_RETRY_MS });
  }
}

export function holdResult(
  state: State,
  policy: Policy,
  ticket: Ticket,
  result: RawResult,
  why: HeldResult['state'],
) {
  const { agent, contract } = ticket.call;
  // A read is asked again, and a drill's result is nothing for an operator to decide on.
  if ((contract.effect === 'read' && why === 'undelivered') || isSynthetic(agent)) return;
  state.put('held', heldId(ticket), heldResult(state, policy, ticket, result, why));
}

export function heldResult(
  state: State,
  policy: Policy,
  ticket: Ticket,
  result: RawResult,
  why: HeldResult['state'],
): HeldResult {
  const { call, tenant, run } = ticket;
  const { effect } = call.contract;
  const retryMs = effect === 'undeclared' ? UNDECLARED_RETRY_MS : DECLARED_RETRY_MS;
  return {
    id: heldId(ticket),
    state: why,
    call: call.id,
    agent: call.agent,
    tenant,
    run,
    target: targetOf(call),
    isRead: effect === 'read',
    result: { status: result.status, body: result.body },
    at: state.now,
    dueAt: state.now + (why === 'withheld' ? policy.retentionMs : retryMs),
  };
}

/** Drops the result that was kept for a retry of this effect. */
export function forgetResult(state: State, effect: Effect): void {
  const id = `${lockId(effect)}:${effect.agent}`;
  const held = state.get('held', id);
  if (held?.call === effect.id && held.state !== 'withheld') state.remove('held', id);
}

/** An operator's word on an unknown outcome. It unblocks the write either way. */
export function settleByHand(
  state: State,
  policy: Policy,
  id: string,
  outcome: 'applied' | 'failed',
  by: string,
  reason?: string,
) {
  const effect = state.get('effect', id);
  if (!effect)
    throw new CommandError('not_found', `There is no effect ${id}. See \`firebreak effect list\`.`);
  if (effect.outcome !== 'unknown') {
    throw new CommandError(
      'conflict',
      `Effect ${id} is ${effect.outcome}; only an unknown one can be settled.`,
    );
  }
  conclude(state, policy, effect, outcome);
  const { agent, tenant, run, target } = effect;
  state.journal({
    type: 'effect_settled',
    call: id,
    agent,
    tenant,
    run,
    target,
    by,
    reason,
    details: { outcome },
  });
  state.sync();
}

/** Releasing keeps a write's result for its agent's retry. */
export function disposeOfResult(state: State, id: string, action: 'release' | 'discard', by: string): void {
  const held = state.get('held', id);
  if (!held)
    throw new CommandError('not_found', 'That result is no longer held. See `firebreak outbox list`.');
  if (action === 'release' && !held.isRead) {
    state.put('held', id, { ...held, state: 'undelivered', dueAt: state.now + DECLARED_RETRY_MS });
  } else state.remove('held', id);
  const { call, agent, tenant, run, target } = held;
  const type = action === 'release' ? 'result_released' : 'result_discarded';
  state.journal({ type, call, agent, tenant, run, target, by });
}
