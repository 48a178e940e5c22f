// Reads and checks the options of `gatehouse forward`.
import { OptionsError } from '../../../client/errors.js';
import { readTarget, type Target, type TargetOptions } from '../../../client/target.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { quote } from '../../../platform/text.js';
import { MAKE_TOKEN } from '../forwarding/forwarding.js';
import { findPrefixFault } from '../forwarding/target-path.js';
import { FORWARD_PATH, MAX_PORTS, type PortRequest } from '../forwarding/wire.js';
import { InboxError, type URLChanges } from '../inbox/model.js';
import { checkChanges } from '../inbox/url-validation.js';

export interface ForwardOptions extends TargetOptions {
  readonly port?: readonly string[] | undefined;
  readonly path?: string | undefined;
  readonly retryUntil2xx?: boolean | undefined;
  readonly orderBy?: string | undefined;
  readonly replyStatus?: string | undefined;
  readonly replyBody?: string | undefined;
  readonly replyReceipt?: boolean | undefined;
}

export interface ForwardSettings {
  readonly ports: readonly number[];
  readonly path: string;
  /** These apply to each port's URL. A setting that is not given stays as it is. */
  readonly settings: NonNullable<PortRequest['create']>;
}

/** Throws an OperatorError for bad usage. */
export function readForwardOptions(options: ForwardOptions): ForwardSettings & { readonly target: Target } {
  const { path = '/', retryUntil2xx, orderBy } = options;
  const ports = [...new Set((options.port ?? []).flatMap((list) => list.split(',')).map(readPort))];
  if (ports.length === 0) throw usage('name the port that your handler listens on, as in --port 3000.');
  if (ports.length > MAX_PORTS)
    throw usage(`one command takes ${MAX_PORTS} ports. Start another for the rest.`);
  const fault = findPrefixFault(path);
  if (fault) throw usage(`--path: ${fault}.`);
  const policy = retryUntil2xx ? 'retry_until_2xx' : 'any_answer';
  const replyStatus = options.replyStatus === undefined ? undefined : Number(options.replyStatus);
  const settings = {
    policy: retryUntil2xx === undefined ? undefined : policy,
    ...checkFlag('--order-by', { orderBy }),
    ...checkFlag('--reply-status', { replyStatus }),
    ...checkFlag('--reply-body', { replyBody: options.replyReceipt ? null : options.replyBody }),
  } as const;
  try {
    return { ports, path, settings, target: readTarget(options, FORWARD_PATH, MAKE_TOKEN) };
  } catch (error) {
    throw error instanceof OptionsError ? usage(error.message) : error;
  }
}

function checkFlag<Changes extends URLChanges>(flag: string, changes: Changes): Changes {
  try {
    checkChanges(changes);
    return changes;
  } catch (error) {
    throw error instanceof InboxError ? usage(`${flag}: ${error.message}`) : error;
  }
}

function readPort(text: string): number {
  if (/^[1-9]\d{0,4}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw usage(`--port ${quote(text)} is not a port. Give a number from 1 to 65535.`);
}

function usage(message: string): OperatorError {
  return new OperatorError(message, 2);
}
