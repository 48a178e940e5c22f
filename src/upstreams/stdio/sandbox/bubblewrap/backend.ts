// The Linux sandbox, which runs a server under bubblewrap.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Duplex } from 'node:stream';
import { json } from 'node:stream/consumers';
import { signalGroup } from '../../orphans.js';
import type { SandboxBackend, SandboxPlan, ServerProcess } from '../plan.js';
import { keepGuarded } from './guard.js';
import { arrangeMounts, SCAFFOLD } from './mounts.js';
import { keepLinked } from './stand-ins.js';

/** bubblewrap reads its options from one descriptor, reports its process on the next, and waits on the last. */
const [OPTIONS, INFO, HOLD] = [4, 5, 6];

/** With these, root could undo a mount or go round one. */
const ESCAPING_CAPABILITIES = ['SYS_ADMIN', 'SYS_PTRACE', 'SYS_MODULE', 'SYS_RAWIO', 'DAC_READ_SEARCH'];

export function createBubblewrap(program: string): SandboxBackend {
  return { isDefault: true, spawn: (plan) => spawnInSandbox(program, plan) };
}

function spawnInSandbox(program: string, plan: SandboxPlan): ServerProcess {
  const mounts = arrangeMounts(plan);
  const options = [
    ...['--die-with-parent', '--new-session', '--unshare-pid', '--info-fd', String(INFO)],
    ...(plan.isStrict ? ['--unshare-ipc', '--unshare-uts'] : []),
    ...(plan.hasNetwork ? [] : ['--unshare-net']),
    ...limitCapabilities(plan),
    ...mounts.options,
    // Asking for a /dev makes bubblewrap mount as the root of an outer user namespace, which the guard can enter.
    ...['--dev', `${SCAFFOLD}/dev`, '--file', String(HOLD), `${SCAFFOLD}/hold`, '--proc', '/proc'],
    ...mounts.lastOptions,
    ...['--chdir', plan.cwd],
    // A variable such as LD_PRELOAD must not reach bubblewrap itself, which starts unconfined.
    ...Object.entries(plan.env).flatMap(([name, value]) =>
      value === undefined ? [] : ['--setenv', name, value],
    ),
  ];
  const watchers = mounts.standIns.map(keepLinked);
  const child = spawn(program, ['--args', String(OPTIONS), '--', ...buildCommandLine(plan)], {
    cwd: plan.cwd,
    env: {},
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', plan.hasIPC ? 'ipc' : 'ignore', 'pipe', 'pipe', 'pipe'],
  });
  const stopWatching = (): void => {
    for (const watcher of watchers.splice(0)) watcher.close();
  };
  child.once('exit', stopWatching).once('error', stopWatching);
  const { pid } = child;
  if (pid === undefined) return { child, signal: () => false };
  findPipe(child, OPTIONS).end(options.map((option) => `${option}\0`).join(''));

  /** This is the sandbox's first process, by its id out here. It leads the group of all that runs inside. */
  let init: number | undefined;
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  const kill = (): boolean => signalGroup(pid, 'SIGKILL');
  const hold = findPipe(child, HOLD);
  const launched = json(findPipe(child, INFO))
    .then((info) => {
      if (!isRunning()) return;
      init = (info as { 'child-pid': number })['child-pid'];
      watchers.push(keepGuarded(init, plan, child));
      hold.destroy();
    })
    // It has failed, and its stderr says why.
    .catch(kill);
  child.once('exit', () => hold.destroy());

  return {
    child,
    launched,
    // All inside is killed when bubblewrap ends, so a signal that leaves time to tidy up must pass it by.
    signal: (signal) => (signal !== 'SIGKILL' && init && isRunning() && signalGroup(init, signal)) || kill(),
  };
}

/** bubblewrap adds PWD to the environment. `env` takes that out again, but would take a command with = for a variable. */
function buildCommandLine({ command, args, env }: SandboxPlan): string[] {
  const keepsPWD = env.PWD !== undefined || command.includes('=');
  return [...(keepsPWD ? [] : ['/usr/bin/env', '-u', 'PWD', '--']), command, ...args];
}

/** Other users have no capabilities inside. Root keeps its access to other users' files among those that it gets. */
function limitCapabilities({ isStrict }: SandboxPlan): string[] {
  if (process.getuid?.() !== 0) return [];
  if (isStrict) return ['--cap-drop', 'ALL', '--cap-add', 'CAP_DAC_OVERRIDE'];
  return ESCAPING_CAPABILITIES.flatMap((name) => ['--cap-drop', `CAP_${name}`]);
}

function findPipe(child: ChildProcess, descriptor: number): Duplex {
  return (child.stdio.at(descriptor) as Duplex).on('error', () => {}).resume();
}
