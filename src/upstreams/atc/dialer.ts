// The dialer, which finds the atc daemon's socket and exchanges hellos with it.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { isAbsolute, join } from 'node:path';
import { match } from 'ts-pattern';
import type { Cancellation } from '../../mcp/cancellation.js';
import { isRecord, tryParseObject } from '../../mcp/raw-json.js';
import { codeOf, messageOf } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { VERSION } from '../../platform/version.js';
import type { Handshake, UpstreamContext } from '../upstream.js';
import { DaemonSocket, type Reply } from './daemon-socket.js';
import { buildHandshake, PROTOCOL_VERSION } from './handshake.js';
import { NEWER_DAEMON_ADVICE } from './version-advice.js';

/** One connection on which the daemon has answered the hello. */
export interface Daemon {
  readonly wire: DaemonSocket;
  readonly handshake: Handshake;
  /** The longest request that it takes, in characters. */
  readonly maxLine: number;
}

interface DialOptions {
  readonly socket: string | undefined;
  readonly env: UpstreamContext['env'];
  readonly maxMessageBytes: number;
  /** Ends the dial, or later the connection. */
  readonly hangUp: Cancellation;
  onFault(message: string): void;
}

type DialResult =
  | { readonly kind: 'connected'; readonly daemon: Daemon }
  | { readonly kind: 'failed'; readonly cause: string };

type Attempt = DialResult | { readonly kind: 'unreachable'; readonly code: string };

const DEFAULT_MAX_LINE = 1_048_576;

/** Finds the daemon and exchanges hellos. Never rejects, and fails as soon as `hangUp` is cancelled. */
export async function dialDaemon(options: DialOptions): Promise<DialResult> {
  const hungUp = new Promise<DialResult>((resolve) => {
    options.hangUp.onCancel((why) => resolve(failed(`cannot use the atc daemon: ${why}. Restart it.`)));
  });
  return Promise.race([hungUp, dialEach(options)]);
}

async function dialEach(options: DialOptions): Promise<DialResult> {
  const tried: string[] = [];
  for await (const path of options.socket === undefined ? findSockets(options.env) : [options.socket]) {
    const attempt = await greet(path, PROTOCOL_VERSION, options);
    if (attempt.kind !== 'unreachable') return attempt;
    tried.push(`${path} (${attempt.code})`);
  }
  if (tried.length === 0) {
    return failed(
      'cannot find the atc daemon, because neither XDG_RUNTIME_DIR nor HOME is set. Set "socket".',
    );
  }
  return failed(
    `cannot reach the atc daemon at ${tried.join(' or ')}. Start atc as the user that runs Gatehouse, or set "socket" to where it listens.`,
  );
}

async function greet(path: string, version: number, options: DialOptions): Promise<Attempt> {
  let wire: DaemonSocket;
  try {
    const socket = connect({ path });
    wire = new DaemonSocket(socket, { version, maxBytes: options.maxMessageBytes, onFault: options.onFault });
    options.hangUp.onCancel((why) => wire.close(why));
    await once(socket, 'connect');
  } catch (error) {
    return { kind: 'unreachable', code: codeOf(error) ?? messageOf(error) };
  }

  const params = { client: `gatehouse/${VERSION}`, auth: { scheme: 'none' } };
  const reply = await wire.request({ method: 'daemon.hello', params }, DEFAULT_MAX_LINE);
  if (reply.kind === 'ok') {
    const handshake = buildHandshake(version, reply.value.features);
    return { kind: 'connected', daemon: { wire, handshake, maxLine: readMaxLine(reply.value.limits) } };
  }
  wire.close('the hello failed');

  // The refusal's own `v` is the daemon's version. We know what older ones lack, but not what a newer one changed.
  if (reply.kind === 'error' && reply.code === 'protocol_mismatch' && reply.version !== undefined) {
    if (reply.version > PROTOCOL_VERSION) return failedAsNewer(`speaks protocol ${reply.version}`);
    if (version === PROTOCOL_VERSION && reply.version < version) return greet(path, reply.version, options);
  }

  // A daemon of the newer wire cannot answer our hello. Its record is read only now, because it can outlive a crash.
  const { socketPath, protocol, major } = await readRecord(options.env);
  if (socketPath === path && typeof protocol === 'number' && protocol > PROTOCOL_VERSION)
    return failedAsNewer(`speaks protocol ${protocol}`);
  if (socketPath === path && typeof major === 'number') return failedAsNewer(`is of atc ${major}`);
  return failed(`${path} ${describeFailure(reply)}`);
}

function describeFailure(reply: Reply): string {
  const check = 'Check that it is the socket of the atc daemon.';
  return match(reply)
    .with(
      { kind: 'error' },
      ({ code, message }) => `refused the hello with ${quote(`${code}: ${message}`, 200)}. ${check}`,
    )
    .with(
      { kind: 'dropped' },
      { kind: 'closed' },
      () => `closed the connection before answering the hello, as a newer atc does. ${NEWER_DAEMON_ADVICE}`,
    )
    .otherwise(() => `gave no readable answer to the hello. ${check}`);
}

function failedAsNewer(fact: string): DialResult {
  return failed(`the atc daemon ${fact}, and ${NEWER_DAEMON_ADVICE}`);
}

function readMaxLine(limits: unknown): number {
  const maxLine = isRecord(limits) ? limits.maxLine : undefined;
  return typeof maxLine === 'number' && maxLine > 0 ? maxLine : DEFAULT_MAX_LINE;
}

function failed(cause: string): DialResult {
  return { kind: 'failed', cause };
}

const SOCKET_NAME = 'atc-daemon.sock';
const STATE_DIR = '.local/state/atc';

/** Where the daemon may listen, in the order that atc tries. The record is read only if the first path fails. */
async function* findSockets(env: UpstreamContext['env']): AsyncGenerator<string> {
  const socketDir = env.XDG_RUNTIME_DIR || (env.HOME && join(env.HOME, STATE_DIR));
  const usual = socketDir && join(socketDir, SOCKET_NAME);
  if (usual) yield usual;
  const { socketPath } = await readRecord(env);
  if (typeof socketPath === 'string' && isAbsolute(socketPath) && socketPath !== usual) yield socketPath;
}

/** Reads `daemon.json`. Old daemons write none, and a crash can leave half of one. */
async function readRecord({ HOME }: UpstreamContext['env']): Promise<Readonly<Record<string, unknown>>> {
  const text = HOME && (await readFile(join(HOME, STATE_DIR, 'daemon.json'), 'utf8').catch(() => ''));
  return tryParseObject(text ?? '') ?? {};
}
