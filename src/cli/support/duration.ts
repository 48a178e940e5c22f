// This module parses the durations that options take, such as `30d`.

const UNIT_MS: Readonly<Record<string, number>> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** Parses a number and a unit, such as `30d`, into milliseconds. */
export function tryParseDuration(text: string): number | undefined {
  const [, count, unit = ''] = /^([1-9]\d{0,5})([smhdw])$/.exec(text) ?? [];
  const ms = UNIT_MS[unit];
  return ms && Number(count) * ms;
}
