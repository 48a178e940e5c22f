import type { Tables } from '../store/tables.js';

/** A moment by both clocks. */
interface Moment {
  readonly now: number;
  readonly uptime: number;
}

/**
 * Whether a refresh token was rotated within the reuse window. The wall clock may have stepped, and the uptime
 * leaves out sleep and downtime, so a repeat is answered only if both say so, and is theft only if the uptime does.
 */
export function judgeReuse(
  rotation: Pick<Tables['rotations'], 'rotatedAt' | 'uptime'>,
  { now, uptime }: Moment,
  windowMs: number,
): 'repeat' | 'unsure' | 'reuse' {
  const isRecent = rotation.rotatedAt > now - windowMs;
  // A restart can set the uptime back a little. Rotations from an earlier release have none.
  const isRecentByUptime =
    rotation.uptime === null ? isRecent : Math.abs(uptime - rotation.uptime) < windowMs;
  if (!isRecentByUptime) return 'reuse';
  return isRecent ? 'repeat' : 'unsure';
}
