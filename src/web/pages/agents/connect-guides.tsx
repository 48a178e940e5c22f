// These guides show how to add the gateway to each well-known client.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Site } from '../../../http/site.js';
import { Snippet } from '../../components/snippet.js';

interface Guide {
  readonly client: string;
  readonly where: string;
  readonly text: string;
}

/** With a token, the client sends that. Without one, it opens a browser for consent. */
function buildGuides(url: string, token: string | undefined): Guide[] {
  const header = token ? ` --header "Authorization: Bearer ${token}"` : '';
  const headers = token && { Authorization: `Bearer ${token}` };
  const toJSON = (value: object): string => JSON.stringify(value, null, 2);
  // A shell would take the brackets of an IPv6 address for a pattern.
  const word = url.includes('[') ? `"${url}"` : url;
  const codex = `codex mcp add gatehouse --url ${word}`;
  return [
    {
      client: 'Claude Code',
      where: token ? 'In a terminal:' : 'In a terminal, and then sign in with /mcp inside Claude Code:',
      text: `claude mcp add --transport http gatehouse ${word}${header}`,
    },
    {
      client: 'Cursor',
      where: 'In ~/.cursor/mcp.json:',
      text: toJSON({ mcpServers: { gatehouse: { url, headers } } }),
    },
    {
      client: 'VS Code',
      where: token
        ? 'In .vscode/mcp.json, which you must then keep out of version control:'
        : 'In .vscode/mcp.json:',
      text: toJSON({ servers: { gatehouse: { type: 'http', url, headers } } }),
    },
    {
      client: 'Codex',
      where: token ? 'In a terminal. Codex needs the variable each time it starts:' : 'In a terminal:',
      text: token ? `export AGENT_TOKEN=${token}\n${codex} --bearer-token-env-var AGENT_TOKEN` : codex,
    },
    {
      client: 'Gemini CLI',
      where: token
        ? 'In a terminal:'
        : 'In a terminal, and then sign in with /mcp auth gatehouse inside Gemini:',
      text: `gemini mcp add --scope user --transport http gatehouse ${word}${header}`,
    },
  ];
}

/** The page needs the script browser/snippets.ts. */
export function ConnectGuides({ site, token }: { site: Site; token?: string }): JSX.Element {
  return (
    <div class="card guides">
      {buildGuides(site.audience, token).map(({ client, where, text }, index) => (
        <details open={index === 0}>
          <summary>{client}</summary>
          <p class="muted">{where}</p>
          <Snippet subject={`the snippet for ${client}`} text={text} />
        </details>
      ))}
      {token === undefined && (
        <>
          <HostedGuide
            site={site}
            client="claude.ai"
            steps={[
              'In Settings, open Connectors and choose “Add custom connector”.',
              'Enter the URL below. Leave the client ID and secret empty.',
            ]}
          />
          <HostedGuide
            site={site}
            client="ChatGPT"
            steps={[
              'Turn on developer mode in the settings. In a workspace, an admin has to allow it.',
              'Create an app with the URL below, and OAuth as its authentication.',
            ]}
          />
        </>
      )}
      <span id="copied" class="unseen" role="status" />
    </div>
  );
}

function HostedGuide({
  site,
  client,
  steps,
}: {
  site: Site;
  client: string;
  steps: readonly string[];
}): JSX.Element {
  return (
    <details>
      <summary>{client}</summary>
      <ol>
        {steps.map((step) => (
          <li>{step}</li>
        ))}
        <li>Connect. It brings you here to choose what it may use.</li>
      </ol>
      {site.isLoopback ? (
        <p class="notice">
          {client} calls from the internet, so it cannot reach {site.audience}. Give the gateway a public
          https URL first, with <code>publicUrl</code>.
        </p>
      ) : (
        <Snippet subject={`the URL for ${client}`} text={site.audience} />
      )}
    </details>
  );
}
