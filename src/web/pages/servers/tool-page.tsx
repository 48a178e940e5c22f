// A tool's page shows its definition, and a form to try it out.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { hasSecrets } from '../../../audit/masking.js';
import type { CatalogEntry } from '../../../gateway/catalog/entries.js';
import { isRenamed } from '../../../gateway/catalog/naming.js';
import { readString } from '../../../mcp/raw-json.js';
import { splitObject } from '../../../mcp/scan-json.js';
import { revealInvisible, showJSON } from '../../../mcp/show-json.js';
import { NotForViewers } from '../../components/current-user.js';
import { linkToServer } from './list-page.js';
import type { TryOutResult } from './try-out.js';
import { TryOutForm } from './try-out-form.js';

interface Props {
  readonly tool: CatalogEntry;
  /** This is what the form was sent with, unless that may hold a secret. */
  readonly typed?: URLSearchParams | undefined;
  /** The children say how a run went. */
  readonly children?: Child;
}

const PARTS = { inputSchema: 'Input schema', outputSchema: 'Output schema', annotations: 'Annotations' };
const TONES = { ok: 'status', error: 'alert', held: '' } as const;
const SHOWN_CHARACTERS = 100_000;

export function ToolPage({ tool, typed, children }: Props): JSX.Element {
  const definition = splitObject(tool.listed?.modern ?? '{}');
  const description = readString(definition.get('description'));
  return (
    <>
      <a class="back" href={linkToServer(tool.server)}>
        ← {tool.server}
      </a>
      <h1>
        {revealInvisible(tool.ownName)} <ToolBadges tool={tool} />
      </h1>
      <p class="lead prose">{description ? revealLines(description) : 'It has no description.'}</p>
      <OverrideNote tool={tool} />
      <div class="columns">
        <NotForViewers>
          <section class="card" aria-labelledby="try">
            <h2 id="try">Try it</h2>
            <p class="muted">
              This is a real call to <code>{tool.exposedName}</code>. It appears in Activity, and may need
              approval like any other.
              {hasSecrets(tool.schemas) &&
                ' The tool handles secrets, so they are masked, and the text of its answer is not shown.'}
            </p>
            <TryOutForm tool={tool} typed={typed} />
            <p id="progress" class="muted" role="status" />
            <div id="result">{children}</div>
          </section>
        </NotForViewers>
        <section class="card" aria-labelledby="definition">
          <h2 id="definition">Definition</h2>
          {hasOtherDescription(tool) && (
            <>
              <h3>The server’s own description</h3>
              <p class="prose">{revealLines(readOwnDescription(tool) ?? 'It has none.')}</p>
            </>
          )}
          {Object.entries(PARTS).map(([key, label]) => {
            const part = definition.get(key);
            return (
              part && (
                <>
                  <h3>{label}</h3>
                  <pre>{showJSON(part)}</pre>
                </>
              )
            );
          })}
        </section>
      </div>
    </>
  );
}

export function ToolBadges({ tool }: { tool: CatalogEntry }): JSX.Element {
  return (
    <>
      {tool.roles.has('read') && <span class="badge plain">read</span>}
      {tool.asks && <span class="badge">asks first</span>}
      {tool.policies.length > 0 && <span class="badge">has a policy</span>}
    </>
  );
}

export function OverrideNote({ tool }: { tool: CatalogEntry }): JSX.Element | null {
  if (!isRenamed(tool) && !hasOtherDescription(tool)) return null;
  return (
    <small class="override">
      The config{' '}
      {isRenamed(tool) && (
        <>
          renames it to <code>{tool.exposedName}</code>
        </>
      )}
      {hasOtherDescription(tool) && `${isRenamed(tool) ? ' and ' : ''}replaces its description`}.
    </small>
  );
}

function hasOtherDescription({ source, ownName }: CatalogEntry): boolean {
  return source.config.overrides.get(ownName)?.description !== undefined;
}

function readOwnDescription({ schemas: [current] }: CatalogEntry): string | undefined {
  return readString(splitObject(current ?? '{}').get('description'));
}

export function Result({
  result: { outcome, headline, parts, heldCallID },
}: {
  result: TryOutResult;
}): JSX.Element {
  return (
    <>
      <p
        class={`notice ${TONES[outcome]}`}
        role={outcome === 'error' ? 'alert' : 'status'}
        tabindex={-1}
        autofocus
      >
        {headline}
      </p>
      {heldCallID && (
        <a class="button" href={`/asks/${heldCallID}`} target="_blank" rel="noopener">
          Review it in a new tab
        </a>
      )}
      {parts.map(({ label, text }) => (
        <>
          <h3>{label}</h3>
          {text !== undefined && <pre>{revealLines(text.slice(0, SHOWN_CHARACTERS))}</pre>}
          {text !== undefined && text.length > SHOWN_CHARACTERS && (
            <p class="muted">
              {(text.length - SHOWN_CHARACTERS).toLocaleString('en')} more characters are not shown.
            </p>
          )}
        </>
      ))}
    </>
  );
}

function revealLines(text: string): string {
  return text.replace(/[^\n\t]+/g, (run) => revealInvisible(run.replace(/\r$/, '')));
}
