// The log of a server's own output, with secrets masked and a rate limit.
import { LRUCache } from 'lru-cache';
import type { ServerSecrets } from '../../config/secrets.js';
import type { Clock } from '../../platform/clock.js';
import type { Output } from '../../platform/output.js';
import { hideSecrets } from '../../platform/text.js';
import { MessageMask } from './message-mask.js';

const LINES_PER_WINDOW = 100;
const WINDOW_MS = 10_000;
const LINE_LENGTH = 500;
/** Masking searches a whole text for each secret, and cutting it first could leave half of one. */
const MAX_SAMPLE_LENGTH = 64 * 1024;
const KEPT_LINES = 3;
const RECENT_LINES = 50;
/** Hiding a shorter argument would shred every line, and so give it away. */
const MIN_CONCEALED_LENGTH = 4;

export class ServerLog {
  /** Its latest lines on stderr, masked, for the dashboard. */
  readonly recent: string[] = [];
  /** This knows the server's own secrets, and masks its messages too. */
  readonly ownSecrets: MessageMask;
  readonly #name: string;
  readonly #secrets: readonly string[];
  /** The secret arguments of its latest calls, since servers log what they get. */
  #sent: LRUCache<string, true> | undefined;
  readonly #clock: Clock;
  readonly #output: Output;
  #windowEnd = 0;
  #written = 0;
  #lastLines: string[] = [];

  constructor(
    { name, secrets = [], ownSecrets = [] }: Partial<ServerSecrets> & { readonly name: string },
    clock: Clock,
    output: Output,
  ) {
    this.#name = name;
    this.ownSecrets = new MessageMask(ownSecrets);
    this.#secrets = secrets
      .flatMap((secret) => secret.split(/\r?\n/))
      .filter((line) => line !== '' && !ownSecrets.some(({ value }) => value === line))
      .sort((a, b) => b.length - a.length);
    this.#clock = clock;
    this.#output = output;
  }

  stderr(line: string): void {
    if (line.trim() === '') return;
    // Stack frames and a runtime's sign-off would crowd out the line that says what went wrong.
    if (!/^\s*(at |[{}^]\s*$|Node\.js v)|^\s+\w+: /.test(line)) {
      this.#lastLines = [...this.#lastLines.slice(1 - KEPT_LINES), line];
    }
    if (this.recent.push(this.mask(line).slice(0, LINE_LENGTH)) > RECENT_LINES) this.recent.shift();
    this.#write('says:', line);
  }

  noise(description: string, sample?: string): void {
    if (sample && sample.length > MAX_SAMPLE_LENGTH)
      this.#write(`wrote ${description}`, `(${sample.length} characters)`);
    else if (sample?.trim() !== '') this.#write(`wrote ${description}`, sample ?? '');
  }

  /** Logs a warning of the gateway's. It has the same rate limit, because the server can cause it at will. */
  warn(problem: string): void {
    this.#write(problem, '');
  }

  /** Returns its last lines on stderr, and forgets them. */
  takeLastLines(): string {
    return this.#lastLines
      .splice(0)
      .map((line) => this.mask(line).trim().slice(0, LINE_LENGTH))
      .join(' | ');
  }

  conceal(secrets: readonly string[]): void {
    for (const secret of secrets) {
      // It takes its memory at once, and most servers are never sent a secret.
      this.#sent ??= new LRUCache({ max: 1000, maxSize: 1_000_000, sizeCalculation: (_, key) => key.length });
      for (const spelling of [JSON.stringify(secret).slice(1, -1), ...secret.split(/\r?\n/)])
        if (spelling.length >= MIN_CONCEALED_LENGTH) this.#sent.set(spelling, true);
    }
  }

  mask(text: string): string {
    const masked = hideSecrets(this.ownSecrets.hide(text), this.#secrets);
    const repeated = [...(this.#sent?.keys() ?? [])].filter((secret) => masked.includes(secret));
    return hideSecrets(
      masked,
      repeated.sort((a, b) => b.length - a.length),
    );
  }

  #write(verb: string, text: string): void {
    const now = this.#clock.monotonic();
    if (now >= this.#windowEnd) {
      this.#windowEnd = now + WINDOW_MS;
      this.#written = 0;
    }
    if (++this.#written <= LINES_PER_WINDOW) {
      this.#output.warn(`server "${this.#name}" ${verb} ${this.mask(text).slice(0, LINE_LENGTH)}`.trimEnd());
    } else if (this.#written === LINES_PER_WINDOW + 1) {
      this.#output.warn(`server "${this.#name}" writes too much; its lines are left out for a few seconds`);
    }
  }
}
