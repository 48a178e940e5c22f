// These checks cover what a client needs to sign in through the public URL: the metadata, the challenge and the
// Authorization header.
import { RESOURCE_METADATA_PATH } from '../../../auth/oauth/metadata.js';
import { quote } from '../../../platform/text.js';
import { type Finding, fault, ok } from '../findings.js';
import { probe } from '../probe.js';

const PING = { jsonrpc: '2.0', id: 1, method: 'ping' };

/** The documents from which a client learns where to sign in. Clients compare these values exactly. */
export async function checkMetadata(origin: string): Promise<Finding> {
  const documents = {
    '/.well-known/oauth-authorization-server': {
      issuer: origin,
      authorization_endpoint: `${origin}/oauth2/authorize`,
      token_endpoint: `${origin}/oauth2/token`,
    },
    '/.well-known/openid-configuration': { issuer: origin },
    [`${RESOURCE_METADATA_PATH}/mcp`]: { resource: `${origin}/mcp`, authorization_servers: [origin] },
    [RESOURCE_METADATA_PATH]: { resource: origin, authorization_servers: [origin] },
  };
  const problems = await Promise.all(
    Object.entries(documents).map(async ([path, expected]) => {
      const { status, json } = await probe(origin, { path });
      if (status !== 200) return `${path} answers ${status}`;
      const wrong = Object.entries(expected).find(
        ([key, value]) => JSON.stringify(json[key]) !== JSON.stringify(value),
      );
      if (!wrong) return undefined;
      const [key, value] = wrong;
      if (json[key] === undefined) return `${path} has no "${key}"`;
      return `${path} gives "${key}" as ${quote(String(json[key]), 200)}, not ${value}`;
    }),
  );
  const found = problems.filter((problem) => problem !== undefined);
  if (found.length === 0)
    return ok('url:metadata', `the OAuth metadata names ${origin} as issuer and resource`);
  return fault(
    'url:metadata',
    `clients cannot discover how to sign in: ${found.join('; ')}`,
    'Make the proxy pass all of /.well-known/ to the gateway, with Host unchanged, uncached and not rewritten.',
  );
}

/** Only a 401 that points at the metadata makes a client start to sign in. */
export async function checkChallenge(origin: string): Promise<Finding> {
  const { status, challenge } = await probe(origin, { path: '/mcp', body: PING });
  const expected = `resource_metadata="${origin}${RESOURCE_METADATA_PATH}/mcp"`;
  if (status !== 401) {
    return fault(
      'url:challenge',
      `/mcp answers a request without a token with ${status}, not 401`,
      'Make the proxy pass /mcp and its 401 on unchanged, and add no Authorization header of its own.',
    );
  }
  if (challenge.includes(expected))
    return ok('url:challenge', '/mcp asks for a sign-in with a 401 challenge');
  return fault(
    'url:challenge',
    challenge === ''
      ? 'the 401 from /mcp has no WWW-Authenticate header'
      : `the 401 from /mcp has the challenge ${quote(challenge, 200)}, without ${expected}`,
    'Make the proxy pass WWW-Authenticate and Host on unchanged, and not replace error pages.',
  );
}

/** The gateway's refusal tells a bad token from none, so a worthless one shows whether the header arrives. */
export async function checkAuthorization(origin: string): Promise<Finding> {
  const headers = { authorization: 'Bearer gatehouse-doctor' };
  const [withToken, without] = await Promise.all([
    probe(origin, { path: '/mcp', body: PING, headers }),
    probe(origin, { path: '/mcp', body: PING }),
  ]);
  // The bodies differ too, which still tells when a proxy drops the challenge.
  const arrived =
    withToken.status === 401 &&
    (withToken.challenge !== without.challenge ||
      JSON.stringify(withToken.json) !== JSON.stringify(without.json));
  if (arrived) return ok('url:authorization', 'the Authorization header gets through');
  return fault(
    'url:authorization',
    'the Authorization header does not reach the gateway, so clients are refused after they sign in',
    'Make the proxy pass Authorization on unchanged, and switch off any authentication of its own.',
  );
}
