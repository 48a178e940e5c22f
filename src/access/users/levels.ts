// This module decides what each level may see, and what one admin may do to another user. Each page also declares
// which levels may open it.
import { OWNER_ID } from '../../store/tables.js';
import type { User } from './user.js';

/** Whoever is looking at something. */
export interface Viewpoint {
  readonly user: User;
}

/** Returns the one user whose things a member sees. Admins and viewers see everyone's, and are confined to nobody. */
export function confinedTo({ user }: Viewpoint): string | undefined {
  return user.level === 'admin' || user.level === 'viewer' ? undefined : user.id;
}

export function maySee(viewpoint: Viewpoint, userID: string): boolean {
  return (confinedTo(viewpoint) ?? userID) === userID;
}

/** Pins belong to the gateway, and to no member. */
export function maySeePins(viewpoint: Viewpoint): boolean {
  return confinedTo(viewpoint) === undefined;
}

/** Says why an admin cannot remove this user or change their level, if that is so. No slip may lock an admin out. */
export function findProtection(adminID: string, userID: string): string | undefined {
  if (userID === OWNER_ID) return 'The first user is always an admin, and cannot be removed.';
  return userID === adminID ? 'Only another admin can change your level or remove you.' : undefined;
}

/** Upstreams give `owner` a reach that no level has, so no other admin may sign in as them. */
export function mayCreateLoginLink(adminID: string, userID: string): boolean {
  return userID !== OWNER_ID || adminID === OWNER_ID;
}
