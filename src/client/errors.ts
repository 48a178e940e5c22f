// The library's errors.

/** An error that trying again cannot fix. Its message names the cause and the fix. */
export class FatalError extends Error {
  override name = 'FatalError';
}

/** The URL, the token or another option is missing or malformed. Nothing was dialled. */
export class OptionsError extends FatalError {
  override name = 'OptionsError';
}

/** The gateway does not know the token, or has revoked it. */
export class CredentialsError extends FatalError {
  override name = 'CredentialsError';
}

/** The gateway refused the declared roles. */
export class RegistrationError extends FatalError {
  override name = 'RegistrationError';
}

/** Why one connection failed or ended. It is reported and never thrown, because another attempt follows. */
export class TemporaryError extends Error {
  override name = 'TemporaryError';
  /** The HTTP status of a refused upgrade, or a WebSocket close code. */
  readonly code: number | undefined;

  constructor(message: string, code?: number) {
    super(message);
    this.code = code;
  }
}
