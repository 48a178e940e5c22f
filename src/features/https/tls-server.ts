// The TLS server completes handshakes, and hands each connection to the gateway's listener.
import type { AddressInfo } from 'node:net';
import { createServer, type SecureContext, type TLSSocket } from 'node:tls';
import type { TLSConfig } from '../../config/tls.js';
import { formatAddress } from '../../http/listener.js';
import { createNotifier } from '../../platform/notifier.js';
import { codeOf, OperatorError } from '../../platform/operator-error.js';
import type { Feature, FeatureContext } from '../feature.js';
import { startRenewing } from './acme-renewal.js';
import { Certificate } from './certificate.js';
import { watchCertificateFiles } from './certificate-files.js';

const HANDSHAKE_MS = 10_000;
/** A certificate authority asks for this protocol to check that we control the name (RFC 8737). */
const ACME_PROTOCOL = 'acme-tls/1';

/** A certificate that fails does not stop the start, because the local URL works without one. */
export async function startTLSServer(
  tls: TLSConfig,
  { config, services, listener, onStop }: FeatureContext,
): Promise<Feature> {
  const { clock, output } = services;
  const { name, host, source } = tls;
  let proof: SecureContext | undefined;
  const server = createServer({
    noDelay: true,
    handshakeTimeout: HANDSHAKE_MS,
    ALPNCallback(this: TLSSocket, { protocols }) {
      if (!proof || !protocols.includes(ACME_PROTOCOL))
        return protocols.find((each) => each.startsWith('http/1.'));
      this.setKeyCert(proof);
      return ACME_PROTOCOL;
    },
  });
  const certificate = new Certificate(name, server, services, createNotifier(config, clock, output));
  const renewal: { stop(): unknown; runNow?(): void } =
    source.kind === 'acme'
      ? await startRenewing(source, certificate, services, (challenge) => {
          proof = challenge;
        })
      : watchCertificateFiles(source, certificate, clock);
  onStop(renewal.stop);

  await new Promise<void>((resolve, reject) => {
    server.once('error', (error) => reject(explainListenFault(error, tls)));
    server.listen({ host, port: tls.port, backlog: 4096 }, resolve);
  });
  listener.addTLSServer(server);
  const { address, port } = server.address() as AddressInfo;
  return {
    ports: [port],
    notice: `HTTPS is on ${formatAddress(address, port)}`,
    onServing: () => renewal.runNow?.(),
  };
}

function explainListenFault(error: Error, { port }: TLSConfig): OperatorError {
  const fix =
    {
      EADDRINUSE:
        'it is already in use. Stop the program that holds it, or remove "tls" and let that be your proxy',
      EACCES:
        `this user may not use it. Allow that with "sudo sysctl net.ipv4.ip_unprivileged_port_start=${port}", ` +
        'or forward it to a port above 1023 and set that as "tls.port"',
    }[codeOf(error) ?? ''] ?? `${error.message}. Set "tls.host" to an address of this machine`;
  return new OperatorError(`cannot serve HTTPS on port ${port}: ${fix}.`);
}
