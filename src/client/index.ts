// The public library, gatehouse/client, with which a service publishes its MCP server through a tunnel.

export { type CallerIdentity, caller } from './caller.js';
export { CredentialsError, FatalError, OptionsError, RegistrationError, TemporaryError } from './errors.js';
export { HubTransport, type McpServer, serve } from './hub-transport.js';
export type { Roles, ServeOptions, TunnelState } from './options.js';
export type { Ending } from './reconnect.js';
export { secret, sensitive } from './secret.js';
