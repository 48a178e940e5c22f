// The WebSocket close codes with which the gateway ends a service's connection.

/** A service stops for good on `replaced` and `revoked`, and dials again after any other. */
export const CLOSE = {
  fault: 1011,
  restart: 1012,
  replaced: 4000,
  revoked: 4001,
  archived: 4002,
  vanished: 4003,
  protocol: 4004,
} as const;

export type CloseCode = (typeof CLOSE)[keyof typeof CLOSE];

export const REPLACED = 'a newer connection replaced it';
