import { OperatorError } from '../platform/operator-error.js';

/** Resolving is exit code 0. An `OperatorError` carries any other. */
export async function connect(
  _commandLine: readonly string[],
  _options: { url?: string; token?: string; role?: string[] },
): Promise<void> {
  throw new OperatorError('"gatehouse connect" is not built yet.');
}
