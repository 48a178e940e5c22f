// This module declares the keys under `sso`.
import { fields, listOf, looseText, oneOf, text, wholeNumber } from './values.js';

// An item may be empty, so that `${VAR:-}` can make it optional.
export const SSO_ALLOW = {
  emails: listOf(
    text.regex(/^$|^[^\s@*,]+@[^\s@*,]+$/, 'must be one address, such as ada@example.com'),
  ).describe('It lets in the people who have these verified addresses.'),
  domains: listOf(
    text.regex(
      /^$|^[\w-]+(\.[\w-]+)*$/,
      'must be one exact domain, such as example.com, with no @ and no wildcard',
    ),
  ).describe(
    'It lets in the people whose verified address has one of these domains. A domain must match exactly.',
  ),
  groups: listOf(
    looseText.refine((name) => name !== '*', 'must name one group; there are no wildcards'),
  ).describe('It lets in the people whose groups claim has one of these values.'),
};

export const SSO = {
  issuer: text.meta({
    description:
      "It gives the provider's URL exactly as its discovery document spells it, including any trailing slash. It must be `https` unless it is loopback.",
    isRequired: true,
  }),
  clientId: looseText.meta({
    description: 'It gives the id under which the gateway is registered at the provider.',
    isRequired: true,
  }),
  clientSecret: looseText.meta({
    description:
      "It gives that client's secret. It is sent by HTTP Basic, or in the form if the provider offers only that.",
    isRequired: true,
  }),
  name: text.meta({
    description: 'It names the provider on the button, which reads "Sign in with" and this name.',
    defaultText: "the issuer's host",
  }),
  scopes: listOf(text).meta({
    description:
      'It lists the scopes to ask for. `openid` is always added. Most providers give a refresh token only for `offline_access`.',
    defaultText:
      '`openid`, `email` and `profile`, plus `groups` and `offline_access` if the provider lists them',
  }),
  groupsClaim: text
    .default('groups')
    .describe(
      "It names the claim that lists a person's groups. It may be a dotted path, such as `realm_access.roles`.",
    ),
  allow: fields(SSO_ALLOW).meta({
    description: 'It says who may sign in. It needs at least one entry, and one match is enough.',
    isRequired: true,
    section: SSO_ALLOW,
    isClosed: true,
    minProperties: 1,
  }),
  level: oneOf('admin', 'member', 'viewer').default('member').describe('It sets the level of new users.'),
  signInDays: wholeNumber(1, 365)
    .default(7)
    .describe(
      'It sets how long a user may go without the provider confirming them before they are suspended.',
    ),
  adminGroups: listOf(looseText)
    .default([])
    .describe(
      'It makes a user an admin while they are in one of these groups, unless you then lower their level. It lets nobody in by itself.',
    ),
};
