// This module runs the checks of the public URL in order, and explains a request that fails.
import type { Installation } from '../../../admin/installation.js';
import type { Config } from '../../../config/config.js';
import { ConnectFailed } from '../../../platform/connect-errors.js';
import { isLoopbackHost } from '../../../platform/loopback.js';
import { codeOf, messageOf } from '../../../platform/operator-error.js';
import { UNREACHABLE } from '../../../store/outage.js';
import type { Serving } from '../../../store/settings.js';
import { type Finding, fault, note, ok, warning } from '../findings.js';
import { checkAuthorization, checkChallenge, checkMetadata } from './discovery.js';
import { checkForeignHost, checkIdentity, checkRewrittenHost, explainOtherAnswer } from './identity.js';
import { checkRunningSSO } from './sso.js';
import { checkStream, checkWebSocket } from './streams.js';

/** Goes the way that a client goes, from this machine, through whatever stands in front of the running gateway. */
export async function checkPublicURL(
  config: Config,
  installation: Installation,
  running: Serving | undefined,
): Promise<Finding[]> {
  if (!running) {
    return [
      note(
        'url',
        'no gateway is running on this store, so the public URL was not tried',
        'Start "gatehouse serve", and run doctor again.',
      ),
    ];
  }
  return [...(await tryURL(config, installation, running)), ...checkSettings(config, running)];
}

async function tryURL(config: Config, installation: Installation, running: Serving): Promise<Finding[]> {
  const { dataDir, servers } = config;
  const { origin } = running;
  const attempt = (id: string, check: () => Promise<Finding>): Promise<Finding> =>
    check().catch((error) => explainFailure(id, error, running, config));

  const identity = await attempt('url:reach', async () => {
    const answer = await checkIdentity(installation, origin);
    return answer === 'ours'
      ? ok('url:reach', `${origin} reaches this gateway`)
      : explainOtherAnswer(answer, running);
  });
  // What another server answers says nothing about this gateway, and that server must get no token.
  if (identity.level !== 'ok') return [identity];

  const rewritten = await attempt('url:local-host', () => checkRewrittenHost(running));
  // Each later check would only fail for the same reason.
  if (rewritten.level !== 'ok') return [identity, rewritten];

  const [metadata, challenge, host, authorization] = await Promise.all([
    attempt('url:metadata', () => checkMetadata(origin)),
    attempt('url:challenge', () => checkChallenge(origin)),
    attempt('url:host', () => checkForeignHost(origin)),
    attempt('url:authorization', () => checkAuthorization(origin)),
  ]);
  const stream =
    authorization.level === 'fault'
      ? note(
          'url:stream',
          'event streams were not tried, because they need a token',
          'Mend the fault above first.',
        )
      : await attempt('url:stream', () => checkStream({ ...installation, dataDir }, origin));
  const hasTunnels = servers.some(({ kind }) => kind === 'tunnel');
  const webSocket = hasTunnels ? [await attempt('url:websocket', () => checkWebSocket(origin))] : [];
  const sso = await checkRunningSSO(config, origin);
  return [identity, metadata, challenge, host, authorization, stream, ...webSocket, ...sso];
}

function explainFailure(id: string, error: unknown, { origin, listening }: Serving, config: Config): Finding {
  const code = codeOf(error instanceof ConnectFailed ? error.cause : error) ?? '';
  // A fault of the store is not the URL's.
  if (code.startsWith('SQLITE_') || code === UNREACHABLE) throw error;
  return fault(
    id,
    `a request to ${origin} failed: ${messageOf(error).trim() || code}`,
    findFix(code, listening, config),
  );
}

function findFix(code: string, listening: string, { tls }: Config): string {
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN')
    return 'Check the spelling of "publicUrl", and that its name has a DNS record.';
  if (tls)
    return `Look for the certificate's state in the gateway's log, and check that port ${tls.port} is open. For a private authority, set NODE_EXTRA_CA_CERTS.`;
  if (/CERT|SIGNATURE|SSL|TLS|EPROTO/.test(code)) {
    return 'Give the proxy a valid certificate for that name, with its chain. For a private authority, set NODE_EXTRA_CA_CERTS.';
  }
  return `Start the proxy or tunnel, point it at ${listening}, and open its port. Some networks cannot reach their own public address; then try from outside.`;
}

function checkSettings(
  { publicUrl, tls, trustedProxies }: Config,
  { origin, listening }: Serving,
): Finding[] {
  const findings: Finding[] = [];
  if (publicUrl !== undefined && publicUrl !== origin) {
    findings.push(
      warning(
        'url:changed',
        `"publicUrl" is ${publicUrl}, but the running gateway serves ${origin}`,
        'Restart the gateway to apply it, without a --public-url that overrides it.',
      ),
    );
  }
  const { protocol, hostname, port } = new URL(origin);
  const isDirect = tls !== undefined || (protocol === 'http:' && port === new URL(listening).port);
  if (!isDirect && trustedProxies.length === 0) {
    findings.push(
      warning(
        'url:trusted-proxies',
        'a proxy seems to be in front and "trustedProxies" is empty, so all callers share one allowance of sign-ins',
        'List the proxy\'s address, as in "trustedProxies": ["127.0.0.1", "::1"], if it sets X-Forwarded-For. Then restart the gateway.',
      ),
    );
  }
  if (isLoopbackHost(hostname)) {
    findings.push(
      note(
        'url:local',
        `${origin} works only on this machine`,
        'For claude.ai or ChatGPT, set "publicUrl", and either set "tls" or put a tunnel or a proxy in front.',
      ),
    );
  }
  return findings;
}
