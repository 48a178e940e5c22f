// This module declares the keys that each type of server adds to its entry.
import { z } from 'zod';
import { OAUTH } from './oauth.js';
import { sandbox } from './sandbox.js';
import {
  closedFields,
  fields,
  listOf,
  looseText,
  MIB,
  names,
  nonEmptyText,
  oneOf,
  table,
  tableOf,
  text,
  trueOrFalse,
  wholeNumber,
} from './values.js';

export const variableName = text.regex(/^[^=\0]+$/, 'is not a variable name; write "NAME": "value"');

export const headerName = text.regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header name; write "Name": "value"');

export const STDIO = {
  command: nonEmptyText.meta({
    description:
      'It names the program, which is run without a shell. If there are no `args`, a plain line such as `npx -y notes-mcp` is split at its spaces.',
    defaultText: 'required',
    isTarget: true,
  }),
  args: listOf(looseText)
    .default([])
    .meta({ description: "It lists the program's arguments.", isTarget: true }),
  env: tableOf(variableName, looseText.nullable()).default(new Map()).meta({
    description:
      'It sets variables for the program. From the gateway it inherits only a few, such as `PATH`, `HOME`, `USER` and those for the locale and the proxy.',
    isTarget: true,
  }),
  envFile: nonEmptyText.meta({
    description:
      'It names a file of `NAME=value` lines, which are read as dotenv reads them. `env` wins over it. Put a value that has a `#` or a backslash in single quotes. A line that sets no variable and is not a comment is a fault.',
    isTarget: true,
  }),
  cwd: text.meta({
    description: "It sets the program's working folder.",
    defaultText: 'the project folder',
    isTarget: true,
  }),
  sandbox,
};

/** Remote servers and REST APIs both have this key. */
const HEADERS = {
  headers: tableOf(headerName, looseText.nullable()).default(new Map()).meta({
    description:
      "It sets headers that are sent with every request. A REST API's are also sent with the request for `spec`, if that is on the API's origin. Headers that the transport sets are dropped with a warning: `Mcp-*`, `Host`, `Accept`, `Content-Type`, `Last-Event-ID`, and those for framing and encoding.",
    isTarget: true,
  }),
};

const oauth = z.preprocess(
  (value) => (typeof value === 'boolean' ? new Map([['enabled', value]]) : value),
  fields(OAUTH),
);

export const HTTP = {
  url: text.meta({
    description:
      'It gives the server\'s `https` or `http` URL. The gateway speaks Streamable HTTP, and falls back to the older HTTP+SSE. With `"type": "sse"` it goes straight to that. A user and password in the URL are sent as a Basic `Authorization` header.',
    defaultText: 'required',
    isTarget: true,
  }),
  ...HEADERS,
  oauth: oauth.meta({
    description:
      'It says how the gateway signs in to the server. `false` switches OAuth off. A change holds from the next sign-in, or at once with client credentials.',
    defaultText: 'on, unless the entry has an `Authorization` header',
    section: OAUTH,
    alsoAccepts: trueOrFalse,
    isTarget: true,
  }),
  account: oneOf('shared', 'user').default('shared').meta({
    description:
      'With `shared`, everyone uses one OAuth sign-in at the server. With `user`, each user links their own account there.',
    restricts: true,
  }),
};

export const credentialKey = z.string(
  'must be a key or token in quotes, or { "username": …, "password": … }',
);

export const credentialLogin = closedFields({
  username: looseText.meta({ description: 'It gives the user for HTTP Basic.', isRequired: true }),
  password: looseText.describe("It gives that user's password."),
});

const operationFilter = closedFields({
  tags: names.describe("It lists globs over the operations' tags."),
  paths: listOf(nonEmptyText.regex(/^[/*]/, 'must start with "/", as the paths of the document do')).describe(
    "It lists globs over the document's paths.",
  ),
  operations: names.describe(
    'It lists globs over an `operationId`, a tool\'s own name, or a method and a path, as in `"DELETE /repos/*"`.',
  ),
});

export const OPENAPI = {
  spec: nonEmptyText.meta({
    description:
      'It names an OpenAPI 3.0, 3.1 or Swagger 2.0 document in JSON or YAML. It is a file, or an `https` or `http` URL.',
    defaultText: 'required',
    isTarget: true,
  }),
  baseUrl: nonEmptyText.meta({
    description:
      "It gives the URL that the document's paths are appended to, with any path such as `/api/v1`. A `spec` that is a file needs it.",
    defaultText: "the document's server, if that is on the origin of `spec`",
    isTarget: true,
  }),
  ...HEADERS,
  credentials: table.default(new Map()).meta({
    description:
      "It gives a credential for each security scheme in the document, under the scheme's name. A credential is a key or token, or an object with `username` and `password`.",
    accepts: tableOf(text, z.union([nonEmptyText, credentialLogin])),
    isTarget: true,
  }),
  oauth: oauth.meta({
    description:
      "It has the gateway get a bearer token by the client credentials grant, and send it with every call. It has the keys of a remote server's `oauth`, and needs `clientId`, `clientSecret`, and `tokenUrl` or `issuer`.",
    accepts: { type: 'object' },
    isTarget: true,
  }),
  include: operationFilter.meta({
    description:
      'It makes tools of the matching operations only. An operation matches if any glob does. A glob that matches nothing gets a warning.',
    defaultText: 'every operation',
    restricts: true,
  }),
  exclude: operationFilter.meta({
    description: 'It leaves out the matching operations. It wins over `include`.',
    restricts: true,
  }),
  maxAnswerBytes: wholeNumber(256, 64 * MIB)
    .default(100_000)
    .describe("It cuts the API's answer past this length."),
  pollMs: wholeNumber(1000, 86_400_000)
    .default(300_000)
    .describe('It sets how often a `spec` at a URL is fetched again to look for a change.'),
};

export const ATC = {
  socket: nonEmptyText.meta({
    description:
      "It names the daemon's Unix socket. Without it, the gateway tries `$XDG_RUNTIME_DIR/atc-daemon.sock` (or `~/.local/state/atc/atc-daemon.sock` if that variable is unset), and then the `socketPath` in `~/.local/state/atc/daemon.json`.",
    defaultText: 'found as atc finds it',
    isTarget: true,
  }),
  principals: tableOf(nonEmptyText, nonEmptyText).default(new Map()).meta({
    description:
      "It maps a client's redirect host, or an agent token's name, to the stable principal that the daemon sees.",
    restricts: true,
  }),
  ownerReach: trueOrFalse
    .default(false)
    .describe(
      "It serves an older daemon that knows no principals, and so cannot limit what a caller reaches. It is served to `owner` alone, with the owner's full reach.",
    ),
};
