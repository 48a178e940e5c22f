// This module checks GATEHOUSE_DATABASE_URL, and explains why the database that it names cannot be used.
import { codeOf, messageOf, OperatorError } from '../platform/operator-error.js';
import { describeOutage, UNREACHABLE } from './outage.js';

const VARIABLE = 'GATEHOUSE_DATABASE_URL';

/** psql acts on these and the driver ignores them, so it would reach another database or check less than asked. */
const UNSUPPORTED =
  /^(dbname|hostaddr|service|passfile|sslcrl|sslcrldir|sslpassword|require_auth|requirepeer)=|^(gssencmode=require|requiressl=1|ssl_min_protocol_version=TLSv1.3)$/;

const VERIFYING_MODES = ['allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** Names the database without its credentials. Throws for a URL that is not PostgreSQL's. */
export function describeDatabase(databaseUrl: string): string {
  // The URL of a socket may have a user and no host, which only the driver's own parser takes.
  const url = URL.parse(databaseUrl) ?? URL.parse(databaseUrl.replace('@/', '@localhost/'));
  // With a bare "/", "?" or "#" in it, a part of the password would pass for the host or the database.
  const isSplit =
    url &&
    (url.pathname.includes('@') || url.hash || (!url.username && url.port && /^[^=]*@/.test(url.search)));
  if (!url || isSplit || url.host.includes(',') || !/^postgres(ql)?:\/\//.test(databaseUrl)) {
    throw new OperatorError(
      `${VARIABLE} is not a PostgreSQL URL with one host. Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, ` +
        'and percent-encode any of @ : / ? # % in the password.',
      2,
    );
  }
  checkParameters(url.searchParams);
  const host = url.searchParams.get('host') ?? (url.host || 'localhost');
  return `the PostgreSQL database "${url.pathname.slice(1) || url.username}" at ${host}`;
}

function checkParameters(parameters: URLSearchParams): void {
  const [unsupported] = [...parameters].find((pair) => UNSUPPORTED.test(pair.join('='))) ?? [];
  if (unsupported) {
    throw new OperatorError(
      `${VARIABLE} has "${unsupported}", which Gatehouse does not support. ` +
        'Remove it, and write postgres://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full.',
      2,
    );
  }
  if (![null, 'disable', 'no-verify', ...VERIFYING_MODES].includes(parameters.get('sslmode')))
    throw new OperatorError(
      `${VARIABLE} has an unknown sslmode. Write verify-full, no-verify or disable.`,
      2,
    );
}

/**
 * Rewrites psql's TLS parameters for the driver. Every mode that may encrypt is spelled out as verify-full, which
 * the driver takes it for today and may not in its next version.
 */
export function toDriverURL(databaseUrl: string): string {
  const [address, query] = databaseUrl.split(/\?(.*)/);
  // psql does not read a plus sign as a space.
  const parameters = new URLSearchParams(query?.replace(/(?<=\bpassword=[^&]*)\+/g, '%2B'));
  const mode =
    parameters.get('sslmode') ?? (parameters.get('channel_binding') === 'require' ? 'require' : '');
  const trustsSystem = parameters.get('sslrootcert') === 'system';
  if (trustsSystem) parameters.delete('sslrootcert');
  if (trustsSystem || (VERIFYING_MODES.includes(mode) && parameters.get('uselibpqcompat') !== 'true'))
    parameters.set('sslmode', 'verify-full');
  return `${address}?${parameters}`;
}

/** Whether the server or the way to it is at fault, and not our query. */
export function isDatabaseFault(error: unknown): boolean {
  return describeOutage(error) !== undefined || codeOf(error) === '42501';
}

/** Says what to do about a fault in reaching or using the database. */
export function explainDatabaseFault(error: unknown, databaseUrl: string): OperatorError {
  if (error instanceof OperatorError) return error;
  const cause = (codeOf(error) === UNREACHABLE && (error as Error).cause) || error;
  const code = codeOf(cause) ?? '';
  const reason = messageOf(cause) || code;
  return new OperatorError(
    `cannot use ${describeDatabase(databaseUrl)}: ${reason}. ${suggestFix(code, reason)}`,
  );
}

function suggestFix(code: string, reason: string): string {
  if (code === '28P01' || reason.startsWith('SASL')) return `Check the user and the password in ${VARIABLE}.`;
  if (reason.endsWith('no encryption'))
    return `Add sslmode=verify-full to ${VARIABLE}, or check the server's pg_hba.conf.`;
  if (code === '28000') return `Check the user and sslmode in ${VARIABLE}, and the server's pg_hba.conf.`;
  if (code === '3D000')
    return `Make it with "createdb --owner USER NAME", or correct its name in ${VARIABLE}.`;
  if (code === '42501' || code === '3F000')
    return 'Give this user the database, with "alter database NAME owner to USER", or connect as the user who owns its tables.';
  if (code === '42P07') return 'It holds tables of another program. Give Gatehouse an empty database.';
  if (code === '53300') return "Raise the server's max_connections: each replica takes up to 9.";
  if (code === '53100') return "Free some space on the server's disk, then try again.";
  if (code === '55P03') return 'Another program holds a lock in it. End that one, then try again.';
  if (reason.includes('does not support SSL'))
    return `Turn TLS on at the server, or write sslmode=disable in ${VARIABLE} to send everything unencrypted.`;
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return `Use the certificate's name in ${VARIABLE}, or write uselibpqcompat=true&sslmode=verify-ca&sslrootcert=FILE to check only its authority.`;
  if (/SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(code)) {
    return (
      `Unlike psql, Gatehouse verifies the server in every sslmode. Name its authority in ${VARIABLE} with ` +
      'sslmode=verify-full&sslrootcert=FILE, or write sslmode=no-verify to encrypt without verifying.'
    );
  }
  if (/CERT|SSL|TLS/.test(code) || /\bSSL\b/.test(reason) || code === 'ENOENT')
    return `Check the host, sslmode and sslrootcert in ${VARIABLE}.`;
  return `Check that the server is running and can be reached from here, and the host and port in ${VARIABLE}. A Unix socket is named with ?host=FOLDER.`;
}
