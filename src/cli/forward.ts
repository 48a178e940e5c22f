import { OperatorError } from '../platform/operator-error.js';

export async function forward(_options: object): Promise<void> {
  throw new OperatorError('this build cannot forward.');
}
