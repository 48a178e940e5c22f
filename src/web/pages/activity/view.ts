// This module reads and writes the Activity page's address, which holds its filters and its period.
import type { AuditFilter } from '../../../audit/entries.js';
import { ANY_FAILURE } from '../../../audit/failures.js';
import { PERIODS } from '../../../audit/periods.js';

export const ACTIVITY_PATH = '/dashboard/activity';

const FILTERS = ['kind', 'outcome', 'server', 'name', 'client', 'user'] as const;

export type Filter = Pick<AuditFilter, (typeof FILTERS)[number]>;

/** This is what the page's address asks for. */
export interface ActivityView {
  readonly filter: Filter;
  readonly period: keyof typeof PERIODS;
  /** This is set on every page but the newest, which alone is live. */
  readonly before?: number | undefined;
}

export const DEFAULT_VIEW: ActivityView = { filter: {}, period: 'day' };

export function readActivityView(query: Readonly<Record<string, string>>): ActivityView {
  const { period = '', before = '' } = query;
  return {
    filter: Object.fromEntries(FILTERS.flatMap((key) => (query[key] ? [[key, query[key]]] : []))),
    period: Object.hasOwn(PERIODS, period) ? (period as ActivityView['period']) : DEFAULT_VIEW.period,
    before: /^\d{1,15}$/.test(before) ? Number(before) : undefined,
  };
}

export function linkToActivity({ filter, period, before }: ActivityView): string {
  const given = Object.entries({ ...filter, period, before }).flatMap(([key, value]): [string, string][] =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return `${ACTIVITY_PATH}?${new URLSearchParams(given)}`;
}

/** Links to the newest entries of the same view with further filters. */
export function narrow({ filter, period }: ActivityView, more: Filter): string {
  return linkToActivity({ filter: { ...filter, ...more }, period });
}

/** Links to the failures among the calls that a view counts. An outcome that it has chosen is narrower already. */
export function narrowToFailures(view: ActivityView, more: Filter = {}): string {
  return narrow(view, { ...more, outcome: view.filter.outcome ?? ANY_FAILURE });
}

export function formatCount(count: number): string {
  return count.toLocaleString('en');
}

export function formatDuration(ms: number | undefined): string {
  if (ms === undefined) return '–';
  if (ms < 1) return '<1 ms';
  return ms < 999.5 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}
