/** A remote server's OAuth sign-in, as its connections use it. */
export interface Credentials {
  /** What mends a sign-in that the server refuses. */
  readonly advice: string;
  /** The `Authorization` value to send, renewed first if it is about to expire. Undefined if there is no sign-in. */
  authorization(): Promise<string | undefined>;
  /**
   * The server answered 401 to this value. Resolves to whether there is now another to try, after one refresh
   * however many callers wait. Rejects if the authorization server cannot be reached, which ends no sign-in.
   */
  renew(rejected: string | undefined): Promise<boolean>;
  /** For a shared one: takes up each new sign-in, made in this process or another, and then calls the listener. Returns the way to stop. */
  onSignIn?(listener: () => void): () => void;
}
