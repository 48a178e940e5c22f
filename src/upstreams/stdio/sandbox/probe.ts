// The probe finds this system's sandbox, and trusts it only after it has kept a process from reading a file.
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Config } from '../../../config/config.js';
import type { Environment } from '../../../config/paths.js';
import { messageOf } from '../../../platform/operator-error.js';
import { createBubblewrap } from './bubblewrap/backend.js';
import type { SandboxBackend } from './plan.js';
import { findCommand } from './programs.js';

/** `problem` says why there is no sandbox, and how to get one. */
export type Availability = { readonly backend: SandboxBackend } | { readonly problem: string };

const PROBE_SECONDS = 20;
const READ_BOTH = 'for file in shown hidden; do read -r line < "$file" && echo "$line"; done';

/** Starts the probe if a server will need it. */
export function probeAhead({ servers }: Config, env: Environment): Promise<Availability> | undefined {
  const isNeeded = servers.some((server) => server.kind === 'stdio' && server.sandbox !== false);
  return isNeeded ? findSandbox(env) : undefined;
}

export async function findSandbox(env: Environment): Promise<Availability> {
  if (process.platform === 'darwin') {
    const { SEATBELT } = await import('./seatbelt.js');
    const failure = await probe(SEATBELT).catch(messageOf);
    return failure
      ? { problem: `Seatbelt does not work here (${failure}). Run the gateway outside any other sandbox` }
      : { backend: SEATBELT };
  }
  if (process.platform !== 'linux')
    return { problem: 'Gatehouse has none for this system. Run the gateway on Linux, as in WSL 2' };
  const program = findCommand('bwrap', { env, cwd: '/' });
  if (!program)
    return {
      problem:
        'bubblewrap is not installed. Install it, as with "sudo apt install bubblewrap" or "sudo dnf install bubblewrap", and restart Gatehouse',
    };
  const backend = createBubblewrap(program);
  const failure = await probe(backend).catch(messageOf);
  return failure
    ? { problem: `bubblewrap does not work here (${failure}). ${adviseOnNamespaces()}` }
    : { backend };
}

/** Returns what went wrong, if anything. */
async function probe(backend: SandboxBackend): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), 'gatehouse-probe-'));
  try {
    for (const name of ['shown', 'hidden']) writeFileSync(join(folder, name), `${name}\n`);
    const { child, signal } = backend.spawn({
      ...{ name: 'probe', command: '/bin/sh', args: ['-c', READ_BOTH], env: {}, cwd: folder },
      ...{ isStrict: false, read: [], write: [], files: [], readOnly: [], hasNetwork: true },
      listHidden: () => [join(folder, 'hidden')],
    });
    // The probe needs the event loop, so a stall such as a long migration counts as only one second.
    let seconds = 0;
    const deadline = setInterval(() => ++seconds >= PROBE_SECONDS && signal('SIGKILL'), 1000);
    const [read, complaint] = await Promise.all([
      child.stdout && text(child.stdout),
      child.stderr && text(child.stderr),
      once(child, 'exit'),
    ]).finally(() => clearInterval(deadline));
    if (read === 'shown\n') return undefined;
    return read ? 'it did not hide a file' : complaint?.split('\n')[0] || 'it ran nothing';
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function adviseOnNamespaces(): string {
  if (existsSync('/proc/sys/kernel/apparmor_restrict_unprivileged_userns') && !existsSync('/.dockerenv'))
    return 'Let it create user namespaces, with the AppArmor profile in docs/reference/sandbox.md, and restart Gatehouse';
  return 'Let it create namespaces, which a container or a service may forbid, as docs/reference/sandbox.md describes, and restart Gatehouse';
}
