// `gatehouse connect` runs a local stdio server, and publishes it through a gateway's tunnel.
import { join, resolve } from 'node:path';
import { watchStopSignals } from '../../../cli/support/stop-signals.js';
import { reportStates, runTunnel } from '../../../client/tunnel.js';
import { dataRoot } from '../../../config/paths.js';
import { DEFAULT_LIMITS } from '../../../config/schema/limits.js';
import { systemClock as clock } from '../../../platform/clock.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { openServiceOutput } from '../../../platform/service-output.js';
import { plural } from '../../../platform/text.js';
import { Sandbox } from '../../../upstreams/stdio/sandbox/sandbox.js';
import { startStdioUpstream } from '../../../upstreams/stdio/stdio-upstream.js';
import type { Upstream } from '../../../upstreams/upstream.js';
import { type ConnectOptions, readConnectOptions } from './options.js';
import { Publisher } from './publisher.js';

/** Runs until it is stopped, or until another connection replaces it. */
export async function connect(commandLine: readonly string[], options: ConnectOptions): Promise<void> {
  const { target, roles, server } = readConnectOptions(commandLine, options, process.env);
  const signal = watchStopSignals(clock);
  const output = openServiceOutput('text');
  const say = (line: string): void => output.say(`gatehouse: ${line}`);
  const sandbox = new Sandbox({ dataDir: join(dataRoot(process.env), 'connect') }, process.env);
  // This machine may run a gateway too.
  const { GATEHOUSE_CONFIG, GATEHOUSE_DATA_DIR } = process.env;
  sandbox.hide(
    [GATEHOUSE_CONFIG || 'gatehouse.json', GATEHOUSE_DATA_DIR || []].flat().map((path) => resolve(path)),
  );
  const upstream = startStdioUpstream(server, {
    clock,
    output: { ...output, warn: (message) => output.warn(rewordAdvice(message)) },
    env: process.env,
    dataDir: undefined,
    sandbox,
    maxMessageBytes: DEFAULT_LIMITS.upstreamMessageBytes,
    maxChildren: DEFAULT_LIMITS.childrenPerServer,
  });
  try {
    await untilStarted(upstream, signal);
    if (signal.aborted) return;
    const listing = upstream.list();
    // Its cause has been printed. A command that has never worked is a mistake, so it is not retried.
    if (!listing)
      throw new OperatorError('nothing was published. Mend the command after "--", and try again.');
    say(upstream.confinement?.()?.description ?? '');
    say(`the server is ready, with ${plural(listing.tools.length, 'tool')}`);
    const publisher = new Publisher(upstream, clock);
    await runTunnel({
      target,
      roles,
      signal,
      onState: reportStates(target.url, say),
      onOnline: (socket) => publisher.attach(socket),
    });
  } finally {
    await upstream.close();
    output.flush();
  }
}

function untilStarted(upstream: Upstream, signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => {
    signal.addEventListener('abort', resolve);
    upstream.listen(() => upstream.status().state !== 'starting' && resolve(undefined));
  });
}

/** The supervisor advises keys of the config, which `connect` does not read. */
const OWN_ADVICE = [
  ['raise "startupTimeoutMs"', 'raise GATEHOUSE_STARTUP_TIMEOUT_MS'],
  ['Put its arguments in "args"', 'Write its arguments outside the quotes'],
  ['set "sandbox": false', 'add --no-sandbox'],
  ['Set "sandbox": true', 'Add --sandbox'],
  ['Remove "sandbox"', 'Leave out --sandbox'],
  ['"sandbox.read" or "sandbox.write"', '--sandbox-read or --sandbox-write'],
  ['correct "cwd"', 'run this in another folder'],
  ['Set "isolation": "grant" for this server in Gatehouse', 'Run this with --isolation grant'],
] as const;

function rewordAdvice(message: string): string {
  return OWN_ADVICE.reduce((text, [original, reworded]) => text.replace(original, reworded), message);
}
