// This module reads the `tls` section, which has the gateway serve its public URL over HTTPS itself.
import { isIP } from 'node:net';
import { isLoopbackHost } from '../platform/loopback.js';
import { ConfigFault, MissingValue } from './faults.js';
import { LETS_ENCRYPT, TLS } from './schema/tls.js';
import { closedFields, validate } from './schema/values.js';
import type { Table } from './table.js';
import { expandDeep, resolveInProject, type Variables } from './variables.js';

export interface TLSConfig {
  /** The certificate must be for this host name or IP address. */
  readonly name: string;
  /** Without one, every address is bound. */
  readonly host: string | undefined;
  readonly port: number;
  readonly source: CertificateFiles | ACMEAccount;
}

export interface CertificateFiles {
  readonly kind: 'files';
  readonly cert: string;
  readonly key: string;
}

export interface ACMEAccount {
  readonly kind: 'acme';
  readonly directory: string;
  readonly email: string | undefined;
}

const PATH = ['tls'];

export function readTLS(
  root: Table,
  publicUrl: string | undefined,
  variables: Variables,
): TLSConfig | undefined {
  const written = root.get('tls') ?? undefined;
  if (written === undefined) return undefined;
  const { acme, cert, key, host, port } = validate(
    closedFields(TLS),
    expandDeep(written, PATH, variables),
    PATH,
  );
  if (acme ? cert || key : !cert || !key)
    throw new ConfigFault(PATH, 'needs either "acme", as in { "acme": {} }, or both "cert" and "key"');
  const toFile = (path = '') => resolveInProject(path, variables);
  const source: TLSConfig['source'] = acme
    ? { kind: 'acme', directory: acme.directory ?? LETS_ENCRYPT, email: acme.email }
    : { kind: 'files', cert: toFile(cert), key: toFile(key) };
  // The sandbox hides every file that the config reads.
  if (source.kind === 'files') variables.onReadFile?.(source.key);

  if (!publicUrl?.startsWith('https:'))
    throw new MissingValue(
      PATH,
      'needs a "publicUrl" that starts with https://, such as https://mcp.example.com',
    );
  const url = new URL(publicUrl);
  const name = url.hostname.replace(/^\[|\]$/g, '');
  const isLoopback = isLoopbackHost(url.hostname);
  if (acme && (isIP(name) || (isLoopback && !acme.directory)))
    throw new ConfigFault(
      [...PATH, 'acme'],
      `needs a DNS name of yours in "publicUrl"; for ${name}, use "cert" and "key"`,
    );
  return {
    name,
    host: host ?? (isLoopback ? (isIP(name) ? name : '127.0.0.1') : undefined),
    port: port ?? Number(url.port || 443),
    source,
  };
}
