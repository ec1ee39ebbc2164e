import { useSyncExternalStore } from 'react';
import { SECOND } from '../../../src/core/units.js';
import { countdown, roughly } from './format.js';

const listeners = new Set<() => void>();
let now = Date.now();

setInterval(() => {
  now = Date.now();
  for (const listener of listeners) listener();
}, SECOND);

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** A value that follows from the time. The component renders again only when the value changes. */
export const useClock = <Value extends string | number | boolean>(read: (now: number) => Value) =>
  useSyncExternalStore(subscribe, () => read(now));

const Moment = ({ at, children }: { at: number; children: string }) => (
  <time dateTime={new Date(at).toISOString()} title={new Date(at).toISOString()}>
    {children}
  </time>
);

export const Ago = ({ at }: { at: number }) => (
  <Moment at={at}>{useClock((now) => `${roughly(now - at)} ago`)}</Moment>
);

export const Until = ({ at }: { at: number }) => (
  <Moment at={at}>{useClock((now) => countdown(at - now))}</Moment>
);

/** Without `Intl`, whose first date format takes tens of milliseconds. */
export function clockTime(at: number): string {
  const date = new Date(at);
  const [day, time] = [date.toDateString(), date.toTimeString().slice(0, 8)];
  return day === new Date(now).toDateString() ? time : `${day.slice(4, 7)} ${date.getDate()}, ${time}`;
}

/** In the browser's time zone, with UTC in its tooltip. */
export const Clock = ({ at }: { at: number }) => <Moment at={at}>{clockTime(at)}</Moment>;
