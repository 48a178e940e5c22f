import { dropServerRules } from '../access/grants/server-rules.js';
import { listGroupCeilings, listUsers } from '../access/users/user-store.js';
import type { Config } from '../config/config.js';
import { removeEntry } from '../config/edit/draft.js';
import { editConfigFile } from '../config/edit/file-editor.js';
import { findSources } from '../config/servers/sources.js';
import { isOfOtherType } from '../features/tunnel/tunnel-names.js';
import { findTunnel } from '../features/tunnel/tunnel-store.js';
import { dropPins } from '../gateway/pins/pin-changes.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { plural, quote } from '../platform/text.js';
import { dropIdentity } from '../store/server-identities.js';
import type { Database } from '../store/store.js';
import { dropCredentials } from '../upstreams/http/oauth/credential-store.js';
import { withInstallation } from './support/installation.js';

/** Also clears up after an entry that was deleted by hand, whose rules are otherwise kept in case it returns. */
export function remove(config: Config, _options: object, output: Output, typed: string): Promise<void> {
  const name = typed.normalize();
  return withInstallation(config, output, async ({ store }) => {
    const { db } = store;
    const entry = config.servers.find((server) => server.name === name);
    const wasConfigured = entry !== undefined;
    // Without its entry a tunnel would go on serving, and no longer under that entry's "ask" or "disabled".
    if (!isOfOtherType(entry) && (await findTunnel(db, name))) {
      throw new OperatorError(
        `${quote(name)} is a tunnel. Remove it with "gatehouse tunnels revoke ${name}"` +
          (entry && entry.kind !== 'webhooks'
            ? `, and then run this again for its entry in ${config.path}.`
            : '.'),
      );
    }
    if (entry?.kind === 'webhooks') {
      throw new OperatorError(
        `${quote(name)} is the built-in inbox. To turn it off, remove the key "webhooks" from ${config.path}.`,
      );
    }
    if (wasConfigured) {
      await editConfigFile(config.path, (draft) => {
        const source = findSources(draft.root, config.path, process.cwd()).find(
          (found) => found.name === name,
        );
        return source ? removeEntry(draft, source.path) : draft;
      });
      output.say(`Removed ${quote(name)} from ${config.path}.`);
    }

    const { grants, ceilings } = await store.transact(async (change) => ({
      ceilings: await countCeilingsNaming(change.db, name),
      grants: await dropServerRules(change, name),
    }));
    await dropIdentity(db, name);
    const wasSignedIn = await hasCredentials(db, name);
    await dropCredentials(db, name);
    const wasPinned = await dropPins(store, name);
    const { numDeletedRows } = await db
      .deleteFrom('upstreams')
      .where('commandLine', '=', '')
      .where('name', '=', name)
      .executeTakeFirstOrThrow();

    if (!wasConfigured) {
      if (grants + ceilings === 0 && numDeletedRows === 0n && !wasPinned && !wasSignedIn)
        throw new OperatorError(
          `${config.path} has no server ${quote(name)}. "gatehouse check" shows those that it has.`,
        );
      output.say(`${quote(name)} was no longer in ${config.path}; dropped what was stored for it.`);
    }
    if (grants > 0) output.say(`Dropped its rules from ${plural(grants, 'grant')}.`);
    if (ceilings > 0) output.say(`Dropped its rules from ${plural(ceilings, 'ceiling')}.`);
  });
}

async function countCeilingsNaming(db: Database, server: string): Promise<number> {
  return [...(await listUsers(db)), ...(await listGroupCeilings(db))].filter(({ ceiling }) =>
    ceiling?.some((rule) => rule.kind !== 'everything' && rule.server === server),
  ).length;
}

async function hasCredentials(db: Database, server: string): Promise<boolean> {
  const rows = db.selectFrom('upstreamCredentials').select('server').where('server', '=', server);
  return (await rows.executeTakeFirst()) !== undefined;
}
