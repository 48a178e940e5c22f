import { printable, quote } from '../../platform/text.js';
import { isDocumentListing } from '../../upstreams/openapi/load/loader-messages.js';
import { type Finding, warning } from './finding.js';
import { nameSome } from './group-problems.js';
import type { ExaminedServer } from './rebuild-catalog.js';

/** What could not be made of each OpenAPI document. Operations that are skipped for one reason share a finding. */
export function checkDocuments(servers: readonly ExaminedServer[]): Finding[] {
  return servers.flatMap(({ record: { name, state, listing } }) => {
    if (state !== 'ready' || !isDocumentListing(listing)) return [];
    const subject = `server ${quote(name)}`;
    const byReason = new Map<string, string[]>();
    for (const { operation, reason } of listing.notes.skipped)
      byReason.set(reason, [...(byReason.get(reason) ?? []), operation]);
    return [
      ...[...byReason].map(([reason, names]): Finding => {
        const [first = '', ...others] = names;
        const why = printable(reason).slice(0, 400).replace(/\.$/, '');
        const message = `${subject} skips the operation ${quote(first, 256)}: ${why}${nameSome(others)}`;
        const fix = 'Its other operations work. Correct the document, or list the operation under "exclude".';
        return { ...warning(`skipped:${name}:${printable(first)}`, message, fix), names };
      }),
      ...listing.notes.warnings.map((text, index) =>
        warning(
          `document:${name}:${index + 1}`,
          `${subject}: ${text}`,
          'Correct its entry, or the document.',
        ),
      ),
    ];
  });
}
