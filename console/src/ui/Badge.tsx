import { words } from './format.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

const WORDS: Record<Exclude<Tone, 'plain'>, string> = {
  good: 'ok running up success passed granted used done finished healthy breaker_closed approval_granted drill_passed resume reinstated',
  warn: 'failing paused pending kept withheld observed retried half_open draining ending starting external person probation warning changed loop tool_changed approval_requested budget_warning run_paused',
  bad: 'halted stopped quarantined refused error timeout failed denied down silent open critical untrusted unknown stop flagged breaker_opened run_halted node_lost drill_failed budget_exhausted effect_unknown incident_opened',
  info: 'queued waiting write undo in_flight answered',
};

const TONES = new Map(
  Object.entries(WORDS).flatMap(([tone, list]) => list.split(' ').map((word) => [word, tone as Tone])),
);

/** A state, in the colour that its word has everywhere. */
export const Badge = ({ children, tone = TONES.get(children) }: { children: string; tone?: Tone }) => (
  <span className={`badge ${tone ?? 'plain'}`}>{words(children)}</span>
);
