// This module declares the keys of a profile.
import { policy } from './policy.js';
import { closedFields, listOf, tableOf, text } from './values.js';

const RULE = /^(\*|.+[:/].+)$/;
const NO_RULE = 'is not a rule; write "*", "SERVER:ROLE" or "SERVER/GLOB". A profile cannot include another';

/** A name is a part of a URL. `@writes` already has a meaning. */
export const profileName = text.regex(
  /^(?!writes$)\w[\w.-]{0,63}$/,
  'is no name for a profile; use up to 64 letters, digits, "_", "." and "-", but not "writes"',
);

export const PROFILE = {
  allow: listOf(text.regex(RULE, NO_RULE)).meta({
    description: 'It lists the rules that the profile covers, such as `files:read` or `*:read`.',
    isRequired: true,
  }),
  ask: listOf(text.refine((rule) => RULE.test(rule) || rule === '@writes', NO_RULE)).describe(
    'It lists the rules whose calls are held for approval. `@writes` and `SERVER/@writes` work too.',
  ),
  policy: policy.describe("It works like a server's `policy`, and names tools as `SERVER/GLOB`."),
};

export const profile = closedFields(PROFILE).refine(
  ({ allow }) => allow !== undefined,
  'needs "allow", such as ["files:read"]',
);

export const PROFILES = tableOf(profileName, profile);
