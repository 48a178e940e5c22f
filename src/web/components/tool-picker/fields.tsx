// The tool picker is the part of a form in which a user chooses what a grant may use. These are its radio buttons.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Choices } from './choices.js';
import { addCosts, NO_COST } from './cost.js';
import { Count, describeItems, toAttributes } from './count.js';
import { ExtraChoices, type ListView, pickWholeLists } from './extras.js';
import type { ServerChoices } from './server-choices.js';

interface Props {
  readonly choices: Choices;
  readonly view: ListView;
  readonly isPrefilled?: boolean;
  /** Whether a ceiling bounds the grant. */
  readonly isCapped: boolean;
}

/** `readChoices` reads these fields. The page also needs a `ChoiceTotal` and the script browser/tool-picker.ts. */
export function ChoiceFields({ choices, view, isPrefilled = false, isCapped }: Props): JSX.Element {
  const whole = pickWholeLists(choices.servers, view);
  return (
    <>
      <input type="hidden" name="listsServers" value="1" />
      <AllAtOnce choices={choices} isPrefilled={isPrefilled} />
      {isCapped && (
        <p class="muted">
          Only what the user’s ceiling covers is offered, and no choice ever gives more than that.
        </p>
      )}
      <p class="muted">
        {choices.servers.length === 0
          ? `No servers are ${isCapped ? 'within it' : 'configured'} yet, so only “Everything” will give any tools later.`
          : '“Read” is each server’s own claim about which of its tools change nothing. Tokens are a rough measure of the room that the tools take in a model’s context.'}
      </p>
      {choices.servers.map((server) => (
        <Server server={server} view={view} isWhole={whole.has(server)} isCapped={isCapped} />
      ))}
    </>
  );
}

function AllAtOnce({ choices, isPrefilled }: { choices: Choices; isPrefilled: boolean }): JSX.Element {
  const { servers, isEverything } = choices;
  const optIns = servers.flatMap(({ name, isOptIn }) => (isOptIn ? [name] : [])).join(', ');
  const options = [
    { value: 'each', label: 'By server', detail: 'Choose below' },
    {
      value: 'read',
      label: 'Read on all',
      cost: addCosts(servers.flatMap(({ read, isOptIn }) => (isOptIn ? [] : [read.cost]))),
      detail: optIns && `without ${optIns}`,
    },
    {
      value: '*',
      label: 'Everything',
      cost: addCosts(servers.map(({ all }) => all.cost)),
      detail: `${optIns && `with ${optIns} `}and future servers`,
    },
    { value: 'none', label: 'Nothing', cost: NO_COST },
  ];
  return (
    <fieldset>
      <legend class="heading">What may it use?</legend>
      {isPrefilled && <p class="muted prefilled">Your last choice for an app like this is filled in.</p>}
      <div class="options">
        {options.map(({ value, label, cost, detail }) => (
          <label>
            <input
              type="radio"
              name="access"
              value={value}
              checked={value === (isEverything ? '*' : 'each')}
              data-count={cost?.tools}
              data-tokens={cost?.tokens}
            />
            <span>
              {label}
              {cost ? (
                <Count cost={cost} suffix={detail} expected={value === 'none'} />
              ) : (
                <small>{detail}</small>
              )}
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

function Server(props: {
  server: ServerChoices;
  view: ListView;
  isWhole: boolean;
  isCapped: boolean;
}): JSX.Element {
  const { name, none, read, all, custom, groups, further, isOffline, isOptIn, confinement } = props.server;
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
      <div class="options">
        {[none, read, all, custom].map((choice) => (
          <label>
            <input type="radio" name={`server:${name}`} {...toAttributes(choice)} />
            <span>
              {choice.label}
              {choice === custom ? (
                <small>only what you add below</small>
              ) : (
                <Count cost={choice.cost} expected={choice === none} />
              )}
            </span>
          </label>
        ))}
      </div>
      {confinement && <p class="muted">{confinement}</p>}
      {isOptIn && <p class="muted">It holds what other services send you, so consent never preselects it.</p>}
      {all.items > 0 && (
        <p class="muted">
          It also has {describeItems(all.items)}.{' '}
          {read.items === all.items ? '“Read” and “Everything” give' : '“Everything” gives'}{' '}
          {all.items === 1 ? 'that too' : 'all of those'}.
          {read.items > 0 && read.items < all.items && ` “Read” gives ${read.items} of them.`}
        </p>
      )}
      {read.cost.tools === 0 && (
        <p class="muted caution">
          {all.cost.tools === 0
            ? 'This server has listed no tools yet, so no choice gives any for now.'
            : `This server marks no tool${props.isCapped ? ' within the ceiling' : ''} as read-only, so “Read” gives no tools.`}
        </p>
      )}
      <ExtraChoices {...props} />
    </fieldset>
  );
}
