// An allowance's terms say which calls count as "like this one". They are proposed when a call is held, may be
// changed by whoever approves it, and are then matched against later calls.
import { createHmac } from 'node:crypto';
import { statSync } from 'node:fs';
import { posix } from 'node:path';
import type { CommonServerConfig } from '../../config/config.js';
import type { Matcher } from '../../config/schema/policy.js';
import { findFileView } from '../../config/servers/file-view.js';
import { canonicalize } from '../../mcp/canonical-json.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import { revealInvisible } from '../../mcp/show-json.js';
import { formatDestination } from '../../platform/host-patterns.js';
import type { Keyring } from '../../store/keyring.js';
import { type CallArguments, toArgumentPath } from '../policy/arguments.js';
import { compileMatcher, Value } from '../policy/matchers.js';
import { matchCondition } from '../policy/rules.js';

/** `same` is the held call's value, and `any` is any value or none. */
export type Allowed = 'same' | 'any' | Matcher;

/** There is one term for each argument. A call that has any other argument is not covered. */
export interface Term {
  readonly argument: string;
  readonly allowed: Allowed;
  /** This stands for the held call's value. It is keyed, because that may be secret. */
  readonly digest: string;
  /** This is the start of that value as JSON, with secrets masked. */
  readonly shown: string;
}

/** With `any`, the allowance covers every call of its tool. */
export type Terms = readonly Term[] | 'any';

const MAX_ARGUMENTS = 32;
const MAX_LENGTH = 256;

// A command such as `/usr/bin/uptime` looks like a path, so the value alone cannot tell what an argument is.
const PATH_NAME =
  /^(?!.*(?:command|cmd|exec|script|program|bin)).*(?:path|file|dir|folder|source|destination)/i;
const URL_NAME = /ur[li]|href|link/i;

/** Proposes a path's folder, a URL's host, and the same value for all else. A call may be too unwieldy for that. */
export function proposeTerms(
  keyring: Keyring,
  config: CommonServerConfig,
  args: RawJSON,
  masked: RawJSON,
): Term[] | undefined {
  const [members, shown] = [[...splitObject(args)], splitObject(masked)];
  if (members.length > MAX_ARGUMENTS || members.some(([key]) => key.length > MAX_LENGTH)) return undefined;
  return members.map(([argument, raw]) => {
    const text = shown.get(argument) ?? '';
    const isPlain = text === raw && raw.length <= MAX_LENGTH;
    return {
      argument,
      allowed: (isPlain && proposeMatcher(config, argument, raw)) || 'same',
      digest: digestValue(keyring, raw),
      shown: revealInvisible(text.slice(0, MAX_LENGTH)) + (text.length > MAX_LENGTH ? '…' : ''),
    };
  });
}

function proposeMatcher(config: CommonServerConfig, argument: string, raw: RawJSON): Matcher | undefined {
  const value = new Value(raw, findFileView(config));
  const isJudgedBy = (key: 'under' | 'host'): boolean =>
    config.policy.some(({ when }) => when?.get(argument)?.[key]);
  if ((isJudgedBy('host') || URL_NAME.test(argument)) && value.destination)
    return { host: [formatDestination(value.destination)] };
  if (!(isJudgedBy('under') || PATH_NAME.test(argument)) || !value.places) return undefined;
  const path = posix.resolve(String(value.scalar));
  const isFolder = value.view.isLocal
    ? statSync(path, { throwIfNoEntry: false })?.isDirectory()
    : !posix.extname(path);
  const folder = isFolder ? path : posix.dirname(path);
  const matcher = { under: [folder] };
  const isSound = folder !== '/' && !folder.includes('*') && revealInvisible(folder) === folder;
  return isSound && compileMatcher(matcher)(value) === true ? matcher : undefined;
}

export function coversArguments(keyring: Keyring, terms: Terms, args: CallArguments): boolean {
  if (terms === 'any') return true;
  const { members } = args;
  for (const key of members.keys()) if (!terms.some(({ argument }) => argument === key)) return false;
  return terms.every(({ argument, allowed, digest }) => {
    if (allowed === 'any') return true;
    const raw = members.get(argument);
    if (allowed === 'same') return raw !== undefined && digestValue(keyring, raw) === digest;
    const test = compileMatcher(allowed);
    const condition = { path: toArgumentPath(argument), test, isOptional: allowed.optional === true };
    return matchCondition(condition, 'allow', args) === true;
  });
}

/** Puts each term into words. The audit trail asks for no values, since it keeps arguments only if told to. */
export function describeTerms(terms: Terms, { withValues } = { withValues: true }): string[] {
  if (terms === 'any') return ['any arguments'];
  if (terms.length === 0) return ['no arguments'];
  return terms.map(({ argument, allowed, shown }) => {
    const name = revealInvisible(JSON.stringify(argument));
    if (allowed === 'any') return `${name} is anything`;
    if (allowed === 'same') return `${name} is ${withValues ? shown : 'the same'}`;
    const tests = Object.entries(allowed).map(
      ([key, wanted]) =>
        `${key} ${[wanted]
          .flat()
          .map((item) => JSON.stringify(item))
          .join(' or ')}`,
    );
    return `${name} ${revealInvisible(tests.join(' and '))}`;
  });
}

export function sealTerms(keyring: Keyring, terms: Terms): string {
  return keyring.sealer('ask').seal(JSON.stringify(terms));
}

/** Returns nothing if there are none, or if they were sealed under another secret. */
export function openTerms<T extends Terms>(
  keyring: Keyring | undefined,
  sealed: string | null,
): T | undefined {
  const json = sealed && keyring?.sealer('ask').open(sealed);
  return json ? JSON.parse(json) : undefined;
}

function digestValue(keyring: Keyring, raw: RawJSON): string {
  return createHmac('sha256', keyring.key('ask-binding')).update(canonicalize(raw)).digest('base64url');
}
