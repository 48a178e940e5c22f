import type { JSX } from 'hono/jsx/jsx-runtime';
import { plural, printable } from '../platform/text.js';
import { abridge } from './abridge.js';
import type { Choice, Choices, ServerChoices } from './choices.js';

const DESCRIPTION_LENGTH = 110;

/** The fields that `readChoices` reads. */
export function ChoiceFields({
  choices,
  isPrefilled = false,
}: {
  choices: Choices;
  isPrefilled?: boolean;
}): JSX.Element {
  return (
    <>
      <AllAtOnce choices={choices} isPrefilled={isPrefilled} />
      <p class="muted">
        {choices.servers.length === 0
          ? 'No servers are configured yet, so only “Everything” will give any tools later.'
          : '“Read” is each server’s own claim about which of its tools change nothing.'}
      </p>
      {choices.servers.map((server) => (
        <Server server={server} />
      ))}
    </>
  );
}

function AllAtOnce({ choices, isPrefilled }: { choices: Choices; isPrefilled: boolean }): JSX.Element {
  const { servers, isEverything } = choices;
  const sum = (role: 'read' | 'all'): number =>
    servers.reduce(
      (count, server) => count + (role === 'read' && server.isOptIn ? 0 : server[role].gives.length),
      0,
    );
  const optIns = servers.flatMap(({ name, isOptIn }) => (isOptIn ? [name] : [])).join(', ');
  const options = [
    { value: 'each', label: 'By server', detail: 'Choose below' },
    { value: 'read', label: 'Read on all', count: sum('read'), detail: optIns && `without ${optIns}` },
    {
      value: '*',
      label: 'Everything',
      count: sum('all'),
      detail: `${optIns && `with ${optIns} `}and future servers`,
    },
    { value: 'none', label: 'Nothing', count: 0 },
  ];
  return (
    <fieldset>
      <legend class="heading">What may it use?</legend>
      {isPrefilled && <p class="muted prefilled">Your last choice for an app like this is filled in.</p>}
      <div class="options">
        {options.map(({ value, label, count, detail }) => (
          <label>
            <input
              type="radio"
              name="access"
              value={value}
              checked={value === (isEverything ? '*' : 'each')}
              data-count={count}
            />
            <span>
              {label}
              {count === undefined ? (
                <small>{detail}</small>
              ) : (
                <Count count={count} suffix={detail} expected={value === 'none'} />
              )}
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

function Server({ server }: { server: ServerChoices }): JSX.Element {
  const { name, none, read, all, roles, tools } = server;
  const extras = [...roles, ...tools];
  const isInRead = (tool: Choice): boolean => tool.gives.every((index) => read.gives.includes(index));
  // The list scrolls, and what is already ticked must not be out of sight. Next come those that Read lacks.
  const rank = (choice: Choice): number =>
    choice.checked ? 0 : roles.includes(choice) ? 1 : isInRead(choice) ? 3 : 2;
  return (
    <fieldset class="server">
      <legend>
        {name}
        {server.isOffline && <span class="badge">offline</span>}
      </legend>
      <div class="options">
        {[none, read, all].map((choice) => (
          <label>
            <input type="radio" name={`server:${name}`} {...toAttributes(choice)} />
            <span>
              {choice.label}
              <Count count={choice.gives.length} expected={choice === none} />
            </span>
          </label>
        ))}
      </div>
      {server.isOptIn && (
        <p class="muted">It holds what other services send you, so consent never preselects it.</p>
      )}
      {all.items > 0 && (
        <p class="muted">
          It also has {describeItems(all.items)}.{' '}
          {read.items === all.items ? '“Read” and “Everything” give' : '“Everything” gives'}{' '}
          {all.items === 1 ? 'that too' : 'all of those'}.
          {read.items > 0 && read.items < all.items && ` “Read” gives ${read.items} of them.`}
        </p>
      )}
      {read.gives.length === 0 && (
        <p class="muted caution">
          {all.gives.length === 0
            ? 'This server has listed no tools yet, so no choice gives any for now.'
            : 'This server marks no tool as read-only, so “Read” gives no tools.'}
        </p>
      )}
      {extras.length > 0 && (
        <details open={extras.some((choice) => choice.checked)}>
          <summary>
            {roles.length > 0 ? 'Add other roles or single tools' : 'Add single tools'} ({extras.length})
          </summary>
          <div class="list">
            {extras
              .toSorted((a, b) => rank(a) - rank(b))
              .map((choice) => (
                <label class="tick">
                  <input type="checkbox" name={`also:${name}`} {...toAttributes(choice)} />
                  {roles.includes(choice) ? (
                    <RoleLabel role={choice} />
                  ) : (
                    <ToolLabel tool={choice} isInRead={isInRead(choice)} />
                  )}
                </label>
              ))}
          </div>
        </details>
      )}
    </fieldset>
  );
}

function RoleLabel({ role }: { role: Choice }): JSX.Element {
  return (
    <span>
      Role <b>{printable(role.label)}</b>
      <Count count={role.gives.length} suffix={role.items > 0 ? describeItems(role.items) : undefined} />
    </span>
  );
}

function ToolLabel({ tool, isInRead }: { tool: Choice; isInRead: boolean }): JSX.Element {
  return (
    <span>
      <code>{printable(tool.label)}</code>
      <small>
        {isInRead && <b>In Read. </b>}
        {abridge(tool.detail ?? '', DESCRIPTION_LENGTH)}
      </small>
    </span>
  );
}

function describeItems(count: number): string {
  return count === 1 ? '1 prompt or resource' : `${count} prompts and resources`;
}

function Count({
  count,
  suffix,
  expected,
}: {
  count: number;
  suffix?: string | undefined;
  expected?: boolean;
}): JSX.Element {
  const text = count === 0 ? 'no tools' : plural(count, 'tool');
  return (
    <small class={count === 0 && !expected ? 'caution' : undefined}>
      {suffix ? `${text}, ${suffix}` : text}
    </small>
  );
}

function toAttributes({ value, checked, gives }: Choice): Record<string, string | boolean> {
  return { value, checked, 'data-gives': gives.join(' ') };
}
