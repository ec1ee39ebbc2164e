import { glob } from '../../config/glob.js';
import type { Effect } from '../../core/effects.js';
import type { Policy } from '../../core/policy.js';
import { mayStand } from './doubt.js';
import { planRollback } from './plan.js';
import type { Selection } from './records.js';

/** Plans for those of `effects` that the selection takes in. `downstream` are other runs', which it leaves alone. */
export function planSelection(policy: Policy, selection: Selection, effects: Effect[], downstream: Effect[]) {
  const { since = 0, until, tenant, tool = '*' } = selection;
  const isTool = glob(tool);
  const isChosen = (effect: Effect) =>
    effect.at >= since &&
    effect.at <= until &&
    effect.tenant === (tenant ?? effect.tenant) &&
    isTool(effect.target);
  const chosen = effects.filter(isChosen);
  return {
    ...planRollback(policy, chosen, selection.duplicates),
    selection,
    passedOver: effects.length - chosen.length,
    /** Effects of other runs that `downstream` would add. */
    downstream: downstream.filter((effect) => mayStand(effect) && effect.reversal?.state !== 'undone').length,
  };
}
