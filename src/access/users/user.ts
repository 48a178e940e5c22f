// A user is a person who can sign in. This module defines users, their levels and the names that they may have.
import { printable } from '../../platform/text.js';
import type { Suspension } from '../../store/tables.js';
import type { Ceilings } from '../grants/grant.js';
import type { Rule } from '../grants/rules.js';

export type { Ceilings };

export const LEVELS = ['admin', 'member', 'viewer'] as const;

export type Level = (typeof LEVELS)[number];

export interface User {
  /** Their name, which is never given to another. */
  readonly id: string;
  readonly level: Level;
  /** It is shown, and identifies nobody. */
  readonly email: string | undefined;
  /** Without `everyone`. */
  readonly groups: readonly string[];
  /** Their own. An empty one covers nothing. */
  readonly ceiling: readonly Rule[] | undefined;
  /** What their level, their own ceiling and their groups' come to. */
  readonly ceilings: Ceilings;
  /** Why their grants, sessions and tunnel tokens do not work for now. */
  readonly suspension: Suspension | undefined;
}

/** Who makes a change, and where, for the trail. */
export interface Actor {
  readonly userID: string;
  /** Such as `command line` or `dashboard`. */
  readonly via: string;
}

/** In one case, so that no upstream takes two users for one, and without the `:` and `/` that build principals. */
export function isUserName(text: string): boolean {
  return /^[a-z0-9][a-z0-9._-]{0,63}$/.test(text);
}

/** Wide, because identity providers choose these. */
export function isGroupName(text: string): boolean {
  return text.trim() !== '' && text.length <= 256 && printable(text) === text;
}
