// These checks prove that the public URL reaches this gateway, and that a foreign Host does not.
import { describeClients, removeClient } from '../../../admin/clients.js';
import type { Installation } from '../../../admin/installation.js';
import { createID } from '../../../platform/secrets.js';
import { quote } from '../../../platform/text.js';
import type { Serving } from '../../../store/settings.js';
import { type Finding, fault, ok, warning } from '../findings.js';
import { type ProbeAnswer, probe } from '../probe.js';

const REACH = 'url:reach';

/** A name that is reserved never to exist. It goes only in a header, to the public URL. */
const FOREIGN_HOST = 'gatehouse-doctor.invalid';

/**
 * Registers a client through the URL, looks for it in our own store, and removes it. Metadata would prove less:
 * a forgotten gateway with the same public URL serves the same. Returns the answer if the client is not there.
 */
export async function checkIdentity(
  installation: Installation,
  origin: string,
): Promise<'ours' | ProbeAnswer> {
  const name = `gatehouse doctor ${createID(16)}`;
  const body = {
    client_name: name,
    redirect_uris: ['http://127.0.0.1/gatehouse-doctor'],
    token_endpoint_auth_method: 'none',
  };
  const [outcome] = await Promise.allSettled([probe(origin, { path: '/oauth2/register', body })]);
  const arrived = (await describeClients(installation)).filter((client) => client.name === name);
  for (const { id } of arrived) await removeClient(installation, id);
  if (outcome.status === 'rejected') throw outcome.reason;
  return arrived.length > 0 ? 'ours' : outcome.value;
}

/** Says what answered the registration in this gateway's place. */
export function explainOtherAnswer(
  { status, location, json }: ProbeAnswer,
  { origin, listening }: Serving,
): Finding {
  if (status === 403 && String(json.error_description).includes('allowedHosts')) {
    return fault(
      REACH,
      `the gateway behind ${origin} refuses the Host header that the proxy sends`,
      'Make the proxy pass Host on unchanged, or add its name to "allowedHosts". The stderr of "serve" has the name.',
    );
  }
  if (status === 429) {
    return warning(
      REACH,
      `${origin} is limiting registrations, so it could not be identified and was not tried further`,
      'Run doctor again in a minute. If this lasts, set "trustedProxies", so that callers are counted apart.',
    );
  }
  if (location !== undefined && status >= 300 && status < 400) {
    return fault(
      REACH,
      `${origin} redirects to ${quote(location.replace(/[?#].*/, ''), 200)}`,
      'Set "publicUrl" to the origin that finally answers, and keep login pages and bot challenges off it.',
    );
  }
  if (status >= 502 && status <= 504) {
    return fault(
      REACH,
      `the proxy at ${origin} answers ${status}: it does not reach the gateway`,
      `Point it at ${listening}. From a container, it cannot reach this machine's loopback address.`,
    );
  }
  const what =
    typeof json.client_id === 'string' ? 'another gateway or OAuth server' : `something else (${status})`;
  return fault(
    REACH,
    `${origin} is answered by ${what}, not by this gateway`,
    `Send every path of that name to ${listening}, with no login page or bot challenge in between.`,
  );
}

/** The gateway takes such a proxy's requests for those of clients on this machine. */
export async function checkRewrittenHost({ origin, localOrigin }: Serving): Promise<Finding> {
  const { json } = await probe(origin, { path: '/.well-known/oauth-authorization-server' });
  if (localOrigin === undefined || localOrigin === origin || json.issuer !== localOrigin)
    return ok('url:local-host', 'requests to the public URL count as public');
  return fault(
    'url:local-host',
    `the proxy rewrites Host to loopback and adds no forwarded header, so clients of ${origin} are told to sign in at ${localOrigin}`,
    'Make the proxy pass Host on unchanged (nginx: proxy_set_header Host $host), or set "localUrl": false and restart the gateway.',
  );
}

/** A proxy may turn a foreign Host away in any manner, so all that counts is whether our challenge comes back. */
export async function checkForeignHost(origin: string): Promise<Finding> {
  const request = { path: '/mcp', headers: { host: FOREIGN_HOST } };
  const answer = await probe(origin, request).catch(() => undefined);
  if (!answer?.challenge.includes('resource_metadata='))
    return ok('url:host', 'the public Host is accepted, and a foreign one is refused');
  return warning(
    'url:host',
    'a request for a foreign Host is served: the proxy takes any name and replaces it, which undoes the guard against DNS rebinding',
    'Make the proxy pass Host on unchanged (nginx: proxy_set_header Host $host), or serve only the public name.',
  );
}
