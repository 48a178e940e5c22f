// This module remembers who has used a server, so that its stray messages never reach the wrong caller.

/**
 * Whether more than one user or grant has used a server. A server can speak of a call long after it has ended,
 * so a message that names no call may belong to any of them.
 */
export class PastCallers {
  hasSeveralUsers = false;
  hasSeveralGrants = false;
  #first: { readonly userID: string; readonly grantID: string } | undefined;

  add(userID: string, grantID: string): void {
    this.#first ??= { userID, grantID };
    if (userID !== this.#first.userID) this.hasSeveralUsers = true;
    if (grantID !== this.#first.grantID) this.hasSeveralGrants = true;
  }

  /** The server has been used where we could not see by whom. */
  addUnknown(): void {
    this.hasSeveralUsers = this.hasSeveralGrants = true;
  }
}
