// This module has OAuth's error, and reads the parameters whose misuse causes one.

/** A refusal in OAuth's terms (RFC 6749, 5.2). The message is the `error_description`. */
export class OAuthError extends Error {
  readonly error: string;

  constructor(error: string, description: string) {
    super(description);
    this.error = error;
  }
}

/** Finds a parameter's value. An empty one counts as absent, and a repeated one is refused (RFC 6749, 3.1). */
export function findParam(params: URLSearchParams, name: string): string | undefined {
  const values = params.getAll(name);
  if (values.length > 1) throw new OAuthError('invalid_request', `Send ${name} only once.`);
  return values[0] || undefined;
}

export function requireParam(params: URLSearchParams, name: string): string {
  const value = findParam(params, name);
  if (value === undefined) throw new OAuthError('invalid_request', `The parameter ${name} is missing.`);
  return value;
}
