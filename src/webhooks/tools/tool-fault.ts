/** A request that cannot be met. Its message is for the caller, and never repeats a secret. */
export class ToolFault extends Error {
  readonly code: 'bad_args' | 'not_found' | 'refused';

  constructor(code: ToolFault['code'], message: string) {
    super(message);
    this.code = code;
  }
}
