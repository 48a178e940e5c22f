export { type CallerIdentity, caller } from './caller.js';
export { CredentialsError, FatalError, OptionsError, RegistrationError, TemporaryError } from './errors.js';
export { HubTransport } from './hub-transport.js';
export type { Ending } from './keep-connected.js';
export type { Roles, ServeOptions, TunnelState } from './options.js';
export { secret, sensitive } from './secret.js';
export { type McpServer, serve } from './serve.js';
