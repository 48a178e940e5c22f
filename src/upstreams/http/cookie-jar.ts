// The cookies of one connection to a remote server. This module loads undici, so load it with `import()`.
import { parseCookie } from 'undici';
import type { Clock } from '../../platform/clock.js';

/** Servers refuse a request whose headers are much longer. */
const MAX_CHARACTERS = 7000;

/** A connection has one origin and one URL, so a cookie's Domain, Path and Secure decide nothing. */
export class CookieJar {
  readonly #clock: Clock;
  readonly #configured: string | undefined;
  readonly #cookies = new Map<string, { value: string; expiresAt: number }>();
  #isFrozen = false;

  /** `configured` is the entry's own Cookie header, whose cookies a server cannot replace. */
  constructor(clock: Clock, configured: string | undefined) {
    this.#clock = clock;
    this.#configured = configured;
  }

  /** From now on a response can change only when a cookie expires. */
  freeze(): void {
    this.#isFrozen = true;
  }

  store(setCookie: string | readonly string[]): void {
    if (!this.#isFrozen) this.#dropExpired();
    for (const line of [setCookie].flat()) {
      const { name = '', value = '', maxAge, expires } = parseCookie(line) ?? {};
      if (name === '' || !this.#mayStore(name, value)) continue;
      const expiresAt = maxAge === undefined ? Number(expires) : this.#clock.now() + maxAge * 1000;
      this.#cookies.set(name, { value, expiresAt: Number.isNaN(expiresAt) ? Infinity : expiresAt });
    }
  }

  toHeader(): string | undefined {
    if (this.#cookies.size === 0) return this.#configured;
    const now = this.#clock.now();
    const live = [...this.#cookies].flatMap(([name, { value, expiresAt }]) =>
      expiresAt > now ? `${name}=${value}` : [],
    );
    return [this.#configured ?? [], live].flat().join('; ') || undefined;
  }

  #dropExpired(): void {
    const now = this.#clock.now();
    for (const [name, { expiresAt }] of this.#cookies) if (expiresAt <= now) this.#cookies.delete(name);
  }

  #mayStore(name: string, value: string): boolean {
    if (this.#isFrozen && this.#cookies.get(name)?.value !== value) return false;
    if (this.#configured?.split(';').some((pair) => pair.trim().startsWith(`${name}=`))) return false;
    let size = name.length + value.length;
    for (const [other, kept] of this.#cookies) if (other !== name) size += `${other}=${kept.value}; `.length;
    return size <= MAX_CHARACTERS;
  }
}
