// This module reads and writes the Activity page's address, which holds its filters and its period.
import type { Period } from '../../../audit/call-series.js';
import type { AuditFilter } from '../../../audit/entries.js';

export const ACTIVITY_PATH = '/dashboard/activity';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

export const PERIODS = {
  hour: { label: '1 hour', step: '2 minutes', bucketMs: 2 * MINUTE, buckets: 30 },
  day: { label: '24 hours', step: 'hour', bucketMs: HOUR, buckets: 24 },
  week: { label: '7 days', step: '6 hours', bucketMs: 6 * HOUR, buckets: 28 },
  month: { label: '30 days', step: 'day', bucketMs: 24 * HOUR, buckets: 30 },
} as const satisfies Record<string, Period & { label: string; step: string }>;

const FILTERS = ['kind', 'outcome', 'server', 'name', 'client', 'user'] as const;

/** This is what the page's address asks for. */
export interface ActivityView {
  readonly filter: Pick<AuditFilter, (typeof FILTERS)[number]>;
  readonly period: keyof typeof PERIODS;
  /** This is set on every page but the newest, which alone is live. */
  readonly before?: number | undefined;
}

export function readActivityView(query: Readonly<Record<string, string>>): ActivityView {
  const { period = '', before } = query;
  return {
    filter: Object.fromEntries(FILTERS.flatMap((key) => (query[key] ? [[key, query[key]]] : []))),
    period: Object.hasOwn(PERIODS, period) ? (period as ActivityView['period']) : 'day',
    before: readID(before),
  };
}

export function readID(text: string | undefined): number | undefined {
  return /^\d{1,15}$/.test(text ?? '') ? Number(text) : undefined;
}

export function linkToActivity({ filter, period, before }: ActivityView): string {
  const given = Object.entries({ ...filter, period, before }).flatMap(([key, value]): [string, string][] =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return `${ACTIVITY_PATH}?${new URLSearchParams(given)}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1) return '<1 ms';
  return ms < 999.5 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}
