// What is wrong now, the worst first, each with the way to deal with it.

import { Link, type LinkProps } from '@tanstack/react-router';
import { CircleCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { reads } from '../../api/ahead.js';
import { type Status, useLive } from '../../api/queries.js';
import { Resume, refusedBy } from '../../stop/StopButton.js';
import { Badge, type Tone } from '../../ui/Badge.js';
import { plural, words } from '../../ui/format.js';
import { Loaded, Problem } from '../../ui/Loaded.js';
import { toolPage } from '../../ui/links.js';
import { Panel } from '../../ui/Page.js';
import { Text } from '../../ui/Text.js';
import { Ago } from '../../ui/Time.js';
import { Settle } from '../incidents/Settle.js';
import { stateOf } from '../runs/state.js';

interface Concern {
  kind: string;
  tone: Tone;
  subject: string;
  text: string;
  link: LinkProps;
  at?: number;
  action?: ReactNode;
}

/** Of a kind that can come by the dozen. */
const MAX_EACH = 3;

function few<Item>(items: Item[], tell: (item: Item) => Concern, all: LinkProps): Concern[] {
  const shown = items.slice(0, MAX_EACH).map(tell);
  const [first] = shown;
  if (!first || items.length === shown.length) return shown;
  return [...shown, { kind: first.kind, tone: first.tone, subject: 'More of these', text: '', link: all }];
}

const stopsIn = ({ stops }: Status) =>
  stops
    .filter((stop) => !stop.quarantine)
    .map(
      (stop): Concern => ({
        kind: 'stop',
        tone: 'bad',
        subject: stop.id,
        text: `${stop.unconfirmed.length > 0 ? `Not confirmed by ${stop.unconfirmed.join(', ')}. ` : ''}${stop.by}: ${stop.reason} · ${plural(refusedBy(stop), 'call')} refused`,
        link: { to: '/journal', search: { type: 'refused', code: 'stopped' } },
        at: stop.at,
        action: <Resume stop={stop} look="small" />,
      }),
    );

const outagesIn = ({ nodes, servers, openCircuits }: Status): Concern[] => [
  ...nodes
    .filter(({ state }) => state === 'silent')
    .map(
      ({ id, host, seenAt }): Concern => ({
        kind: 'node',
        tone: 'bad',
        subject: id,
        text: `On ${host}, and silent.`,
        link: { to: '/nodes' },
        at: seenAt,
      }),
    ),
  ...servers.flatMap(({ id, problem }): Concern[] =>
    problem
      ? [
          {
            kind: 'server',
            tone: 'bad',
            subject: id,
            text: problem.cause,
            link: { to: '/tools', search: { search: `${id}.` } },
          },
        ]
      : [],
  ),
  ...few(
    openCircuits,
    ({ id, cause, since }) => ({
      kind: 'circuit',
      tone: 'warn',
      subject: id,
      text: cause,
      link: toolPage(id),
      at: since,
    }),
    { to: '/tools' },
  ),
];

const waitingIn = ({
  approvals,
  unknownEffects,
  stuckRuns,
  keptMessages,
  withheldResults,
}: Status): Concern[] => [
  ...few(
    approvals.toReversed(),
    ({ id, agent, target, reasons, askedAt }) => ({
      kind: 'approval',
      tone: 'warn',
      subject: target,
      text: `${agent} is waiting: ${reasons.join('; ')}`,
      link: { to: '/approvals/$id', params: { id } },
      at: askedAt,
    }),
    { to: '/approvals' },
  ),
  ...few(
    unknownEffects,
    (effect) => ({
      kind: 'unknown',
      tone: 'warn',
      subject: effect.target,
      text: `A write by ${effect.agent} may or may not have taken effect.`,
      link: { to: '/runs/$id', params: { id: effect.run } },
      at: effect.at,
      action: <Settle {...effect} />,
    }),
    { to: '/journal', search: { type: 'effect_unknown' } },
  ),
  ...few(
    stuckRuns,
    (run) => ({
      kind: 'run',
      tone: 'warn',
      subject: run.name ?? run.id,
      text: `${run.agent} is ${stateOf(run)}${run.state.type === 'halted' ? ` (${words(run.state.refusal.code)})` : ''}.`,
      link: { to: '/runs/$id', params: { id: run.id } },
      at: run.activeAt,
    }),
    { to: '/runs', search: { state: 'halted' } },
  ),
  ...few(
    [...keptMessages, ...withheldResults.map((held) => ({ ...held, id: held.call }))],
    ({ id, agent, target }) => ({
      kind: 'outbox',
      tone: 'warn',
      subject: target,
      text: `Kept back from ${agent}'s work until you release or discard it.`,
      link: { to: '/outbox/$id', params: { id } },
    }),
    { to: '/approvals' },
  ),
];

export function Concerns({ status }: { status: Status }) {
  const changes = useLive(reads.toolChanges());
  const concerns: Concern[] = [
    ...stopsIn(status),
    ...few(
      status.incidents.toSorted((a, b) => Number(a.state === 'open') - Number(b.state === 'open')),
      ({ id, state, agent, reason, openedAt }) => ({
        kind: state === 'open' ? 'incident' : state,
        tone: 'bad',
        subject: agent,
        text: reason,
        link: { to: '/incidents/$id', params: { id } },
        at: openedAt,
      }),
      { to: '/incidents' },
    ),
    ...outagesIn(status),
    ...waitingIn(status),
    ...few(
      changes.data ?? [],
      ({ id, at, withheld }) => ({
        kind: 'drift',
        tone: 'warn',
        subject: id,
        text: `Its definition has changed${withheld ? ', so it is withheld from agents' : ''}.`,
        link: toolPage(id),
        at,
      }),
      { to: '/tools' },
    ),
  ];
  if (concerns.length === 0)
    return (
      <Loaded query={changes}>
        {() => (
          <p className="panel all-clear">
            <CircleCheck /> Nothing is stopped, failing or waiting for you.
          </p>
        )}
      </Loaded>
    );
  return (
    <Panel title="Needs attention">
      <Problem error={changes.error} />
      <ul className="concerns">
        {concerns.map(({ kind, tone, subject, text, link, at, action }) => (
          <li key={JSON.stringify([kind, subject, link, action && at])}>
            <span className="kind">
              <Badge tone={tone}>{kind}</Badge>
            </span>
            <Link {...link}>
              <Text>{subject}</Text>
            </Link>
            <span className="gist muted">
              <Text>{text}</Text>
            </span>
            {action}
            <span className="muted wide when">{at && <Ago at={at} />}</span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
