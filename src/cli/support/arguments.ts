// This module checks the arguments of a tool that a command is given as JSON.
import { JSONError, splitObject } from '../../mcp/scan-json.js';
import { OperatorError } from '../../platform/operator-error.js';

export function readArguments(text: string, maxDepth: number): string {
  try {
    splitObject(text, { maxDepth, uniqueKeys: true });
    return text;
  } catch (error) {
    if (!(error instanceof JSONError)) throw error;
    throw new OperatorError(
      `--args must be one JSON object, such as '{"path":"/srv/a"}': ${error.message}.`,
      2,
    );
  }
}
