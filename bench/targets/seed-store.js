import { openDatabase } from './gatehouse.js';

const MONTH_MS = 29 * 86_400_000;
const NUMBERS =
  'with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < @count)';
/** The same name as nameServer gives. */
const SERVER = `iif(n % @servers = 0, 'echo', 'server' || (n % @servers))`;

export const nameServer = (index) => (index === 0 ? 'echo' : `server${index}`);

/** Fills a stopped gateway's store with copies of its one OAuth sign-in, and with a month of calls. */
export function seedStore(installation, { servers, grants, entries }) {
  const db = openDatabase(installation);
  // better-sqlite3 binds a number as a real, which would put ".0" into the names.
  const values = (count) => ({ count: BigInt(count), servers: BigInt(servers), grants: BigInt(grants) });

  function copyRow(table, where, changes) {
    const columns = db.pragma(`table_info("${table}")`).map(({ name }) => name);
    const selected = columns.map((name) => changes[name] ?? `"${name}"`);
    db.prepare(
      `${NUMBERS} insert into "${table}" (${columns.map((name) => `"${name}"`)})
      select ${selected} from (select * from "${table}" where ${where} limit 1), numbers`,
    ).run(values(grants));
  }

  db.transaction(() => {
    const [clientId, grantId, secret] = [`'client-' || n`, `'grant-' || n`, 'hex(randomblob(22))'];
    const token = { id: secret, token: secret, clientId, referenceId: grantId, refreshId: 'null' };
    copyRow('oauthClient', 'true', { id: clientId, clientId, name: `'Client ' || n` });
    copyRow('grants', '"clientId" is not null', {
      id: grantId,
      clientId,
      name: `'Client ' || n`,
      codeHash: secret,
      createdAt: '"createdAt" - n',
      rules: `json_array(json_object('kind', 'role', 'server', ${SERVER}, 'role', 'all'))`,
    });
    copyRow('oauthRefreshToken', 'true', token);
    copyRow('oauthAccessToken', 'true', token);

    // Ids rise with time, and the sign-in's own entries are newer than any of these.
    db.exec(`delete from "auditEntries"; delete from "settings" where "key" in ('totalledID', 'indexedID')`);
    db.prepare(
      `${NUMBERS} insert into "auditEntries"
        ("at", "kind", "outcome", "userId", "grantId", "client", "server", "name", "durationMs")
      select ${Date.now() - MONTH_MS} + n * ${MONTH_MS} / @count, 'call',
        iif(n % 97 = 0, 'error', 'ok'), 'owner',
        'grant-' || (n % @grants + 1), 'Client ' || (n % @grants + 1), ${SERVER}, 'tool' || (2 + n % 47), 1 + n % 300
      from numbers`,
    ).run(values(entries));
  })();
  db.close();
}
