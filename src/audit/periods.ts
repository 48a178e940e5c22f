// The periods over which calls are summarized. Each has its own stored totals, by steps of `stepMs`.
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export const PERIODS = {
  hour: { label: '1 hour', lengthMs: HOUR, step: '2 minutes', stepMs: 2 * MINUTE },
  day: { label: '24 hours', lengthMs: DAY, step: 'hour', stepMs: HOUR },
  week: { label: '7 days', lengthMs: 7 * DAY, step: '6 hours', stepMs: 6 * HOUR },
  month: { label: '30 days', lengthMs: 30 * DAY, step: 'day', stepMs: DAY },
} as const;

export type Period = (typeof PERIODS)[keyof typeof PERIODS];

/** A period ends now, and starts at a whole minute. */
export function startOf({ lengthMs }: Period, now: number): number {
  return roundDown(now - lengthMs, MINUTE);
}

export function roundDown(time: number, stepMs: number): number {
  return Math.floor(time / stepMs) * stepMs;
}
