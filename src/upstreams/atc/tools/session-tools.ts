// The atc tools that control an existing session.
import { type AtcTool, SESSION } from './tool.js';

export const SESSION_TOOLS: readonly AtcTool[] = [
  {
    name: 'session_input',
    title: 'Type into a session',
    description:
      "Type a line into a session's terminal and press Enter, as the person at its keyboard would. Whatever is on the screen receives it, a permission prompt included, so make sure first what the session is waiting for. The result says only that the line was sent, and a retry types it again.",
    role: 'spawn',
    destructive: true,
    openWorld: true,
    inputs: {
      session: SESSION,
      text: {
        description: 'What to type, without a final newline. An empty string presses Enter alone.',
        schema: { type: 'string' },
        required: true,
      },
    },
    method: 'session.input',
    toParams: ({ session, text }) => ({ session, d: `${text}\n` }),
    // Only the daemon knows which keys submit a line to each agent.
    newerMethod: 'session.submit',
    rendering: { kind: 'word', word: 'sent' },
  },
  {
    name: 'session_update',
    title: 'Rename or pin a session',
    description:
      'Rename a session, pin it or unpin it. What you leave out stays as it is, and the agent is not disturbed. A session that has a parent cannot be pinned.',
    role: 'message',
    inputs: {
      session: SESSION,
      name: { description: 'The new name.', schema: { type: 'string' } },
      pinned: { description: 'True to pin it, false to unpin it.', schema: { type: 'boolean' } },
    },
    method: 'session.update',
    rendering: { kind: 'word', word: 'updated' },
  },
  {
    name: 'session_ack',
    title: 'Mark a session as read',
    description:
      "Clear a session's unread mark, once you have dealt with its news. The owner sees the same mark. This answers nothing that the session is waiting for.",
    role: 'message',
    inputs: { session: SESSION },
    method: 'session.ack',
    rendering: { kind: 'word', word: 'acked' },
  },
  {
    name: 'resume_command',
    title: 'Get a resume command',
    description:
      "Get the shell command with which a person can continue a session's conversation in a terminal of their own. The command is only returned, never run.",
    role: 'read',
    inputs: { session: SESSION },
    method: 'session.resumeCommand',
    rendering: { kind: 'text', field: 'command' },
  },
  {
    name: 'session_kill',
    title: 'Kill a session',
    description:
      "Stop a session's agent, even in the middle of its work. The session stays listed as exited. Killing an exited session removes it from the list, so check its state before you retry.",
    role: 'kill',
    destructive: true,
    inputs: { session: SESSION },
    method: 'session.kill',
    rendering: { kind: 'word', word: 'killed' },
  },
];
