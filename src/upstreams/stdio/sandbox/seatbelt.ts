// The macOS sandbox, which runs a server under Seatbelt. A library writes the profile. A plan that the profile
// cannot express is refused.
import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { contains, followLinks } from '../../../platform/real-paths.js';
import { signalGroup } from '../orphans.js';
import type { SandboxBackend, SandboxPlan, ServerProcess } from './plan.js';

const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

/** Users' and services' data is in these. The rest of the disk counts as the system. */
const DATA_FOLDERS = [
  ...[
    '/Users',
    '/Volumes',
    '/System/Volumes/Data',
    '/Library/Keychains',
    '/opt/homebrew/var',
    '/usr/local/var',
  ],
  ...['/private/tmp', '/private/var/tmp', '/private/var/folders', '/private/var/root', '/private/var/log'],
];

export const SEATBELT: SandboxBackend = { isDefault: false, sharesLoopback: true, spawn: spawnInSandbox };

function spawnInSandbox(plan: SandboxPlan): ServerProcess {
  const script = buildSeatbeltScript(plan);
  // The system's temp folder is shared, so a server has one inside its own home.
  const home = plan.write.find((path) => path === plan.env.HOME);
  if (home) mkdirSync(join(home, 'tmp'), { recursive: true });
  const env = { ...plan.env, ...(home && { TMPDIR: join(home, 'tmp') }) };
  // A variable such as BASH_ENV must not reach the outer shell, which is unconfined. Its option -p sees to that.
  const child = spawn('/bin/bash', ['-p', '-c', script, 'sandbox', plan.command, ...plan.args], {
    cwd: plan.cwd,
    env,
    detached: true,
  });
  return { child, signal: (signal) => child.pid !== undefined && signalGroup(child.pid, signal) };
}

/** Returns a shell script that runs its arguments in the sandbox. */
export function buildSeatbeltScript(plan: SandboxPlan): string {
  if (plan.isStrict && plan.hasNetwork)
    throw new Error('on macOS, "network": true would open every Unix socket too. List its hosts instead');
  const [read, hidden, readOnly] = [plan.read, plan.listHidden(), plan.readOnly].map((paths) =>
    paths.map(followLinks),
  ) as [string[], string[], string[]];
  const write = [...plan.write, ...plan.files].map(followLinks);
  const protectedPaths = [...hidden, ...readOnly, ...read].filter((path) =>
    write.some((folder) => contains(folder, path)),
  );
  // The library lets a denial win over every grant inside it, and takes these characters for a pattern.
  const nested = protectedPaths.find((path) => write.some((folder) => contains(path, folder)));
  if (nested)
    throw new Error(`on macOS, it cannot write both around and inside ${nested}. Give it narrower folders`);
  const pattern = [...read, ...write, ...hidden, ...readOnly].find((path) => /[*?[\]]/.test(path));
  if (pattern)
    throw new Error(`on macOS, a sandbox cannot name ${pattern}. Use a path without *, ? and brackets`);

  const wrapped = wrapCommandWithSandboxMacOS({
    command: 'exec "$0" "$@"',
    binShell: '/bin/sh',
    needsNetworkRestriction: !plan.hasNetwork,
    httpProxyPort: plan.proxyPort,
    readConfig: {
      denyOnly: plan.isStrict ? [...DATA_FOLDERS, homedir(), ...hidden] : hidden,
      allowWithinDeny: [...read, ...write].filter((path) => !hidden.includes(path)),
    },
    writeConfig: { allowOnly: ['/dev/null', ...write], denyWithinAllow: protectedPaths },
  });
  // The library starts its command with proxy and temp variables of its own, which would replace the plan's.
  return `exec ${wrapped.slice(wrapped.indexOf(` ${SANDBOX_EXEC} -p `))} "$@"`;
}
