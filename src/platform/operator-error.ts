// The error that tells the operator a cause and its fix, and helpers that read any error.

/** An error that the operator can fix. Its message names the cause and the fix, and is printed without a stack. */
export class OperatorError extends Error {
  /** 1 for a failure, 2 for bad usage or a bad config. */
  readonly exitCode: 1 | 2;

  constructor(message: string, exitCode: 1 | 2 = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or SQLite error, such as `EACCES`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
