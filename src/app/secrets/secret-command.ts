// Runs the command of a secret manager.
import { execFile } from 'node:child_process';
import type { Environment } from '../../config/paths.js';
import { dropLastLineEnd, MAX_SECRET_BYTES, type SecretValue } from '../../config/secret-references.js';
import { messageOf } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';

interface RunOptions {
  readonly cwd: string;
  readonly env: Environment;
  readonly signal: AbortSignal;
}

/** A person may have to unlock the secret manager first. */
const TIMEOUT_SECONDS = 60;

/** Never rejects. A problem quotes nothing from stdout, which may hold part of the secret. */
export function runSecretCommand(
  name: string,
  [program = '', ...args]: readonly string[],
  { cwd, env, signal }: RunOptions,
): Promise<SecretValue> {
  // A secret manager needs its own variables, whatever they are called, but none of the gateway's.
  const { GATEHOUSE_SECRET: _key, GATEHOUSE_DATABASE_URL: _url, ...passed } = env;
  const limits = {
    timeout: TIMEOUT_SECONDS * 1000,
    maxBuffer: MAX_SECRET_BYTES,
    killSignal: 'SIGKILL',
  } as const;
  return new Promise<string>((resolve, reject) => {
    execFile(program, args, { cwd, env: passed, signal, ...limits }, (error, stdout, stderr) => {
      if (!error && stdout.trim() !== '') return resolve(stdout);
      const lastLine = stderr.trim().split('\n').at(-1);
      reject(
        new Error(
          `${error ? explain(error) : 'printed nothing'}${lastLine ? `, and said ${quote(lastLine, 300)}` : ''}`,
        ),
      );
    }).stdin?.end();
  }).then(
    (stdout) => ({ kind: 'found', value: dropLastLineEnd(stdout) }),
    (error) => ({
      kind: 'failed',
      problem: `the command ${quote(program)} of the secret ${name} ${messageOf(error)}; mend that, then run "gatehouse secrets refresh ${name}"`,
    }),
  );
}

function explain({ code, killed, signal }: { code?: unknown; killed?: boolean; signal?: unknown }): string {
  if (code === 'ENOENT') return 'was not found';
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return 'printed over 64 KiB';
  if (killed) return `did not finish within ${TIMEOUT_SECONDS} s`;
  return typeof code === 'number' ? `exited with code ${code}` : `failed (${code ?? signal})`;
}
