// The atc tools for sending a message to a session and collecting the answer.
import { printable } from '../../../platform/text.js';
import type { Caller } from '../../upstream.js';
import { qualify } from '../principals.js';
import { MESSAGE_SCHEMA, RECEIPT_SCHEMA } from './output-schemas.js';
import { type AtcTool, keyInput, SESSION, waitInput } from './tool.js';

export const MESSAGE_TOOLS: readonly AtcTool[] = [
  {
    name: 'session_message',
    title: 'Send a message',
    description:
      "Put a question or a further task in a session's inbox. Nothing is typed into its terminal, so this is the safe way to talk to an agent that may be busy. It returns a message id at once; pass that to message_get for the answer. Only Claude sessions take messages.",
    role: 'message',
    openWorld: true,
    feature: 'protocol.4',
    inputs: {
      session: SESSION,
      text: {
        description: 'What to tell the agent.',
        schema: { type: 'string', minLength: 1 },
        required: true,
      },
      from: {
        description:
          "Who the message is from. Only a client on the owner's own machine may choose; for any other, the gateway signs with the client's name.",
        schema: { type: 'string' },
      },
      idempotencyKey: keyInput('message', 'message.idempotency'),
    },
    output: { schema: RECEIPT_SCHEMA },
    method: 'session.message',
    toParams: (args, caller, userID) => ({ ...args, from: signFor(caller, userID, args.from) }),
    rendering: { kind: 'object' },
  },
  {
    name: 'message_get',
    title: 'Get a message',
    description:
      'Check on a message that session_message sent. Its status goes from accepted to delivered to answered, and then answer holds the reply. Call again until it is answered. Messages that the agent handled in one turn share one answer.',
    role: 'read',
    feature: 'protocol.4',
    inputs: {
      message: {
        description: 'The message id that session_message returned.',
        schema: { type: 'string', minLength: 1 },
        required: true,
      },
      waitMs: { ...waitInput('for the status to change'), feature: 'message.wait', idle: 0 },
    },
    output: { schema: MESSAGE_SCHEMA, feature: 'message.turn' },
    method: 'message.get',
    rendering: { kind: 'object' },
  },
];

function signFor(caller: Caller, userID: string, chosen: unknown): unknown {
  if (caller.kind === 'local') return chosen || (caller.parentSession ?? caller.name);
  return qualify(caller.kind === 'agent' ? caller.name : printable(caller.name) || caller.clientID, userID);
}
