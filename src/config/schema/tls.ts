// This module declares the keys under `tls`.
import { bindAddress } from './addresses.js';
import { closedFields, nonEmptyText, text, wholeNumber } from './values.js';

export const LETS_ENCRYPT = 'https://acme-v02.api.letsencrypt.org/directory';

const ACME = {
  email: text
    .regex(/^[^\s@,]+@[^\s@,]+$/, 'must be one address, such as you@example.com')
    .describe('It gives the certificate authority an address at which to reach you.'),
  directory: text
    .refine((url) => URL.parse(url)?.protocol === 'https:', 'must be a URL that starts with https://')
    .meta({
      description: "It gives the URL of the certificate authority's ACME directory.",
      defaultText: "Let's Encrypt",
    }),
};

export const TLS = {
  acme: closedFields(ACME).meta({
    description:
      "It obtains and renews a certificate for the name in `publicUrl`. Setting it agrees to the certificate authority's terms of service.",
    section: ACME,
    isClosed: true,
  }),
  cert: nonEmptyText.describe(
    'It names a PEM file with the certificate and then its chain. It is read again when it changes.',
  ),
  key: nonEmptyText.describe("It names a PEM file with that certificate's unencrypted private key."),
  host: bindAddress.meta({
    description: 'It sets the address that HTTPS binds.',
    defaultText: 'every address, or loopback if `publicUrl` is loopback',
  }),
  port: wholeNumber(0, 65_535).meta({
    description: 'It sets the port that HTTPS binds. With `0` it takes a free one.',
    defaultText: 'the port of `publicUrl`',
  }),
};
