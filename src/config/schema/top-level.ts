// This module declares the keys at the top level of the config.
import { allowedHost, allowedOrigin, bindAddress, publicOrigin, trustedProxy } from './addresses.js';
import { LIMITS } from './limits.js';
import { PROFILES } from './profiles.js';
import { SECRETS } from './secrets.js';
import { SSO } from './sso.js';
import { TLS } from './tls.js';
import {
  listOf,
  looseBoolean,
  nonEmptyText,
  oneOf,
  table,
  text,
  trueOrFalse,
  wholeNumber,
} from './values.js';
import { WEBHOOKS } from './webhooks.js';

const port = wholeNumber(0, 65_535);

/** A setting can also be given as a variable, so that `publicUrl` is GATEHOUSE_PUBLIC_URL, and some as a flag. */
export const SETTINGS = {
  dataDir: nonEmptyText.meta({
    description: 'It names the folder for the SQLite database and the key.',
    defaultText: 'a folder for each config',
    accepts: text,
  }),
  host: bindAddress.default('127.0.0.1').describe('It sets the address that the gateway binds.'),
  port: port.default(8414).describe('It sets the port that the gateway binds. With `0` it takes a free one.'),
  metricsHost: bindAddress
    .default('127.0.0.1')
    .describe('It sets the address that the metrics listener binds.'),
  metricsPort: port.meta({
    description: 'It serves Prometheus metrics on this port. With `0` it takes a free one.',
    defaultText: 'no metrics',
  }),
  publicUrl: publicOrigin.meta({
    description:
      'It gives the origin that clients connect to. It must be `https` unless it is loopback. A trailing `/` or `/mcp` is dropped.',
    defaultText: '`http://localhost:<port>`',
    examples: ['https://mcp.example.com'],
  }),
  localUrl: looseBoolean.default(true).meta({
    description:
      'It serves `http://localhost:<port>` beside `publicUrl`, with sign-ins of its own. Switch it off for a proxy that rewrites `Host` to loopback and adds no forwarded header.',
    restricts: true,
  }),
  allowedHosts: listOf(allowedHost)
    .default([])
    .describe(
      "It lists the `Host` values to accept besides the public URL's and loopback. Each may have a port. There are no wildcards.",
    ),
  allowedOrigins: listOf(allowedOrigin)
    .default([])
    .describe(
      "It lists the browser origins that may call MCP besides the gateway's own, loopback, claude.ai and chatgpt.com.",
    ),
  trustedProxies: listOf(trustedProxy).meta({
    description:
      'It lists the addresses and CIDR ranges whose forwarded headers are believed. Those headers are used for rate limits only.',
    defaultText: 'loopback if `host` is loopback and `publicUrl` is https without `tls`, and otherwise none',
  }),
  logFormat: oneOf('text', 'json').default('text').describe('It sets the format of the log on stderr.'),
  refreshReuse: oneOf('revoke', 'refuse').default('revoke').meta({
    description:
      'It says what happens when a rotated refresh token is used again too late. `revoke` revokes its grant, and `refuse` only fails the request.',
    restricts: true,
  }),
  refreshReuseSeconds: wholeNumber(0, 3600).default(60).meta({
    description: 'It sets how long a rotated refresh token still answers with its successor.',
    restricts: true,
  }),
  clientMetadataDocuments: looseBoolean.default(true).meta({
    description:
      "It accepts the `https` URL of a client's metadata document as that client's id. It takes effect only with an `https` public URL.",
    restricts: true,
  }),
};

export const AUDIT = {
  bodies: trueOrFalse
    .default(false)
    .describe(
      "It also keeps each call's arguments and structured result, up to `limits.auditBodyBytes`. Fields that are marked `writeOnly` are masked.",
    ),
};

/** Only the file can set these keys. */
export const FILE_ONLY = {
  audit: table.meta({ description: 'It says what the audit trail keeps.', section: AUDIT }),
  notify: text.meta({
    description:
      "It names an `https` or `http` URL, such as an ntfy topic or a Slack or Discord webhook, that gets a POST when something needs a person: a held call, a new or withheld tool, a server that is down or needs a sign-in, or a certificate that fails. The one URL hears of every user's held calls. It is never printed or logged. Codex's own `notify`, which is a list, is ignored.",
    accepts: {
      anyOf: [
        { type: 'string', examples: ['https://ntfy.example.com/topic'] },
        { type: 'array', items: { type: 'string' } },
      ],
    },
  }),
  secrets: SECRETS.meta({
    description:
      'It maps the name of a [secret](secrets.md#secret-managers) to the command that prints it, as in `{ "KEY": { "command": ["op", "read", "op://home/tracker/key"] } }`.',
    reloads: true,
  }),
  tls: table.meta({
    description:
      'It has the gateway serve `publicUrl` over [HTTPS](../guides/https.md) itself, with no proxy in front.',
    section: TLS,
    isClosed: true,
  }),
  profiles: PROFILES.meta({
    description:
      'It maps the name of a [profile](../guides/profiles.md) to its rules, as in `{ "work": { "allow": ["files:read"] } }`. The `profiles` of Codex and Zed are ignored.',
    reloads: true,
  }),
  sso: table.meta({
    description:
      'It lets a team sign in through its OpenID Connect provider. The provider must allow the redirect URI `<publicUrl>/oauth2/callback/sso`.',
    section: SSO,
    isClosed: true,
  }),
  webhooks: table.meta({
    description:
      'It turns on the webhook inbox and its built-in server, `webhooks`. An empty object is enough. Without the key, `/hooks/…` and `/forward` answer 404.',
    section: WEBHOOKS,
    reloads: true,
  }),
  limits: table.meta({
    description: 'It bounds what clients and servers may use.',
    section: LIMITS,
    isClosed: true,
    restricts: true,
  }),
};

export const TOP_LEVEL = { ...SETTINGS, ...FILE_ONLY };
