// The certificate in use. It is replaced only by one that clients would accept, so a failed renewal changes nothing.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type Server } from 'node:tls';
import type { Services } from '../../auth/services.js';
import type { Notify } from '../../platform/notifier.js';
import { saveSetting } from '../../store/settings.js';

/** The key and the certificate are PEM text. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export class Certificate {
  /** The certificate must be for this host name or IP address. */
  readonly name: string;
  readonly #server: Server;
  readonly #services: Services;
  readonly #notify: Notify;
  #validity: { readonly from: number; readonly to: number } | undefined;

  constructor(name: string, server: Server, services: Services, notify: Notify) {
    this.name = name;
    this.#server = server;
    this.#services = services;
    this.#notify = notify;
  }

  /** New connections get this certificate. Throws an error that says what is wrong with it. */
  replace(pair: KeyPair): void {
    const { name } = this;
    const validity = validateKeyPair(pair, name, this.#services.clock.now());
    this.#server.setSecureContext(pair);
    this.#validity = validity;
    this.#record(null);
    this.#services.output.say(`gatehouse: the certificate for ${name} is valid until ${toDay(validity.to)}`);
  }

  /** The part of its lifetime that is left, which is 0 while there is no certificate. */
  get lifeLeft(): number {
    if (!this.#validity) return 0;
    const { from, to } = this.#validity;
    return (to - this.#services.clock.now()) / (to - from);
  }

  /** Tells the log and `notify`. The detail stays in the log, since it may name files. */
  report(problem: string, detail: string): void {
    const { output, publicSite } = this.#services;
    const effect =
      this.#validity && this.lifeLeft > 0
        ? `The one in use is valid until ${toDay(this.#validity.to)}`
        : 'HTTPS does not work until that is mended';
    const title = `the certificate for ${this.name} ${problem}`;
    output.warn(`warning: ${title}: ${detail}. ${effect}.`);
    if (this.lifeLeft <= 0) this.#record(`${title}: ${detail}.`);
    this.#notify({
      event: 'certificate',
      title: `The gateway's certificate ${problem}. ${effect}. The log has the cause.`,
      link: `${publicSite.origin}/dashboard`,
    });
  }

  /** `gatehouse setup` waits for this. HTTPS does not depend on it, so a store that fails is passed over. */
  #record(problem: string | null): void {
    saveSetting(this.#services.store.db, 'certificateState', { pid: process.pid, problem }).catch(() => {});
  }
}

/** Returns when the certificate is valid. Throws an error that says why clients would refuse it. */
export function validateKeyPair(pair: KeyPair, name: string, now: number): { from: number; to: number } {
  const certificate = parse(pair);
  const validity = { from: Date.parse(certificate.validFrom), to: Date.parse(certificate.validTo) };
  if (!(isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name)))
    throw new Error(`it is not for ${name}, the name in "publicUrl"`);
  if (validity.to <= now) throw new Error(`it expired on ${toDay(validity.to)}`);
  return validity;
}

function parse(pair: KeyPair): X509Certificate {
  try {
    createSecureContext(pair);
    const certificate = new X509Certificate(pair.cert);
    // OpenSSL takes a key of another type than the certificate's, and then fails each handshake.
    if (certificate.checkPrivateKey(createPrivateKey(pair.key))) return certificate;
  } catch {
    // OpenSSL's own messages, such as "no start line", help nobody.
  }
  throw new Error('it is not a PEM certificate with its own unencrypted key');
}

function toDay(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}
