// This module reads who a person is from the claims of an ID token and of the userinfo.

import { foldCase, type SSOConfig } from '../../config/sso.js';
import { isRecord } from '../../mcp/raw-json.js';
import type { JSONObject } from './provider-client.js';

/** Someone for whom the provider has just vouched. Only the issuer and the subject identify them. */
export interface Person {
  readonly issuer: string;
  readonly subject: string;
  /** The address is verified and case-folded. */
  readonly email: string | undefined;
  /** This serves only to say why the address did not count. */
  readonly unverifiedEmail: string | undefined;
  /** This is undefined if the provider sent no such claim. */
  readonly groups: readonly string[] | undefined;
  /** The person may have groups that were not given: Entra leaves out over 200, or the userinfo failed. */
  readonly areGroupsUnknown: boolean;
  /** Why the userinfo could not be read, if the ID token alone had to do. */
  readonly userinfoFault?: string;
  /** What a newcomer's name may be made from, best first. */
  readonly names: readonly string[];
}

const ADDRESS = /^[^\s\p{C}@]{1,64}@[^\s\p{C}@]{1,255}$/u;

/** Whether userinfo could add anything that decides who gets in. */
export function lacksClaims(sso: SSOConfig, claims: JSONObject): boolean {
  return !saysIfVerified(claims) || findGroups(claims, sso.groupsClaim) === undefined;
}

export function readPerson(
  sso: SSOConfig,
  token: JSONObject & { readonly sub: string },
  userinfo: JSONObject = {},
): Person {
  // An address and its mark come from one answer, or the mark of one address could vouch for another.
  const source = saysIfVerified(token) || userinfo.email === undefined ? token : userinfo;
  const address = typeof source.email === 'string' && ADDRESS.test(source.email) ? source.email : undefined;
  const email = address && foldCase(address);
  // Amazon Cognito sends it as text.
  const isVerified = source.email_verified === true || source.email_verified === 'true';
  const claims = { ...userinfo, ...token };
  const groups = findGroups(token, sso.groupsClaim) ?? findGroups(userinfo, sso.groupsClaim);
  return {
    issuer: sso.issuer,
    subject: token.sub,
    email: isVerified ? email : undefined,
    unverifiedEmail: isVerified ? undefined : email,
    groups,
    areGroupsUnknown: !groups && hasOverageMarker(claims, sso.groupsClaim),
    names: [claims.preferred_username, email, claims.name].filter((name) => typeof name === 'string'),
  };
}

function hasOverageMarker({ _claim_names: names, hasgroups }: JSONObject, claim: string): boolean {
  return (isRecord(names) && Object.hasOwn(names, claim)) || (claim === 'groups' && Boolean(hasgroups));
}

function saysIfVerified(claims: JSONObject): boolean {
  return claims.email !== undefined && claims.email_verified !== undefined;
}

/** A claim's own name may have dots, as a URL does, so it is tried before the path. */
function findGroups(claims: JSONObject, claim: string): string[] | undefined {
  const step = (value: unknown, key: string) =>
    isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  const value = step(claims, claim) ?? claim.split('.').reduce(step, claims);
  if (value === undefined || value === null) return undefined;
  return [...new Set([value].flat().filter((group) => typeof group === 'string'))];
}
