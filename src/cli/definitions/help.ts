// These help texts are shared by several commands.

export const RULES_HELP = `
A rule is one of:
  '*'            everything, servers added later included
  SERVER:ROLE    a role: all, read, prompts, or one that the config or the server defines
  '*:ROLE'       that role of every server
  'SERVER/GLOB'  tools by their own name, without the prefix
  @PROFILE       what a profile of the config covers`;

export const SEARCH_HELP = 'give it tools to search with, in place of the whole list';
