import { execFile } from 'node:child_process';
import { COMMAND_LINE } from '../../src/admin/context.js';
import { setSecrets } from '../../src/admin/secrets.js';
import { loadConfig } from '../../src/config/loader.js';
import { systemClock } from '../../src/platform/clock.js';
import { openKeyring } from '../../src/store/keyring.js';
import { fixture, MAIN } from '../harness/gateway.js';
import { openStore } from '../harness/store.js';

export const KEY = 'k3y-0f-twenty-four-chars';

/** Runs a command with this on its stdin. */
export function pipeInto({ dir, env }, input: string | Buffer, ...args) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [MAIN, ...args], { cwd: dir, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    )
      .stdin.on('error', () => {})
      .end(input);
  });
}

/** Does what `secrets set` does, without the cost of a process. */
export async function storeSecrets({ dir, env, dataDir }, values: Record<string, string>) {
  const store = await openStore(dataDir, systemClock, env.GATEHOUSE_DATABASE_URL);
  const context = {
    store,
    clock: systemClock,
    actor: COMMAND_LINE,
    config: loadConfig({ flags: {}, env, cwd: dir }),
    openKeyring: () => openKeyring({ db: store.db, dataDir, secret: env.GATEHOUSE_SECRET }),
  };
  await setSecrets(context, new Map(Object.entries(values))).finally(() => store.close());
}

/** A fixture server with this `env`. Values of under 16 characters stay readable in what `about` returns. */
export const withEnv = (env: object, entry = {}) => fixture({ record: '' }, { env, ...entry });

/** What a fixture server says of its process, or nothing while it is down. */
export async function about(client, server: string) {
  const { result } = await client.call(`${server}_about`);
  return result && !result.isError ? JSON.parse(result.content[0].text) : undefined;
}
