// These are the Activity page's period and filters, each picked from a list.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { LabelledEntry } from '../../../admin/audit-trail.js';
import { AUDIT_KINDS } from '../../../audit/entries.js';
import { ANY_FAILURE, CALL_OUTCOMES, labelOutcome } from '../../../audit/failures.js';
import { PERIODS } from '../../../audit/periods.js';
import { abridge } from '../../components/abridge.js';
import { useShowsUsers } from '../../components/current-user.js';
import type { ShownServer } from '../../shown-servers.js';
import { ACTIVITY_PATH, type ActivityView, type Filter, linkToActivity } from './view.js';

export interface Choices {
  readonly clients: readonly Pick<LabelledEntry, 'client' | 'label'>[];
  readonly users: readonly string[];
  readonly servers: readonly ShownServer[];
}

/** An option is its own text, unless it comes with one. */
type Option = string | readonly [value: string, text: string];

/** Past this many, a tool is picked after its server. */
const OFFERED_TOOLS = 500;

const OUTCOMES: readonly Option[] = [
  [ANY_FAILURE, 'Any failure'],
  ...[...CALL_OUTCOMES, 'approved']
    .map((outcome) => [outcome, labelOutcome(outcome)] as const)
    .sort(([, a], [, b]) => a.localeCompare(b)),
];

export function Filters({ view, choices }: { view: ActivityView; choices: Choices }): JSX.Element {
  const { filter, period } = view;
  const { clients, servers, users } = choices;
  const isFiltered = Object.keys(filter).length > 0;
  const showsUsers = useShowsUsers() || filter.user !== undefined;
  return (
    <section class="card filters" aria-label="Period and filters">
      <nav class="periods" aria-label="Period">
        {(Object.keys(PERIODS) as ActivityView['period'][]).map((key) => (
          <a
            href={linkToActivity({ filter, period: key })}
            aria-current={key === period ? 'true' : undefined}
          >
            {PERIODS[key].label}
          </a>
        ))}
      </nav>
      <details open={isFiltered}>
        <summary>Filters</summary>
        <form action={ACTIVITY_PATH}>
          <input type="hidden" name="period" value={period} />
          <Choice label="Client" name="client" filter={filter} options={listClients(clients)} />
          <Choice label="Outcome" name="outcome" filter={filter} options={OUTCOMES} />
          <Choice label="Server" name="server" filter={filter} options={servers.map(({ name }) => name)} />
          <Choice label="Tool" name="name" filter={filter} options={listTools(servers, filter.server)} />
          <Choice label="Kind" name="kind" filter={filter} options={AUDIT_KINDS} />
          {showsUsers && <Choice label="User" name="user" filter={filter} options={users} />}
          <div class="actions">
            <button type="submit">Apply</button>
            {isFiltered && (
              <a class="button" href={linkToActivity({ filter: {}, period })}>
                Clear
              </a>
            )}
          </div>
        </form>
      </details>
    </section>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly name: keyof Filter;
  readonly filter: Filter;
  readonly options: readonly Option[];
}

/** The chosen value is always offered, since the audit trail outlives clients, servers and tools. */
function Choice({ label, name, filter, options }: ChoiceProps): JSX.Element {
  const chosen = filter[name] ?? '';
  const all: Option[] = [['', 'All'], ...options];
  const texts = new Map(all.map((option) => (typeof option === 'string' ? [option, option] : option)));
  if (!texts.has(chosen)) texts.set(chosen, chosen);
  return (
    <label class="field">
      {label}
      <select name={name}>
        {[...texts].map(([value, text]) => (
          <option value={value} selected={value === chosen}>
            {abridge(text, 80)}
          </option>
        ))}
      </select>
    </label>
  );
}

function listClients(clients: Choices['clients']): Option[] {
  const texts = new Map<string, string>();
  for (const { client, label } of clients) {
    const name = label ?? client;
    if (name !== null && !texts.has(name))
      texts.set(name, client && name !== client ? `${name} (${client})` : name);
  }
  return [...texts].sort(([a], [b]) => a.localeCompare(b));
}

function listTools(servers: Choices['servers'], chosen: string | undefined): Option[] {
  const lists = servers.filter(({ name }) => name === (chosen ?? name)).map(({ tools }) => tools);
  if (chosen === undefined && lists.reduce((sum, { length }) => sum + length, 0) > OFFERED_TOOLS)
    return [['', 'All (apply a server to pick one)']];
  return lists.flatMap((tools) => tools.map(({ ownName }) => ownName)).sort();
}
