import { ERROR } from '../../../mcp/protocol.js';
import { isRecord, type RawJSON, readValue } from '../../../mcp/raw-json.js';
import { type Answer, errorAnswer, toolError } from '../../../mcp/request.js';
import { hideSecrets } from '../../../platform/text.js';
import { ForwardingRefusal } from '../forwarding/forwarding.js';
import { InboxError } from '../model.js';
import { TOOLS } from './listing.js';
import type { ToolCall } from './tool.js';
import { ToolFault } from './tool-fault.js';
import { listHiddenURLs } from './viewer.js';

/** Runs a tool. What the caller can mend becomes a tool error, and anything else is thrown. */
export async function callTool(name: string, args: RawJSON | undefined, call: ToolCall): Promise<Answer> {
  const tool = TOOLS.find((candidate) => candidate.name === name);
  if (!tool) return errorAnswer(ERROR.invalidParams, 'Unknown tool');
  try {
    const value = await tool.run(dropNulls(readValue(args) ?? {}), call);
    // Here and not in each tool, since a path, a label or an ordering key may repeat a URL too.
    const text = hideSecrets(JSON.stringify(value, null, 2), await listHiddenURLs(call));
    const result = new Map([
      ['content', JSON.stringify([{ type: 'text', text }])],
      ['structuredContent', JSON.stringify(JSON.parse(text))],
    ]);
    return { kind: 'complete', result };
  } catch (error) {
    if (error instanceof ToolFault) return toolError(error.code, error.message);
    if (error instanceof InboxError) return toolError('bad_args', error.message);
    if (error instanceof ForwardingRefusal) return toolError('refused', error.message);
    throw error;
  }
}

/** Some clients send null for each optional argument that the model left out. */
function dropNulls(args: unknown): unknown {
  return isRecord(args)
    ? Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
    : args;
}
