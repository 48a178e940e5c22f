// Defines a webhook tool from the zod schemas of its input and output.
import { z } from 'zod';
import { quote } from '../../../platform/text.js';
import type { Forwarding } from '../forwarding/forwarding.js';
import type { Wait } from '../inbox/model.js';
import type { SendingContext } from './event-sender.js';
import { ToolFault } from './tool-fault.js';

/** One call of a tool. */
export interface ToolCall extends SendingContext {
  readonly forwarding: Forwarding;
  readonly userID: string;
  readonly grantID: string;
  /** Whether the caller's grant covers another tool. */
  mayCall(tool: string): boolean;
  /** A wait that ends early when the call is cancelled. */
  upTo(seconds: number): Wait;
}

export interface Tool {
  readonly name: string;
  /** The least role that has it. `build` also has those of `read`. */
  readonly role: 'read' | 'build' | 'forward';
  /** The MCP definition. */
  define(): object;
  /** Checks the arguments first. Throws a ToolFault. */
  run(args: unknown, call: ToolCall): Promise<object>;
}

interface Spec<Inputs extends z.ZodRawShape, Output extends z.ZodType<object>>
  extends Pick<Tool, 'name' | 'role'> {
  readonly title: string;
  readonly description: string;
  readonly hints?: {
    readonly destructiveHint?: true;
    readonly idempotentHint?: true;
    readonly openWorldHint?: true;
  };
  readonly inputs: Inputs;
  readonly output: Output;
  run(args: z.output<z.ZodObject<Inputs>>, call: ToolCall): Promise<z.output<Output>>;
}

/** A tool whose definition, argument checks and types all follow from its schemas. */
export function defineTool<Inputs extends z.ZodRawShape, Output extends z.ZodType<object>>(
  spec: Spec<Inputs, Output>,
): Tool {
  const { name, role, title, description, hints, output } = spec;
  const input = z.strictObject(spec.inputs);
  return {
    name,
    role,
    define: () => ({
      name,
      title,
      description,
      inputSchema: toSchema(input),
      outputSchema: toSchema(output),
      annotations: { readOnlyHint: role === 'read', destructiveHint: false, openWorldHint: false, ...hints },
    }),
    async run(args, call) {
      const read = input.safeParse(args, { reportInput: true });
      if (read.success) return spec.run(read.data, call);
      throw new ToolFault('bad_args', `${read.error.issues.slice(0, 5).map(explainIssue).join('. ')}.`);
    },
  };
}

/** The result has no `$schema`, which the validators of older clients refuse. */
function toSchema(schema: z.ZodType): object {
  return { ...z.toJSONSchema(schema, { io: 'input' }), $schema: undefined };
}

/** The message never repeats a value, which may be a secret. */
function explainIssue(issue: z.core.$ZodIssue): string {
  if (issue.code === 'unrecognized_keys')
    return `${quote(issue.keys[0] ?? '')} is not an argument of this tool`;
  const field = String(issue.path[0] ?? 'arguments');
  return issue.input === undefined ? `${field} is required` : `${field}: ${issue.message}`;
}
