// The resolver fills a config's `${secret:NAME}` references from the store and from secret managers' commands.
import { isDeepStrictEqual } from 'node:util';
import { withStoreIfAny } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import { type Environment, projectDir } from '../../config/paths.js';
import type { SecretValue } from '../../config/secret-references.js';
import { backoffDelay } from '../../platform/backoff.js';
import { type Clock, sleep, systemClock, within } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import { describeDatabase } from '../../store/database-url.js';
import { openKeyring } from '../../store/keyring.js';
import type { Store } from '../../store/store.js';
import { readStoredSecrets, type StoredSecret } from '../../store/stored-secrets.js';
import { runSecretCommand } from './secret-command.js';

interface Run {
  readonly command: readonly string[];
  readonly finished: Promise<void>;
  /** The earlier result of the same command stands until this run has finished. */
  result: SecretValue | undefined;
}

/** A slower command holds up only the servers that use it, which start when it has finished. */
const PATIENCE_MS = 2000;
/** A secret manager may ask a person to unlock it at each try. */
const COMMAND_RETRIES = { firstMs: 10_000, longestMs: 900_000 };
const STORE_RETRY_MS = 1000;

export class SecretResolver {
  /** This is called when `resolve` may have something new to give. */
  onChange = (): void => {};
  readonly #config: Config;
  readonly #env: Environment;
  readonly #clock: Clock;
  readonly #runs = new Map<string, Run>();
  readonly #stopping = new AbortController();
  #stored: ReadonlyMap<string, StoredSecret> = new Map();
  #storeFault: string | undefined;

  constructor({ config, env, clock }: { config: Config; env: Environment; clock: Clock }) {
    this.#config = config;
    this.#env = env;
    this.#clock = clock;
  }

  /**
   * Returns the config with its secrets. A running gateway gives its `store`. `commands` says whether to skip
   * secret managers, to wait for them, or to wait only as long as a gateway should.
   */
  async resolve(config: Config, commands: 'skip' | 'wait' | 'start', store?: Store): Promise<Config> {
    if (config.secretUses.size === 0) return config;
    await this.#readStore(store);
    for (;;) {
      const running: Promise<void>[] = [];
      const resolved = config.withSecrets((name, command) => {
        if (!command) return this.#findStored(name);
        if (commands === 'skip') return { kind: 'unread' };
        const known = this.#runs.get(name);
        const run = known && isDeepStrictEqual(known.command, command) ? known : this.#run(name, command);
        if (!run.result) running.push(run.finished);
        return (
          run.result ?? { kind: 'failed', problem: `the command of the secret ${name} has not finished yet` }
        );
      });
      if (running.length === 0) return resolved;
      // The gateway's own settings are read only as it starts.
      const mustWait = commands === 'wait' || (!store && (resolved.serveFault ?? resolved.ssoFault));
      const finished = Promise.all(running);
      if (!(await (mustWait ? finished : within(this.#clock, PATIENCE_MS, finished)))) return resolved;
    }
  }

  /** Takes the news that a secret has changed in the store or in its secret manager. */
  refresh(name: string): void {
    const run = this.#runs.get(name);
    if (run) this.#run(name, run.command, run.result);
    this.onChange();
  }

  stop(): void {
    this.#stopping.abort();
  }

  #run(name: string, command: readonly string[], earlier?: SecretValue, failures = 0): Run {
    const options = { cwd: projectDir(this.#config.path), env: this.#env, signal: this.#stopping.signal };
    const finished = runSecretCommand(name, command, options).then((result) => {
      run.result = result;
      this.onChange();
      if (result.kind === 'found') return;
      void this.#after(backoffDelay(failures, COMMAND_RETRIES), () => {
        if (this.#runs.get(name) === run) this.#run(name, command, result, failures + 1);
      });
    });
    const run: Run = { command, finished, result: earlier };
    this.#runs.set(name, run);
    return run;
  }

  /** While the store is out of reach, the values that were read last stand. */
  async #readStore(store: Store | undefined): Promise<void> {
    const { dataDir } = this.#config;
    const read = ({ db }: Store) =>
      readStoredSecrets(db, () => openKeyring({ db, dataDir, secret: this.#env.GATEHOUSE_SECRET }));
    try {
      this.#stored = (await (store ? read(store) : withStoreIfAny(this.#config, read))) ?? new Map();
      this.#storeFault = undefined;
    } catch (error) {
      this.#storeFault = messageOf(error);
      void this.#after(STORE_RETRY_MS, () => this.onChange());
    }
  }

  #findStored(name: string): SecretValue {
    const { dataDir, databaseUrl } = this.#config;
    const secret = this.#stored.get(name);
    const fix = `run "gatehouse secrets set ${name}"`;
    if (secret?.value !== undefined) return { kind: 'found', value: secret.value };
    if (secret)
      return { kind: 'failed', problem: `the secret ${name} was sealed with a key that is lost; ${fix}` };
    if (this.#storeFault)
      return { kind: 'failed', problem: `the secret ${name} cannot be read: ${this.#storeFault}` };
    const place = databaseUrl ? describeDatabase(databaseUrl) : dataDir;
    return { kind: 'unset', problem: `the secret ${name} is not set in ${place}; ${fix}` };
  }

  async #after(ms: number, task: () => void): Promise<void> {
    await sleep(this.#clock, ms, this.#stopping.signal);
    if (!this.#stopping.signal.aborted) task();
  }
}

/** Resolves a config once, for a command other than `serve`. */
export function resolveSecrets(config: Config, commands: 'skip' | 'wait'): Promise<Config> {
  const resolver = new SecretResolver({ config, env: process.env, clock: systemClock });
  return resolver.resolve(config, commands).finally(() => resolver.stop());
}
