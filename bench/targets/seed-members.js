import { hash, randomBytes } from 'node:crypto';
import { openDatabase } from './gatehouse.js';

export const GROUP = 'staff';

export const allOf = (server) => ({ kind: 'role', server, role: 'all' });

/**
 * Adds members of one group, whose ceiling is everything, to a stopped gateway's store. Each is given as
 * { ceiling, grants }, where a grant is a list of rules. Gives each member's agent tokens.
 */
export function seedMembers(installation, members) {
  const db = openDatabase(installation);
  const addUser = db.prepare(
    `insert into "user" ("id", "name", "email", "emailVerified", "createdAt", "updatedAt", "level", "groups", "ceiling")
    values (@id, @id, @id || '@gatehouse.invalid', 0, @now, @now, 'member', '["${GROUP}"]', @ceiling)`,
  );
  const addGrant = db.prepare(
    `insert into "grants" ("id", "userId", "kind", "name", "rules", "commandLine", "tokenHash", "createdAt")
    values (@id, @userId, 'agent', @id, @rules, '', @tokenHash, ${Date.now()})`,
  );

  function addMember({ ceiling, grants }, index) {
    const userId = `member${index}`;
    addUser.run({ id: userId, now: new Date().toISOString(), ceiling: JSON.stringify(ceiling) ?? null });
    return grants.map((rules) => {
      const token = `gth_agent_${randomBytes(32).toString('base64url')}`;
      const tokenHash = hash('sha256', token, 'base64url');
      addGrant.run({ id: randomBytes(6).toString('hex'), userId, rules: JSON.stringify(rules), tokenHash });
      return token;
    });
  }

  const tokens = db.transaction(() => members.map(addMember))();
  db.close();
  installation.run(['groups', 'set-ceiling', GROUP, '*']);
  return tokens;
}
