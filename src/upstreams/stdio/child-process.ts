// One child process: its streams, and how it is started and stopped.
import { accessSync, constants, statSync } from 'node:fs';
import { constants as system } from 'node:os';
import type { StdioServerConfig } from '../../config/config.js';
import { within } from '../../platform/clock.js';
import { codeOf, messageOf } from '../../platform/operator-error.js';
import type { Channel } from '../mcp/dialer.js';
import { Peer } from '../mcp/peer.js';
import type { ServerLog } from '../mcp/server-log.js';
import type { UpstreamContext } from '../upstream.js';
import { createChildInput } from './child-input.js';
import { readChildOutput } from './child-output.js';
import { recordChild } from './orphans.js';
import type { ServerProcess } from './sandbox/plan.js';
import type { Sandbox } from './sandbox/sandbox.js';

export interface StdioContext extends UpstreamContext {
  /** Where children are noted, so that those of a killed gateway can be ended. */
  readonly dataDir: string | undefined;
  readonly sandbox: Sandbox;
}

export interface Child extends Channel {
  /** This is false if the command could not be run at all. */
  readonly started: boolean;
}

const GRACE_MS = 2000;
const LAST_OUTPUT_MS = 200;
const STDERR_LINE_BYTES = 64 * 1024;

/** Starts one process and frames its streams. Throws if the system refuses the command outright. */
export function spawnChild(
  start: () => ServerProcess,
  config: StdioServerConfig,
  context: StdioContext,
  log: ServerLog,
): Child {
  const { clock, output, dataDir, maxMessageBytes } = context;
  const { child, signal: signalChild } = start();
  child.on('error', () => {});
  const { stdin, stdout, stderr } = child;
  if (!stdin || !stdout || !stderr)
    throw new Error('the system has no file descriptors left; raise "ulimit -n"');
  for (const stream of [stdin, stdout, stderr]) stream.on('error', () => {});

  const forget =
    child.pid && dataDir ? recordChild(config.name, child.pid, { dataDir, clock, output }) : undefined;

  const input = createChildInput(stdin, clock, config.timeoutMs);
  const peer = new Peer({
    send(message, request) {
      if (!request) return input.sendAside(message);
      if (!input.send(message)) return false;
      messages.expectReply();
      diagnostics.expectReply();
      return true;
    },
    onNoise: (description, sample) => log.noise(description, sample),
    mask: log.ownSecrets,
  });
  const messages = readChildOutput(stdout, clock, {
    maxBytes: maxMessageBytes,
    onLine: (line) => peer.receive(line),
    onOversized: (envelope) => peer.receiveOversized(envelope, maxMessageBytes),
  });
  const diagnostics = readChildOutput(stderr, clock, {
    maxBytes: STDERR_LINE_BYTES,
    onLine: (line) => log.stderr(line),
    onOversized: () => log.noise('an overlong line to stderr'),
  });
  stderr.on('end', diagnostics.endLine);
  child.once('exit', messages.release).once('exit', diagnostics.release);

  const exited = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(explainSpawnFault(error, config)));
    child.once('exit', (code, signal) => resolve(describeExit(code, signal)));
  });
  const closed = new Promise((resolve) => child.once('close', resolve));
  const fellSilent = new Promise<string>((resolve) =>
    stdout.once('end', () => resolve('it closed its stdout')),
  );
  const cutOff = Promise.race([fellSilent, input.lost]).then(
    async (how) => (await within(clock, LAST_OUTPUT_MS, exited)) ?? how,
  );
  const ended = Promise.race([exited, cutOff]).then(async (how) => {
    // Its last answers may still be in the pipe, which a process that it started can hold open for good.
    await within(clock, LAST_OUTPUT_MS, closed);
    peer.close('the server stopped during the call, which may or may not have run');
    return how;
  });

  /** Closes stdin, then signals the process group until nothing is left of it. */
  async function stop(): Promise<void> {
    input.end();
    await within(clock, GRACE_MS, exited);
    if (signalChild('SIGTERM')) {
      await within(clock, GRACE_MS, closed);
      signalChild('SIGKILL');
    }
    await within(clock, GRACE_MS, ended);
    for (const stream of [stdin, stdout, stderr]) stream?.destroy();
    forget?.();
    process.off('exit', killNow).setMaxListeners(process.getMaxListeners() - 1);
  }

  function killNow(): void {
    signalChild('SIGKILL');
    forget?.();
  }
  // One listener for each child is no leak, though Node would warn of one.
  process.setMaxListeners(process.getMaxListeners() + 1).on('exit', killNow);

  let stopping: Promise<void> | undefined;
  const stopOnce = (): Promise<void> => (stopping ??= stop());
  return { peer, started: child.pid !== undefined, ended, stop: stopOnce, retire: stopOnce };
}

/** A sandbox reports a signal as a shell does, by a code above 128. */
function describeExit(code: number | null, signal: string | null): string {
  const [coded] = Object.entries(system.signals).find(([, number]) => number + 128 === code) ?? [];
  const name = signal ?? coded;
  return name ? `it was ended by ${name}` : `it exited with code ${code}`;
}

export function explainSpawnFault(error: unknown, { command, cwd }: StdioServerConfig): string {
  const folderFault = findFolderFault(cwd);
  if (folderFault) return `its folder ${cwd} ${folderFault}, or correct "cwd"`;
  if (codeOf(error) === 'EACCES')
    return `the command "${command}" may not be run. Make it executable (chmod +x)`;
  if (codeOf(error) !== 'ENOENT') return `the command "${command}" could not be started: ${messageOf(error)}`;
  const fix = /\s/.test(command) ? 'Put its arguments in "args"' : 'Install it, or give its full path';
  return `the command "${command}" was not found. ${fix}`;
}

function findFolderFault(path: string): string | undefined {
  try {
    if (!statSync(path).isDirectory()) return 'is a file. Make it a folder';
    accessSync(path, constants.X_OK);
    return undefined;
  } catch (error) {
    return codeOf(error) === 'EACCES'
      ? "is closed to the gateway's user. Give that user access"
      : 'does not exist. Create it';
  }
}
