// An agent token is the one long-lived token of a grant, for a client that cannot sign in.

export const AGENT_TOKEN_PREFIX = 'gth_agent_';
