// The periods over which calls are summarized. Each has its own stored totals, by steps of `stepMs`.
import { DAY_MS, HOUR_MS } from '../platform/clock.js';

const MINUTE_MS = 60_000;

export const PERIODS = {
  hour: { label: '1 hour', lengthMs: HOUR_MS, step: '2 minutes', stepMs: 2 * MINUTE_MS },
  day: { label: '24 hours', lengthMs: DAY_MS, step: 'hour', stepMs: HOUR_MS },
  week: { label: '7 days', lengthMs: 7 * DAY_MS, step: '6 hours', stepMs: 6 * HOUR_MS },
  month: { label: '30 days', lengthMs: 30 * DAY_MS, step: 'day', stepMs: DAY_MS },
} as const;

export type Period = (typeof PERIODS)[keyof typeof PERIODS];

/** A period ends now, and starts at a whole minute. */
export function startOf({ lengthMs }: Period, now: number): number {
  return roundDown(now - lengthMs, MINUTE_MS);
}

export function roundDown(time: number, stepMs: number): number {
  return Math.floor(time / stepMs) * stepMs;
}
