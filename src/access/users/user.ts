// A user is a person who can sign in. This module defines users, their levels and the names that they may have.
import { printable } from '../../platform/text.js';
import type { Suspension } from '../../store/tables.js';
import type { Ceilings } from '../grants/grant.js';
import type { Rule } from '../grants/rules.js';

export const LEVELS = ['admin', 'member', 'viewer'] as const;

export type Level = (typeof LEVELS)[number];

export interface User {
  /** Their name, which is never given to another. */
  readonly id: string;
  readonly level: Level;
  /** It is shown, and identifies nobody. */
  readonly email: string | undefined;
  /** This leaves out `everyone`. */
  readonly groups: readonly string[];
  /** This is their own ceiling. An empty one covers nothing. */
  readonly ceiling: readonly Rule[] | undefined;
  /** These follow from their level, their own ceiling and their groups' ceilings. */
  readonly ceilings: Ceilings;
  /** This says why their grants, sessions and tunnel tokens do not work for now. */
  readonly suspension: Suspension | undefined;
}

/** The audit trail records who made each change, and where. */
export interface Actor {
  readonly userID: string;
  /** This is a place such as `command line` or `dashboard`. */
  readonly via: string;
}

/** A name is in lower case, so that no upstream takes two users for one, and lacks the `:` and `/` of principals. */
export function isUserName(text: string): boolean {
  return /^[a-z0-9][a-z0-9._-]{0,63}$/.test(text);
}

/** Almost any name is allowed, because identity providers choose them. */
export function isGroupName(text: string): boolean {
  return text.trim() !== '' && text.length <= 256 && printable(text) === text;
}
