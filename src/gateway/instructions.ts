// Merges the instructions of a grant's servers. Claude Code cuts them at 2,048 characters, so each server gets a
// share of that many, and the whole text is also a resource.
import type { Grant } from '../access/grants/grant.js';
import type { ServerCatalog } from './catalog/server-catalog.js';

export const INSTRUCTIONS_RESOURCE = {
  uri: 'gatehouse://instructions',
  name: 'instructions',
  description: "The whole text of every server's instructions",
  mimeType: 'text/markdown',
} as const;

const BUDGET = 2048;
const SEPARATOR = '\n\n';
const CUT = '…';
const NOTICE = `Instructions that end in "${CUT}" go on further down. If they are cut off there, read the resource ${INSTRUCTIONS_RESOURCE.uri}.`;

interface Instructions {
  /** This is what the client is told when it connects. */
  readonly announced: string;
  /** This is the text of the resource, which exists only if the budget is too small. */
  readonly whole?: string;
}

export function mergeInstructions(servers: readonly ServerCatalog[], grant: Grant): Instructions {
  const sections = servers.flatMap((server) => {
    const text = server.instructionsFor(grant.id);
    const prefix = server.prefixAt(grant);
    const naming = prefix ? `Its tools and prompts are named with the prefix "${prefix}_".\n` : '';
    const heading = servers.length === 1 && !prefix ? '' : `# Server "${server.name}"\n${naming}\n`;
    return text ? [{ name: server.name, heading, text }] : [];
  });
  const whole = sections.map(({ heading, text }) => heading + text).join(SEPARATOR);
  if (whole.length <= BUDGET) return { announced: whole };

  const overhead = sections.reduce(
    (sum, { heading }) => sum + SEPARATOR.length + heading.length,
    NOTICE.length,
  );
  const share = findShare(
    sections.map(({ text }) => text.length),
    BUDGET - overhead,
  );
  const starts: string[] = [];
  const rests: string[] = [];
  for (const { name, heading, text } of sections) {
    const start = text.length <= share ? text : cutAtSpace(text, share - CUT.length);
    starts.push(heading + start + (start === text ? '' : CUT));
    if (start !== text)
      rests.push(`# Server "${name}", continued\n\n${text.slice(start.length).trimStart()}`);
  }
  return { announced: [NOTICE, ...starts, ...rests].join(SEPARATOR), whole };
}

/** Finds the most that each text may have. What the short ones leave goes to the long ones. */
function findShare(lengths: readonly number[], budget: number): number {
  let left = budget;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return budget;
}

function cutAtSpace(text: string, length: number): string {
  return text.slice(0, Math.max(length, 0)).replace(/\s\S{0,40}$|[\ud800-\udbff]$/, '');
}
