// This module groups the gateway's warnings about a server's lists, so that many alike make one finding.
import { quote, quoteSome } from '../../platform/text.js';
import type { Finding } from './findings.js';

export const HIDE_OR_REPORT =
  "Leave it out of that client's grant or list it under the server's \"hide\", and tell the server's author.";

interface Kind {
  readonly id: string;
  /** Matches the gateway's wording, once the name is taken out. */
  readonly pattern: RegExp;
  readonly level: Finding['level'];
  readonly fix: string;
}

const KINDS: readonly Kind[] = [
  {
    id: 'near-miss',
    pattern: /matches nothing that it lists\. It is close to/,
    level: 'fault',
    fix: 'Correct the name in the config.',
  },
  {
    id: 'unmatched',
    pattern: /matches nothing that it lists/,
    level: 'warning',
    fix: 'Correct the name in the config, or remove it.',
  },
  {
    id: 'idle-allow',
    pattern: /which restricts nothing/,
    level: 'fault',
    fix: 'Follow it with an "ask" or "deny" rule for the same tool.',
  },
  {
    id: 'override-idle',
    pattern: /^has an override .*lists no such tool/,
    level: 'warning',
    fix: 'Correct or remove it under "overrides".',
  },
  {
    id: 'override-name',
    pattern: /^has an override /,
    level: 'warning',
    fix: 'Check the names under "overrides".',
  },
  {
    id: 'withheld',
    pattern: /is withheld/,
    level: 'fault',
    fix: 'No client can use it until one of the two servers has another "prefix", or "hide" lists it.',
  },
  { id: 'root-combinator', pattern: /at the root of/, level: 'warning', fix: HIDE_OR_REPORT },
  { id: 'array-items', pattern: /has no "items"/, level: 'warning', fix: HIDE_OR_REPORT },
  {
    id: 'left-out',
    pattern: /(that|which) is left out/,
    level: 'warning',
    fix: "No client can use it. Upgrade the server, or tell the server's author.",
  },
];

const REPAIRED: Omit<Kind, 'pattern'> = {
  id: 'repaired',
  level: 'note',
  fix: "Clients get the corrected form. Tell the server's author, so that it can be mended at the source.",
};

/** The first quoted string in a problem is the name of what has it. */
const NAME = /"(?:[^"\\]|\\.)*"/;

/** Turns the gateway's warnings about one server's lists into a finding for each kind. */
export function groupProblems(server: string, problems: readonly string[]): Finding[] {
  const kinds = problems.map(
    (problem) => KINDS.find(({ pattern }) => pattern.test(problem.replace(NAME, ''))) ?? REPAIRED,
  );
  return [...new Set(kinds)].map((kind) => {
    const alike = problems.filter((_, index) => kinds[index] === kind);
    const names = [...new Set(alike.map((problem): string => JSON.parse(NAME.exec(problem)?.[0] ?? '""')))];
    const message = `server ${quote(server)} ${alike[0]}${nameSome(names.slice(1))}`;
    return { id: `tools:${server}:${kind.id}`, level: kind.level, message, fix: kind.fix, names };
  });
}

/** Ends a sentence about one item with a few of the others like it. */
export function nameSome(others: readonly string[]): string {
  return others.length === 0 ? '' : `. Likewise ${quoteSome(others)}`;
}
