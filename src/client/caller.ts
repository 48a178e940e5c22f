// The identity of the caller that the gateway attaches to each request.

export interface CallerIdentity {
  /** `user:NAME` or `sa:TOKEN-NAME`; empty if the request did not come through a gateway. */
  readonly principal: string;
  readonly roles: readonly string[];
  /** True also for a caller who holds `all`. */
  hasRole(role: string): boolean;
}

/** Who a request is from. Give it `extra._meta` (SDK 1) or `ctx.mcpReq._meta` (SDK 2). */
export function caller(meta: Readonly<Record<string, unknown>> | undefined): CallerIdentity {
  const principal = meta?.['hub/principal'];
  const given = meta?.['hub/roles'];
  const roles: string[] = Array.isArray(given) ? given.filter((role) => typeof role === 'string') : [];
  return {
    principal: typeof principal === 'string' ? principal : '',
    roles,
    hasRole: (role) => roles.includes(role) || roles.includes('all'),
  };
}
