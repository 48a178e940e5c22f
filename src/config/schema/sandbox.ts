// This module declares the `sandbox` key of a local server, and VS Code's form of it.
import { z } from 'zod';
import { parseHostPattern } from '../../platform/host-patterns.js';
import { closedFields, listOf, nonEmptyText, text, trueOrFalse } from './values.js';

const paths = listOf(
  nonEmptyText.regex(/^[^*]*$/, 'must be a file or a folder, without "*"; name the folder instead'),
);

const hosts = listOf(
  text.refine(
    (host) => parseHostPattern(host) !== undefined,
    'must be a host, such as "api.example.com", "*.example.com" or "example.com:8443"',
  ),
);

const sandboxRules = closedFields({
  read: paths.describe('It lists more files and folders that the server may read, and makes them read-only.'),
  write: paths.describe('It lists more files and folders that the server may read and write.'),
  network: z
    .union([trueOrFalse, hosts], 'must be true, false or a list of hosts, such as ["api.example.com"]')
    .meta({
      description:
        'With `true` the server has the whole network, this machine included. A list of `host`, `*.host` and `host:port` allows only those.',
      defaultText: '`false`',
    }),
  denyRead: paths.describe(
    'It lists paths that the server can neither read nor write, whatever contains them.',
  ),
  denyWrite: paths.describe('It lists paths that the server cannot write, whatever contains them.'),
  denyHosts: hosts.describe('It lists hosts that are refused although the list in `network` covers them.'),
});

export const sandbox = z
  .preprocess((value) => (value === true ? new Map() : value), sandboxRules)
  .meta({
    ...sandboxRules.meta(),
    description:
      "It confines the program. With `true` or an object, the server has only the system, its own program and the paths that its entry names. With `false` it is unconfined. VS Code's `filesystem` and `network` objects work here too.",
    defaultText: "on Linux, the gateway's own files and process are hidden",
    alsoAccepts: {
      anyOf: [
        { type: 'boolean' },
        {
          type: 'object',
          properties: { filesystem: { type: 'object' }, network: { type: 'object' } },
          additionalProperties: false,
        },
      ],
    },
    restricts: true,
  });

export const vsCodeSandbox = closedFields({
  filesystem: closedFields({ allowWrite: paths, denyRead: paths, denyWrite: paths }),
  network: closedFields({ allowedDomains: hosts, deniedDomains: hosts }),
});
