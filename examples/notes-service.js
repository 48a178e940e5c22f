import { McpServer } from '@modelcontextprotocol/server';
import { caller, secret, serve } from 'gatehouse/client';
import { z } from 'zod';

/** @type {string[]} */
const notes = [];
const server = new McpServer({ name: 'notes', version: '1.0.0' });

server.registerTool('list_notes', { description: 'Lists the notes.' }, () => ({
  content: notes.map((text) => ({ type: 'text', text })),
}));

server.registerTool(
  'save_note',
  { description: 'Saves a note.', inputSchema: z.object({ text: secret(z.string()) }) },
  ({ text }, context) => {
    const { principal } = caller(context.mcpReq._meta);
    notes.push(`${principal}: ${text}`);
    return { content: [{ type: 'text', text: 'Saved.' }] };
  },
);

const stopper = new AbortController();
process.once('SIGINT', () => stopper.abort());

// The URL and the token come from GATEHOUSE_URL and GATEHOUSE_TOKEN.
await serve(server, {
  roles: { viewer: ['list_*'], editor: ['list_*', 'save_note'] },
  signal: stopper.signal,
});
