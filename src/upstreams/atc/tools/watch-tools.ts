// The atc tools that show what sessions are doing.
import { EVENTS_SCHEMA } from './output-schemas.js';
import { type AtcTool, CURSOR, LIMIT, SESSION, waitInput } from './tool.js';

export const WATCH_TOOLS: readonly AtcTool[] = [
  {
    name: 'session_list',
    title: 'List sessions',
    description:
      'List the coding-agent sessions that you can reach. Start here: the other tools take the id of a session. Each has a name, a folder (cwd), an unread mark and a state: running (at work), needs_you (waiting for an answer or a permission), done (its turn is over and it can take more work) or exited.',
    role: 'read',
    inputs: {},
    method: 'session.list',
    rendering: { kind: 'list', field: 'sessions' },
  },
  {
    name: 'session_get',
    title: 'Get a session',
    description:
      'Find out where one session stands: its state, the prompt that it started with, when it was last active, what it is waiting on (pending) and the final text of its last turn (result, cut at 16 KiB). This is the cheapest way to collect the outcome of a session that is done.',
    role: 'read',
    feature: 'protocol.4',
    inputs: { session: SESSION },
    method: 'session.get',
    rendering: { kind: 'object' },
  },
  {
    name: 'session_read',
    title: 'Read a transcript',
    description:
      "Read a page of a session's conversation, oldest row first: what the user and the assistant said, with a short summary of each tool call. While more is true, call again with the returned cursor. Only Claude sessions have a transcript; for the others use session_screen.",
    role: 'read',
    feature: 'protocol.4',
    inputs: { session: SESSION, cursor: CURSOR, limit: LIMIT },
    method: 'session.read',
    rendering: { kind: 'object' },
  },
  {
    name: 'session_screen',
    title: 'Read a screen',
    description:
      "Get the text that a session's terminal shows now. Use it to see the question, menu or permission prompt in front of a session before you type an answer. It holds one screenful, not the history.",
    role: 'read',
    feature: 'protocol.4',
    inputs: { session: SESSION },
    method: 'session.screen',
    rendering: { kind: 'text', field: 'text' },
  },
  {
    name: 'events_read',
    title: 'Read events',
    description:
      "Catch up on what happened across sessions, oldest first: started, prompt-submitted, needs-input, turn-done, ended, an agent's report, and the steps of each message. Without a cursor you get the latest events. To follow along, pass the returned cursor back with waitMs; a cursor comes even when there are no events.",
    role: 'read',
    feature: 'protocol.4',
    inputs: {
      session: {
        description: "The id of a session, to get only that one's events. A cursor works with or without it.",
        schema: { type: 'string' },
        feature: 'events.session',
        idle: '',
      },
      cursor: CURSOR,
      limit: LIMIT,
      waitMs: waitInput('for an event, when there is none to return'),
    },
    output: { schema: EVENTS_SCHEMA, feature: 'events.more' },
    method: 'events.read',
    rendering: { kind: 'object' },
  },
];
