// This module declares the keys that other programs write in a server's entry. servers/translation.ts turns them
// into ours before the entry is read.

import { z } from 'zod';
import { findValue } from '../table.js';
import { OAUTH, scopeList } from './oauth.js';
import { HTTP, headerName, variableName } from './server-types.js';
import {
  listOf,
  looseText,
  MAX_TIMER_MS,
  milliseconds,
  names,
  numeric,
  oneOf,
  table,
  tableOf,
  text,
  trueOrFalse,
} from './values.js';

const MAX_SECONDS = Math.floor(MAX_TIMER_MS / 1000);
const NOT_SECONDS = `must be a number of seconds above 0, and at most ${MAX_SECONDS}`;

const seconds = numeric(z.number(NOT_SECONDS).positive(NOT_SECONDS).max(MAX_SECONDS, NOT_SECONDS)).transform(
  (value) => Math.ceil(value * 1000),
);

const approvalMode = oneOf('auto', 'prompt', 'writes', 'approve');
const variableToRead = text.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, such as "API_TOKEN"');

const likeHide = names.meta({ description: 'It works like `hide`, with exact names.', restricts: true });
const likeOnly = names.meta({ description: 'It works like `only`, with exact names.', restricts: true });
const likeURL = text.meta({ description: 'It works like `url`.', isTarget: true });
const helperCommand = text.meta({
  description: 'It is not supported. The command is not run, and gets a warning.',
  isTarget: true,
});

export const OTHER_SWITCH = {
  enabled: trueOrFalse.meta({ description: 'It works like `disabled` when it is `false`.', restricts: true }),
};

export const OTHER_SANDBOX = {
  sandboxEnabled: trueOrFalse.meta({
    description: 'It works like `sandbox` when it is `true`.',
    restricts: true,
  }),
};

export const OTHER_DENY_LISTS = {
  excludeTools: likeHide,
  disabledTools: likeHide,
  disabled_tools: likeHide,
  disallowedTools: likeHide,
  blockedTools: likeHide,
};

export const OTHER_ALLOW_LISTS = {
  includeTools: likeOnly,
  enabledTools: likeOnly,
  enabled_tools: likeOnly,
  allowedTools: likeOnly,
  tools: likeOnly.meta({
    description:
      "It works like `only`, with exact names, when it is a list. In Codex it holds each tool's settings: `enabled = false` hides the tool, and an `approval_mode` of `prompt` or `writes` holds its calls.",
    alsoAccepts: table,
  }),
};

export const OTHER_APPROVALS = {
  default_tools_approval_mode: approvalMode.meta({
    description: 'It works like `ask`. `prompt` holds every call, and `writes` is like `@writes`.',
    restricts: true,
  }),
};

/** These keys go under Codex's `tools.NAME`. */
export const CODEX_TOOL = { approval_mode: approvalMode };

export const OTHER_TIMEOUTS = {
  timeout: milliseconds.describe(
    'It works like `timeoutMs`. A value below 1000 is read as seconds, and any other as milliseconds.',
  ),
  tool_timeout_sec: seconds.describe('It works like `timeoutMs`, in seconds.'),
  startup_timeout_sec: seconds.describe('It works like `startupTimeoutMs`, in seconds.'),
  startup_timeout_ms: milliseconds.describe('It works like `startupTimeoutMs`.'),
};

export const OTHER_VARIABLES = {
  // Codex also takes `{ name = "TOKEN", source = "local" }`.
  env_vars: listOf(z.preprocess((item) => findValue(item, ['name']) ?? item, variableName)).meta({
    description: "It lists variables that are passed on to the program from the gateway's environment.",
    accepts: { type: 'array', items: { type: ['string', 'object'] } },
    isTarget: true,
  }),
};

export const OTHER_HEADERS = {
  http_headers: tableOf(headerName, looseText).meta({
    description: 'It works like `headers`.',
    isTarget: true,
  }),
  env_http_headers: tableOf(headerName, variableToRead).meta({
    description:
      "It maps a header's name to the variable that holds its value. A variable that is not set is passed over.",
    isTarget: true,
  }),
  bearer_token_env_var: variableToRead.meta({
    description: 'It names the variable that holds the token for an `Authorization: Bearer` header.',
    isTarget: true,
  }),
};

export const OTHER_HEADER_HELPERS = { headersHelper: helperCommand, http_headers_helper: helperCommand };

export const OTHER_SCOPES = {
  scopes: scopeList.meta({ description: 'It works like `oauth.scopes`.', isTarget: true }),
};

/** These keys go inside `oauth` or `auth`. */
export const OTHER_OAUTH = {
  client_id: looseText,
  CLIENT_ID: looseText,
  client_secret: looseText,
  CLIENT_SECRET: looseText,
  grant_type: OAUTH.grantType,
  scope: scopeList,
};

export const OTHER_PROGRAMS = {
  ...OTHER_DENY_LISTS,
  ...OTHER_ALLOW_LISTS,
  ...OTHER_SWITCH,
  ...OTHER_APPROVALS,
  ...OTHER_TIMEOUTS,
  ...OTHER_VARIABLES,
  httpUrl: likeURL,
  serverUrl: likeURL,
  ...OTHER_HEADERS,
  auth: HTTP.oauth.meta({
    description:
      'It works like `oauth` when it is an object. Both also take `client_id`, `CLIENT_ID`, `client_secret`, `CLIENT_SECRET`, `grant_type` and `scope`.',
    alsoAccepts: text,
  }),
  ...OTHER_SCOPES,
  ...OTHER_HEADER_HELPERS,
  authProviderType: text.meta({
    description: "It is not supported. Gemini's Google sign-ins get a warning and have no effect.",
    isTarget: true,
  }),
  ...OTHER_SANDBOX,
};
