// These components show a time, either in the reader's time zone or relative to now.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { plural } from '../../platform/text.js';

/** Renders a time in UTC, which browser/local-time.ts turns into the reader's own. */
export function LocalTime({
  at,
  shows = 'second',
}: {
  at: number;
  shows?: 'second' | 'minute' | 'day';
}): JSX.Element {
  const iso = new Date(at).toISOString();
  const length = { second: 19, minute: 16, day: 10 }[shows];
  return (
    <time datetime={iso} data-shows={shows}>
      {iso.slice(0, length).replace('T', ' ')} UTC
    </time>
  );
}

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** Renders a text such as "3 hours ago" or "in 30 days", which needs no knowledge of the reader's time zone. */
export function RelativeTime({ at, now }: { at: number; now: number }): JSX.Element {
  const distance = Math.abs(at - now);
  const unit = UNITS.find(([, ms]) => distance >= ms);
  const span = unit ? plural(Math.round(distance / unit[1]), unit[0]) : 'under a minute';
  const exact = new Date(at).toISOString();
  return (
    <time datetime={exact} title={`${exact.slice(0, 16).replace('T', ' ')} UTC`}>
      {at > now ? `in ${span}` : `${span} ago`}
    </time>
  );
}
