// The tool picker is the part of a form in which a user chooses what a grant or a ceiling covers. These are its radio buttons.

import type { JSX } from 'hono/jsx/jsx-runtime';
import { NO_RESTRICTIONS } from '../../../gateway/policy/verdict.js';
import { describeAsks, describeConfinement, describeItems, describeReach } from '../../access-summary.js';
import { useLevel } from '../current-user.js';
import { ServerTarget } from '../server-facts.js';
import type { Choices } from './choices.js';
import { addCosts, type Cost, NO_COST } from './cost.js';
import { Count, toAttributes } from './count.js';
import { ExtraChoices, type ListView, pickWholeLists } from './extras.js';
import type { ServerChoices } from './server-choices.js';

interface Props {
  readonly choices: Choices;
  readonly view: ListView;
  readonly legend?: string;
  readonly note?: string | false;
  /** This goes before the choices for all servers, and gives no tools. */
  readonly firstOption?: { readonly value: string; readonly label: string; readonly isChecked: boolean };
  /** This is needed where the user has no session. */
  readonly isAdmin?: boolean;
}

interface Option {
  readonly value: string;
  readonly label: string;
  readonly cost?: Cost;
  readonly detail?: string;
}

/** `readChoices` reads these fields. The page also needs a total and the script browser/tool-picker.ts. */
export function ChoiceFields(props: Props): JSX.Element {
  const level = useLevel();
  const { choices, view, isAdmin = level === 'admin' } = props;
  const whole = pickWholeLists(choices.servers, view);
  return (
    <>
      <input type="hidden" name="listsServers" value="1" />
      <AllAtOnce {...props} />
      {choices.servers.length === 0 && (
        <p class="muted">There is no server to choose yet, so only “Everything” will give any tools later.</p>
      )}
      {choices.servers.map((server) => (
        <Server server={server} view={view} isWhole={whole.has(server)} isAdmin={isAdmin} />
      ))}
    </>
  );
}

function AllAtOnce({ choices, legend = 'What may it use?', note, firstOption }: Props): JSX.Element {
  const { servers, profiles, profile, isEverything, isForPath } = choices;
  const optIns = servers.flatMap(({ name, isOptIn }) => (isOptIn ? [name] : [])).join(', ');
  const options: Option[] = [
    ...(firstOption ? [firstOption] : []),
    { value: 'each', label: 'By server', detail: 'see below' },
    {
      value: 'read',
      label: 'Read on all',
      cost: addCosts(servers.flatMap(({ read, isOptIn }) => (isOptIn ? [] : [read.cost]))),
    },
    { value: '*', label: 'Everything', cost: addCosts(servers.map(({ all }) => all.cost)) },
    { value: 'none', label: 'Nothing', cost: NO_COST },
  ];
  const chosen = firstOption?.isChecked ? firstOption.value : isEverything ? '*' : (profile?.value ?? 'each');
  return (
    <fieldset>
      <legend class="heading">{legend}</legend>
      <p class="muted picker-note">{note} “Read” is a server’s own claim of what is read-only.</p>
      <div class="segments">
        {options
          .filter(({ value }) => !isForPath || value !== '*')
          .map(({ value, label, cost, detail }) => (
            <label>
              <input
                type="radio"
                name="access"
                value={value}
                checked={value === chosen}
                data-count={cost?.tools}
                data-tokens={cost?.tokens}
              />
              {label}
              {cost && <Count cost={cost} expected={value === 'none'} />}
              {detail && <small>{detail}</small>}
            </label>
          ))}
      </div>
      {profiles.map(({ name, value, reach, cost }) => (
        <label class="tick">
          <input
            type="radio"
            name="access"
            value={value}
            checked={value === chosen}
            data-count={cost.tools}
            data-tokens={cost.tokens}
          />
          <span>
            The profile <b>{name}</b>, as it changes
            <small>
              {describeReach(reach)} {describeAsks(reach, { ...NO_RESTRICTIONS, profiles: [name] })}
            </small>
          </span>
        </label>
      ))}
      {optIns && <p class="muted if-read">This leaves out {optIns}.</p>}
      <p class="muted caution if-everything">This includes every server that is added later.</p>
    </fieldset>
  );
}

function Server(props: {
  server: ServerChoices;
  view: ListView;
  isWhole: boolean;
  isAdmin: boolean;
}): JSX.Element {
  const { name, none, read, all, custom, groups, further, isOffline, isOptIn, summary } = props.server;
  const facts = [
    describeConfinement(summary),
    describeAsks([summary]),
    isOptIn && 'It holds what other services send you, so it is never preselected.',
    all.items > 0 && describeGivenItems(props.server),
    all.cost.tools === 0 && 'It has listed no tools yet.',
  ];
  return (
    <fieldset
      class="server"
      data-groups={JSON.stringify(groups.map(({ tools, tokens }) => [tools, tokens]))}
      data-further={further.length > 0 ? further.join(' ') : undefined}
    >
      <legend>
        {name}
        {isOffline && <span class="badge">offline</span>}
      </legend>
      <ServerTarget server={summary} isAdmin={props.isAdmin} />
      <p class="muted">{facts.filter(Boolean).join(' ')}</p>
      <div class="segments">
        {[none, read, all, custom].map((choice) => (
          <label>
            <input type="radio" name={`server:${name}`} {...toAttributes(choice)} />
            {choice.label}
            {choice === custom ? (
              <small>pick tools</small>
            ) : (
              <Count cost={choice.cost} expected={choice === none} />
            )}
          </label>
        ))}
      </div>
      <ExtraChoices {...props} />
    </fieldset>
  );
}

function describeGivenItems({ read, all }: ServerChoices): string {
  if (read.items === all.items) return `“Read” also gives ${describeItems(all.items)}.`;
  return `“Everything” also gives ${describeItems(all.items)}${read.items > 0 ? `, and “Read” ${read.items}` : ''}.`;
}
