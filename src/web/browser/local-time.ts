// This module rewrites the times that `LocalTime` rendered in UTC into the reader's own time zone.
import { findAll } from './dom.js';

const DAY = { month: 'short', day: 'numeric' } as const;

export function localizeTimes(root: ParentNode): void {
  for (const time of findAll<HTMLTimeElement>('time[data-shows]', root))
    time.textContent = formatTime(new Date(time.dateTime), time.dataset.shows);
}

function formatTime(at: Date, shows: string | undefined): string {
  // A day stays in UTC, because the chart's days begin at midnight there.
  if (shows === 'day') return at.toLocaleString([], { ...DAY, timeZone: 'UTC' });
  return at.toLocaleString([], {
    ...(at.toDateString() !== new Date().toDateString() && DAY),
    hour: 'numeric',
    minute: '2-digit',
    second: shows === 'second' ? '2-digit' : undefined,
  });
}
