// These help texts are shared by several commands.

export const RULES_HELP = `
A rule is one of:
  '*'            everything, servers added later included
  SERVER:ROLE    a role: all, read, prompts, or one that the config or the server defines
  'SERVER/GLOB'  tools by their own name, without the prefix`;

export const SEARCH_HELP = 'give it tools to search with, in place of the whole list';
