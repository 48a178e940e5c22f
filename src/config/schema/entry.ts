// This module gathers every key that a server's entry can have.
import { knownKeysOf } from './keys.js';
import { OTHER_PROGRAMS } from './other-programs.js';
import { COMMON, LIFE_CYCLE, SELECTORS } from './server.js';
import { ATC, HTTP, OPENAPI, STDIO } from './server-types.js';

export const ENTRY = {
  ...SELECTORS,
  ...COMMON,
  ...LIFE_CYCLE,
  ...STDIO,
  ...HTTP,
  ...OPENAPI,
  // Both types have this key, and only this declaration lists the keys inside it.
  oauth: HTTP.oauth,
  ...ATC,
  ...OTHER_PROGRAMS,
};

export const SERVER_KEYS = knownKeysOf(ENTRY);
