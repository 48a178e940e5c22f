// This module applies `sso.allow`, which says who may sign in through the identity provider.
import type { SSOConfig } from '../../config/sso.js';
import type { Person } from './person.js';

/** Finds the reason, if any, why the config does not let this person in. They and the audit trail both get it. */
export function findRefusal(
  { allow, groupsClaim }: SSOConfig,
  person: Pick<Person, 'email' | 'groups'> & Partial<Person>,
): string | undefined {
  const { email, unverifiedEmail, groups } = person;
  if (email && (allow.emails.includes(email) || allow.domains.includes(email.split('@')[1] ?? '')))
    return undefined;
  if (groups?.some((group) => allow.groups.includes(group))) return undefined;

  const reasons: string[] = [];
  if (allow.emails.length + allow.domains.length > 0) {
    if (email) reasons.push(`the address ${email} is not among those allowed`);
    else if (unverifiedEmail) reasons.push(`the provider has not verified the address ${unverifiedEmail}`);
    else reasons.push('the provider gave no email address');
  }
  if (allow.groups.length > 0) {
    if (groups) reasons.push('the account is in no allowed group');
    else if (person.areGroupsUnknown)
      reasons.push('the account is in too many groups for the provider to list');
    else reasons.push(`the provider sent no "${groupsClaim}" claim`);
  }
  return reasons.join(', and ');
}
