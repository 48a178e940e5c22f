// These parts of the consent page show what a new grant inherits from the app's earlier grants, and offer to replace
// them.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { GrantRow } from '../../../access/grants/grant.js';
import type { GrantHistory } from '../../../auth/oauth/grant-history.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import { plural } from '../../../platform/text.js';
import { describeReach, findReach } from '../../access-summary.js';
import { abridge } from '../../components/abridge.js';
import { Rules } from '../../components/rule-list.js';

/** Shows what the new grant takes over from the app's earlier ones. */
export function InheritedTerms({ history }: { history: GrantHistory }): JSX.Element {
  const { askRules, callsPerMinute, label } = history.inherited;
  return (
    <>
      {(askRules.length > 0 || callsPerMinute !== null || label !== null) && (
        <>
          <h2>Kept from earlier grants</h2>
          <dl>
            {askRules.length > 0 && (
              <>
                <dt>Asks first</dt>
                <dd>
                  <Rules rules={askRules} limit={askRules.length} />
                </dd>
              </>
            )}
            {callsPerMinute !== null && (
              <>
                <dt>Limit</dt>
                <dd>{plural(callsPerMinute, 'call')} a minute</dd>
              </>
            )}
            {label !== null && (
              <>
                <dt>Label</dt>
                <dd>
                  <bdi>{abridge(label, 64)}</bdi>
                </dd>
              </>
            )}
          </dl>
          <p class="muted">You can change these afterwards, on the dashboard’s Clients page.</p>
        </>
      )}
      {history.last?.verifyOnDevice === 1 && (
        <label class="tick">
          <input type="checkbox" name="verifyOnDevice" checked />
          <span>
            Let me approve its calls with a device key
            <small>This trusts the app to show you the call truthfully.</small>
          </span>
        </label>
      )}
    </>
  );
}

export function ReplaceFields({
  grants,
  servers,
}: {
  grants: readonly GrantRow[];
  servers: readonly ServerSummary[];
}): JSX.Element | null {
  if (grants.length === 0) return null;
  return (
    <fieldset>
      <legend class="heading">Replace its earlier {grants.length === 1 ? 'grant' : 'grants'}?</legend>
      <p class="muted">
        A grant that you tick is signed out. One that you leave keeps all its access, so leave only those that
        another device still uses.
      </p>
      <div class="list">
        {grants.map(({ id, label, rules, createdAt, lastUsedAt }) => (
          <label class="tick">
            <input type="checkbox" name="replace" value={id} />
            <span>
              Replace {label === null ? 'the grant' : <bdi>“{abridge(label, 64)}”</bdi>} of{' '}
              {formatTime(createdAt)}
              <small>{lastUsedAt === null ? 'Never used' : `Last used ${formatTime(lastUsedAt)}`}</small>
              <small>{describeReach(findReach(JSON.parse(rules), servers))}</small>
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

function formatTime(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace('T', ' at ')} UTC`;
}
