// This module declares the keys under `limits`.

const MIB = 1024 * 1024;

export const DEFAULT_LIMITS = {
  requestBytes: 16 * MIB,
  requestBytesInFlight: 64 * MIB,
  formBytes: 64 * 1024,
  jsonDepth: 256,
  upstreamMessageBytes: 64 * MIB,
  connections: 4096,
  openCallsPerGrant: 256,
  inputRounds: 16,
  childrenPerServer: 16,
  signInsPerMinute: 10,
  registrationsPerMinute: 60,
  unapprovedClients: 5000,
  accessTokenSeconds: 3600,
  refreshTokenDays: 90,
  agentTokensPerUser: 10,
  memberChangesPerDay: 1000,
  waitingAsksPerGrant: 16,
  auditDays: 90,
  auditEntries: 5_000_000,
  auditBodyBytes: 16 * 1024,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;
